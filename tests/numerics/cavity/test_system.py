import numpy as np
import pytest

from derive.cavity.model import CavityModel
from derive.model_files import load
from numerics.cavity.compiled import compiled
from numerics.cavity.system import CHECK, Scale, System, teacher_at

OUTLIERS = [{"weight": 0.8, "noise": "T/4"}, {"weight": 0.2, "noise": "3*T"}]


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize(
    ("model", "gamma"),
    [
        ("sigmoid", 10),
        ("sigmoid", 70),
        ("hinge", 2),
        (CavityModel(activation="max(0, x)"), 3),
        (CavityModel(loss="min((x - label)^2, 1)", teacher=OUTLIERS), 2),
    ],
)
def test_the_derived_jacobian_is_the_derivative_across_gaps_and_kinks(model, gamma):
    model = load(model)
    values = model.parameters.bind({"alpha": 2, "lam": 0.1, "T": 1.5})
    system = System(compiled(model), values, (Scale("alpha"), Scale("lam")), rank=CHECK + 1)
    y = np.array([np.log(gamma), 0.7, 0.4, np.log(2), np.log(0.1)])
    differences = [
        (system(y + step).residual - system(y - step).residual) / 2e-4 for step in 1e-4 * np.eye(5)
    ]
    assert system(y).jacobian == pytest.approx(np.array(differences).T, abs=2e-6)


@pytest.mark.parametrize(
    ("fields", "onset"),
    [
        ({"activation": "1/(1 + exp(-x))"}, (117 + 165 * 33**0.5) / 64),
        ({"loss": "log(1 + (x - label)^2)"}, 4),
        ({"loss": "1 - exp(-(x - label - 40)^2/2e-4)"}, 1e-4 * np.exp(1.5) / 2),
        ({"loss": "min(2, max(0, 1 - label*x))"}, 0),
        ({"loss": "log(cosh(x - label))"}, np.inf),
        ({"loss": "max(0, abs(x - label) - 1)"}, np.inf),
    ],
)
def test_the_onset_of_gaps_is_found_from_the_expression(fields, onset):
    assert teacher_at(compiled(CavityModel(**fields)), {"T": 0}).onset == pytest.approx(onset, rel=1e-9)
