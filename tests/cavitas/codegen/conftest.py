import os
import shutil
import subprocess
import sys
from dataclasses import dataclass

import pytest

from cavitas.codegen.language import languages

C = ["cc", "-std=c99", "-O1", "-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion", "-Werror"]
FORTRAN = ["gfortran", "-std=f2008", "-O1", "-Wall", "-Wextra", "-pedantic", "-Werror"]
JULIA = ["julia", "--startup-file=no", "--depwarn=error", "--warn-overwrite=yes", "--compile=min", "-O0"]
PYTHON = [sys.executable, "-W", "error"]

# Every step of building and running a folder's self-test, with warnings as errors
SELF_TESTS = {
    "c": [[*C, "kernels.c", "test/test_kernels.c", "-lm", "-o", "test_kernels"], ["./test_kernels"]],
    "fortran": [[*FORTRAN, "kernels.f90", "test/test_kernels.f90", "-o", "test_kernels"], ["./test_kernels"]],
    "julia": [[*JULIA, "test/test_kernels.jl"]],
    "python": [[*PYTHON, "test/test_kernels.py"]],
}


@dataclass(frozen=True)
class Tools:
    lang: str

    def __post_init__(self):
        program = SELF_TESTS[self.lang][0][0]
        if not shutil.which(program):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(
                f"{self.lang} is not tested: no {program} on PATH"
            )

    def run(self, command, folder):
        return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=600)

    def build(self, command, folder):
        done = self.run(command, folder)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr

    def self_test(self, folder):
        *builds, program = SELF_TESTS[self.lang]
        for command in builds:
            self.build(command, folder)
        return self.run(program, folder)

    def checks_passed(self, folder):
        done = self.self_test(folder)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
        return int(done.stdout.split()[0])

    def solver(self, folder):
        """A function that runs the folder's solver on a line of words."""
        if self.lang == "c":
            self.build([*C, *sorted(path.name for path in folder.glob("*.c")), "-lm", "-o", "solve"], folder)
        program = ["./solve"] if self.lang == "c" else [*PYTHON, "solve.py"]
        return lambda words: self.run([*program, *words.split()], folder)


@pytest.fixture(scope="session", params=languages())
def tools(request):
    return Tools(request.param)


@pytest.fixture(scope="session", params=["c", "python"])
def solver_tools(request):
    return Tools(request.param)


@pytest.fixture(scope="session")
def c_tools():
    return Tools("c")
