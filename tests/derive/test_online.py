import shutil
import subprocess
from itertools import product

import mpmath as mp
import pytest
import sympy as sp

import cavitas
from cavitas.symbols import J, K, flip, flip_est, label, omega, omega_est, rho, x
from derive.online import errors, limits, machines, tails
from derive.online import posterior as post
from derive.online.series import n, parity_series


def same(one, other):
    return sp.simplify(one - other) == 0


@pytest.mark.parametrize(("machine", "branches"), [("parity", 4), ("committee", 3), ("committee", 7)])
def test_the_mean_label_of_certain_units_is_eq_1(machine, branches):
    for units in product((1, -1), repeat=branches):
        expected = sp.prod(units) if machine == "parity" else sp.sign(sum(units))
        assert machines.mean_label(machine, units) == expected


@pytest.mark.parametrize("branches", [1, 3, 5, 21])
def test_the_general_committee_is_the_one_counted_out(branches):
    c = sp.Symbol("c")
    counted = machines.agreement("committee", branches, c)
    assert sp.expand(machines.agreement("committee", K, c).subs(K, branches).doit() - counted) == 0
    assert counted.diff(c).subs(c, 1) == branches * machines.pivotal("committee", branches)


def test_generalisation_errors():
    c = 1 - 2 * sp.acos(rho) / sp.pi
    assert same(cavitas.derive("parity").eg, (1 - c**K) / 2)
    assert same(cavitas.derive("committee", K=3).eg, sp.S.Half - 3 * c / 8 - c**3 / 8)
    assert same(cavitas.derive("hebb", flip=0.1, omega=1).ep, (1 + 8 * sp.acos(rho) / sp.pi) / 10)


@pytest.mark.parametrize("branches", [1, 2, 5])
def test_eq_9_and_its_inverse(branches):
    level = errors.noise_level(sp.S(branches)).subs(errors.rate, sp.Rational(1, 7))
    assert abs(errors.inversion_rate("parity", branches).subs(omega, level).evalf(30) * 7 - 1) < 1e-25


def test_small_overlap():
    b, B = 1 - 2 * flip, 1 - 2 * flip_est
    parity = K * (2 / sp.pi) ** K * rho ** (2 * K - 3)
    parity *= b * B * (omega * omega_est) ** K - B**2 * omega_est ** (2 * K) / 2
    committee = 3 / (2 * sp.pi * rho) * (b * B * omega * omega_est - B**2 * omega_est**2 / 2)
    assert same(cavitas.derive("parity").small_overlap, parity)
    assert same(cavitas.derive("committee", K=3).small_overlap, committee)
    assert limits.critical_overlap_estimate("committee") == 2 * omega


def test_the_machine_and_its_size_cancel_under_output_noise():
    rate = limits.output_noise_rate("committee")
    assert not rate.has(K)
    assert same(rate, (1 - 2 * flip_est) * ((1 - 2 * flip) * limits.A1 - (flip - flip_est) * limits.A2))


def test_the_law_under_weight_noise():
    alpha = cavitas.symbols.alpha
    assert same(limits.weight_noise_law("parity") ** 2, K / (sp.pi**2 * (2 * post.g1 - post.g2) * alpha))


def test_the_series_sum_to_the_integrands():
    point = {flip: 0.2, flip_est: 0.1, post.M_true: 0.5, post.M_est: 0.7, x: 0.3}
    point |= {post.M_true_slope: 0.5, post.M_est_slope: 0.7}  # so that both m′/m are 1
    squared, ratio = (0.8 * 0.7) ** 2, 0.6 * 0.5 / (0.8 * 0.7)
    for g, series in parity_series().items():
        term = series.factor * squared**n * (series.matched + series.mismatched * (ratio - 1))
        total = sum(term.subs(n, k) for k in range(1, 40)).subs(point)
        total = total.subs(dict.fromkeys(total.free_symbols, 1))
        assert float(total) == pytest.approx(float(post.label_sums()[g].subs(point)), rel=1e-13)


def test_the_score_with_tails_is_the_plain_one():
    plain = sp.log(sp.exp(tails.kappa) + post.unit_chance()).diff(x)
    assert abs((tails.score() / plain).evalf(30, subs={x: -1.5, post.a: 2, tails.kappa: -3}) - 1) < 1e-25


def test_a_given_rate_is_also_the_estimate():
    assert cavitas.derive("parity", K=1, flip=0.1, omega=1).modulation.free_symbols == {x, label, rho, J}
    assert cavitas.derive("parity", K=1).modulation.has(flip_est, omega_est)


def test_the_flow_as_an_average_is_the_solver_s():
    theory = cavitas.derive("parity", K=1, flip=0.2, flip_est=0.01, omega=1)
    speed = cavitas.lambdify(theory.flow[0].rhs, backend="mpmath")
    fixed = cavitas.solve("parity", flip=0.2, flip_est=0.01)[0].rho
    assert speed(fixed - 1e-9) > 0 > speed(fixed + 1e-9)


def test_hebb_s_flow_is_in_closed_form():
    overlap, length = (equation.rhs for equation in cavitas.derive("hebb", flip=0, omega=1).flow)
    assert same(overlap, sp.sqrt(2 / sp.pi) * (1 - rho**2) / J - rho / (2 * J**2))
    assert same(length, sp.sqrt(2 / sp.pi) * rho / J + 1 / (2 * J**2))


def test_information_to_many_digits():
    with mp.workdps(25):
        value = cavitas.lambdify(cavitas.derive("parity", flip=0.1).information, backend="mpmath")()
        assert abs(value - mp.mpf("1.0907292598195769797")) < 1e-19


@pytest.mark.parametrize("words", [["parity", "K=3"], ["committee"], ["parity", "flip=0.5"], ["adatron"]])
def test_derive_shows_the_theory(cli, words):
    names = {e["name"]: e["text"] for e in cli("derive", *words, "--json").json["equations"]}
    assert {"overlap", "length", "generalisation error", "prediction error", "inversion rate"} <= set(names)
    assert ("optimal modulation" in names) == ("information" in names) == (words != ["adatron"])
    assert not any(bad in text for text in names.values() for bad in ("zoo", "nan", "Dummy"))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("name", ["parity", "committee", "adatron"])
def test_the_latex_compiles(name, tmp_path):
    (tmp_path / "theory.tex").write_text(cavitas.derive(name).latex, encoding="utf-8")
    subprocess.run(
        ["pdflatex", "-halt-on-error", "theory.tex"], cwd=tmp_path, check=True, capture_output=True
    )
    assert (tmp_path / "theory.pdf").stat().st_size
