"""Fill a language's templates. Each NAME.jinja in `templates/` or `solver/` becomes the file NAME."""

from pathlib import Path
from typing import Any

import jinja2

import cavitas
from cavitas.codegen.functions import Library
from cavitas.codegen.language import Language
from cavitas.codegen.references import cases
from cavitas.codegen.routines import unit
from cavitas.codegen.solver import Solver

_HOME = Path(__file__).parent
Files = dict[str, str]


def single_file(library: Library, language: type[Language]) -> str:
    """The kernels, needing no other file."""
    context = {"header": library.header, "unit": unit(library.functions, language), "alone": True}
    return _render(language, f"{language.folder}/templates/{language.source}.jinja", context)


def folder(library: Library, solver: Solver | None, language: type[Language]) -> Files:
    """The kernels with their self-test and README, and the solver if the language has one."""
    kernels = unit(library.functions, language)
    tests = [
        (routine, cases(f, library.samples))
        for routine, f in zip(kernels.routines, library.functions, strict=True)
    ]
    context = {"header": library.header, "unit": kernels, "alone": False, "tests": tests, "solver": None}
    sources = ["templates", f"{language.folder}/templates"]
    if solver and language.solve_command:
        context |= {"solver": solver, "equations": unit(solver.functions, language)}
        sources.append(f"{language.folder}/solver")
    return {
        path.relative_to(_HOME / source).as_posix().removesuffix(".jinja"): _render(
            language, path.relative_to(_HOME).as_posix(), context
        )
        for source in sources
        for path in sorted((_HOME / source).rglob("*.jinja"))
    }


def _render(language: type[Language], template: str, context: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HOME),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    printer = language({})
    environment.filters |= {
        "comment": printer.comment,
        "wrapped": printer.wrapped,
        "number": lambda value: "-" * (value < 0) + printer.literal(abs(float(value))),
    }
    stamp = f"Written by cavitas {cavitas.__version__}."
    return environment.get_template(template).render(context, language=language, stamp=stamp)
