import os
import subprocess
import sys


def run_pytest(folder, *words):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "checks.plugin", "-p", "no:cacheprovider", *words]
    alone = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=folder, env=alone, capture_output=True, text=True, timeout=120)


def test_the_plugin_is_installed(pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("cavitas")


def test_each_claim_is_a_test(tmp_path):
    (tmp_path / "paper.claims.toml").write_text(
        '[[claim]]\nid = "good"\nholds = "x + x = 2*x"\n[[claim]]\nid = "bad"\nholds = "x^2 = x"\n'
        '[[claim]]\nholds = "1 = 2"\nslow = true\n'
    )
    (tmp_path / "claims.toml").write_text("[[claim]]\nhold = 1")
    (tmp_path / "model.toml").write_text('loss = "x^2"')
    out = run_pytest(tmp_path, "--continue-on-collection-errors", "--strict-markers", "-m", "not slow").stdout
    assert "1 failed, 1 passed, 1 deselected, 1 error" in out
    assert "paper.claims.toml::bad" in out and "at x = -1" in out and "did you mean 'holds'" in out
    assert "Traceback" not in out


def test_it_imports_nothing_where_there_is_no_claim_file(tmp_path):
    (tmp_path / "test_modules.py").write_text(
        "import sys\ndef test():\n    assert 'checks.plugin' in sys.modules\n"
        "    assert not {'sympy', 'numpy', 'mpmath', 'derive', 'cavitas'} & set(sys.modules)\n"
    )
    assert run_pytest(tmp_path).returncode == 0
