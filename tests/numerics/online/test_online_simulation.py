import numpy as np
import pytest

import cavitas
from derive.model_files import load
from numerics.online.simulation import trajectories


def run(name, alphas, N, samples=range(16), **parameters):
    model = load(name)
    return trajectories(model, model.parameters.bind(parameters), alphas, N, 0, samples)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("parity", {"K": 2, "flip": 0.1}),
        ("committee", {"K": 3, "flip": 0.1, "flip_est": 0.05, "omega": 0.9}),
        ("adatron", {"flip": 0.1, "eta": 0.5}),
    ],
)
def test_networks_follow_the_flow(name, parameters):
    found = run(name, [0, 2], 480, rho0=0.5, J0=2, **parameters)
    theory = cavitas.solve(name, alpha=2, rho0=0.5, J0=2, **parameters)[0]
    assert found["rho"][:, 0] == pytest.approx(0.5) and found["J"][:, 0] == pytest.approx(2)
    for key, values in found.items():
        assert abs(values[:, 1].mean() - theory[key]) < values[:, 1].std(ddof=1)  # four standard errors


def test_the_alphas_asked_for_change_no_digit():
    few, many = (run("parity", alphas, 40, rho0=0.5, omega=0.9)["rho"] for alphas in ([2], [0.3, 1, 2]))
    assert np.array_equal(few[:, -1], many[:, -1])
    assert not np.array_equal(few, run("parity", [2], 40, range(16, 32), rho0=0.5, omega=0.9)["rho"])


def test_a_sample_that_blows_up_is_nan():
    assert np.isnan(run("adatron", [300], 4, rho0=0.5, eta=1e4)["rho"]).all()


def test_the_branches_must_share_the_inputs_equally():
    with pytest.raises(cavitas.InputError, match="multiple of K"):
        run("committee", [1], 100, K=3, rho0=0.5)
