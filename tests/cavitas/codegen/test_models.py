"""The kernels of whole models, in every language."""

import json
import runpy
import shlex
import sys

import mpmath as mp
import numpy as np
import pytest
from scipy.integrate import quad

import cavitas
from cavitas.codegen import rendering
from cavitas.codegen.language import language
from cavitas.codegen.references import Case

HOSTILE = (
    'a */ b\nprint(1) """ =# \\\n#error ??/\r\u2028\u202e coding: utf-7 {{ 1/0 }} '
    + "\\ " * 60
    + "??/ " * 40
    + "\\"
)
MIXTURE = cavitas.CavityModel(
    loss="where(abs(label - x) < t, (label - x)^2/2, t*abs(label - x) - t^2/2)*gamma",
    teacher=[{"weight": "λ", "label": "sign(s)"}, {"weight": "1 - λ", "noise": "2*T"}],
    parameters={"t": 1, "gamma": 2, "λ": 0.3},
    name=HOSTILE,
)


def kernels(folder, model, **parameters):
    cavitas.generate(model, lang="python", out=folder, **parameters)
    return runpy.run_path(str(folder / "kernels.py"))


@pytest.mark.parametrize("model", ["sigmoid", MIXTURE], ids=["sigmoid", "mixture with a hostile name"])
def test_the_self_test_of_a_cavity_model(tools, tmp_path, model):
    cavitas.generate(model, lang=tools.lang, out=tmp_path)
    assert tools.checks_passed(tmp_path) > 140


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "parameters"),
    [(name, {}) for name in ("hinge", "cauchy", "adatron")]
    + [("committee", {"K": 3}), ("parity", {"K": 2}), ("committee", {"K": 9})],
)
def test_the_self_tests_of_more_models(tools, tmp_path, model, parameters):
    cavitas.generate(model, lang=tools.lang, out=tmp_path, **parameters)
    assert tools.checks_passed(tmp_path) > 35


@pytest.mark.slow
def test_an_activation_with_a_straight_piece(tools, tmp_path):
    cavitas.generate(
        cavitas.CavityModel(activation="where(x > 0, x, exp(x) - 1)"), lang=tools.lang, out=tmp_path
    )
    assert tools.checks_passed(tmp_path) > 140


def test_the_optimal_modulation_forty_standard_deviations_out(tools, tmp_path, monkeypatch):
    rho, length = 0.8, 1.5
    with mp.workdps(40):
        r = mp.sqrt(1 - mp.mpf(rho) ** 2) / rho
        cases = []
        for z, label, rate in [(-40, 1, 0), (40, -1, 0), (9, 1, 0), (-400, 1, 0), (9, -1, 1e-15)]:
            bias = 1 - 2 * mp.mpf(rate)
            value = float(label * length * r * bias * mp.npdf(z) / (rate + bias * mp.ncdf(label * z)))
            cases.append(Case((float(z * r), label, rho, length, rate, 1), value, 1e-12 * abs(value)))
    own = rendering.cases
    monkeypatch.setattr(
        rendering, "cases", lambda f, samples: cases if f.name == "modulation" else own(f, samples)
    )
    cavitas.generate("parity", lang=tools.lang, out=tmp_path)
    assert tools.checks_passed(tmp_path) > 30


@pytest.mark.slow
def test_the_commands_in_the_readme_work(tools, tmp_path):
    cavitas.generate("ridge", lang=tools.lang, out=tmp_path)
    printer = language(tools.lang)
    starts = tuple(filter(None, (printer.test_command, printer.solve_command)))
    lines = [line.strip() for line in (tmp_path / "README.md").read_text("utf-8").splitlines()]
    commands = [
        line.replace("python", shlex.quote(sys.executable)) for line in lines if line.startswith(starts)
    ]
    tested, *solved = (tools.run(["sh", "-c", command], tmp_path).stdout for command in commands)
    assert "checks passed" in tested and "FAILED" not in tested
    assert [len(json.loads(text)["solutions"]) for text in solved] == [1] * (len(starts) - 1)


def test_the_cavity_kernels_satisfy_the_equations_at_a_solution(tmp_path):
    k = kernels(tmp_path, "sigmoid")
    alpha, lam, T, gamma, R, q = 3, 0.002, 2, 14.8688648, 0.79565284, 2.21105994
    x, u = np.linspace(-16, 16, 1601)[:, None], np.linspace(-8, 8, 321)
    s = np.hypot(1, T) * u
    weight = k["activation_density"](x, s, gamma, R, q, T) * np.exp(-(u**2) / 2)
    names = ("susceptibility", "drive", "shift", "at")
    means = [alpha * np.sum(weight * k[f"{name}_integrand"](x, s, gamma)) / weight.sum() for name in names]
    assert means == pytest.approx([1 - gamma * lam, R, q - R**2, 0.538049], rel=2e-6)
    assert k["gap_gamma"](f=0.1) == pytest.approx(0.46 / (2 * 0.01 * 0.81 * 0.73), rel=1e-14)


def test_a_gap_is_born_where_the_kernels_say_for_an_activation_with_no_elementary_inverse(tmp_path):
    k = kernels(tmp_path, cavitas.CavityModel(activation="erf(x)"))
    gamma, label = k["gap_gamma"](x=-1.2), k["gap_W"](x=-1.2)
    s = float(mp.erfinv(label))
    assert [k[name](-1.2, s, gamma) for name in ("cavity_field_dx", "cavity_field_dx2")] == pytest.approx(
        [0, 0], abs=1e-10
    )


def test_the_online_kernels_give_the_flow_of_hebbs_rule(tmp_path):
    k = kernels(tmp_path, cavitas.OnlineModel(modulation="label"), flip=0, omega=1)
    rho, length = 0.6, 2.0
    rate = quad(lambda x: k["overlap_integrand"](x, rho, length) * float(mp.npdf(x)), -10, 10)[0]
    assert rate == pytest.approx(np.sqrt(2 / np.pi) * (1 - rho**2) / length - rho / (2 * length**2), rel=1e-9)


def test_numpy_kernels_broadcast_constants_too(tmp_path):
    k = kernels(tmp_path, "ridge")
    assert k["loss_dx2"](np.zeros((2, 1)), [1, 2, 3]).tolist() == [[1.0] * 3] * 2
    assert isinstance(k["loss"](1, 3), float)
