"""The average over the teacher's field s, which completes those of `inner`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy as sp

from derive import symbols as sym
from derive.cavity import meanfield, moments
from derive.errors import NotConverged
from numerics.cavity import inner
from numerics.cavity.inner import Conditional, Examples, Wanted, normal
from numerics.cavity.mesh import Mesh, State, mesh_for
from numerics.cavity.panels import Integral, Level, Sample, cut, integrate, rule
from numerics.cavity.roots import EPS, Array
from numerics.cavity.teacher import Teacher
from numerics.lambdify import Function, kernel

SMALL_LOSS = 1e-8  # the error of a smaller loss is relative to this
_mean, _sigma = sp.symbols("mean sigma", real=True)
_misclassified = kernel([sym.label, _mean, _sigma], [moments.misclassified(_mean, _sigma)])


@dataclass(frozen=True)
class Averages:
    values: Array  # of `moments.AVERAGES`
    gradient: Array  # [average, `moments.STATE`]
    carry: float  # ∂drive/∂susceptibility, as the drive is computed from it
    train_loss: float  # NaN unless it was wanted
    fluctuation: float
    scale: Array  # of the three averages, and of those two if wanted: the mean of absolute values
    error: Array  # of the same, relative to the scale
    mesh: Mesh


def over_teacher(
    teacher: Teacher,
    state: State,
    level: Level,
    mesh: Array,
    given: Callable[[Examples, Array, Array | float], Conditional],
    watched: int,
    scale: Array | float = 1e-300,
) -> tuple[Integral, Array]:
    """The average of given(examples, u, scale), and the inner averages' own relative errors.

    `scale` is the least size that the inner averages' errors are relative to.
    """
    used = rule(level.order, closed=True)
    stretch, along, sigma = state.gaussian(teacher.noise)
    errors = []

    def sample(panels: Array) -> Sample:
        nonlocal scale
        part, width = panels[0].astype(np.intp), panels[2] - panels[1]
        inside = np.minimum(1e-13 * (1 + np.abs(panels[1])), 1e-3 * width)  # of a break of the labels
        u = panels[1] + inside + (width - 2 * inside) * used.nodes
        parts, flat = np.tile(part, level.order), u.ravel()
        chance, losses = teacher.labelled(parts, stretch[parts] * flat)
        if not chance.all():  # such a label may be undefined
            losses = losses.take(np.where(chance > 0, np.arange(len(flat)), np.argmax(chance)))
        density = chance * normal(flat)
        mass = density.reshape(u.shape) * width
        weight = (mass * used.weights[:, None]).ravel()
        found = given(Examples(losses, along[parts] * flat, sigma[parts], weight, density), flat, scale)
        scale = found.scale
        errors.append(found.error)
        noise = 100 * EPS * (1 + abs(state.R) * np.abs(u[0]) / sigma[part])
        regime = None if found.gaps is None else found.gaps.reshape(u.shape)
        values = found.values.reshape(-1, *u.shape) * mass
        return Sample(values, watched, noise=noise, least=found.least, regime=regime)

    return integrate(mesh, sample, cut, used, level.tolerance / 3), np.sum(errors, axis=0)


@lru_cache(maxsize=1)
def _from_moments() -> tuple[list[int], list[int], Function]:
    """Each moment's row among the inner averages, its power of u, and what turns them to averages."""
    symbols, exprs = moments.averages()
    args = [*moments.STATE, moments.noise, meanfield.susceptibility, moments.shock, *symbols.values()]
    return [inner.ROW_OF[a, c] for a, _, c in symbols], [b for _, b, _ in symbols], kernel(args, exprs)


def averages(
    teacher: Teacher, state: State, level: Level, wanted: Wanted, near: Mesh | None = None
) -> Averages:
    """The right-hand sides of the mean-field equations, and their derivatives."""
    rows, powers, assemble = _from_moments()
    leading = [inner.SUSCEPTIBILITY, inner.ROW_OF[1, 0], inner.SHIFT, inner.TRAIN_LOSS, inner.FLUCTUATION]
    chosen, of_u = np.array([*leading, inner.SHOCK, *rows]), np.array([0, 1, 0, 0, 0, 0, *powers])

    def given(examples: Examples, u: Array, scale: Array | float) -> Conditional:
        found = inner.conditional(examples, state.gamma, level, wanted, scale)
        values = found.values[chosen] * np.array([np.ones(len(u)), u, u * u])[of_u]
        least = found.scale.copy()
        least[:2] = least[inner.SUSCEPTIBILITY], 0.03 * np.sqrt(least[inner.SHIFT])
        return Conditional(values, found.scale, found.error, least, found.gaps)

    mesh = mesh_for(teacher, state, level, near)
    least = np.array([1e-300] * 3 + [SMALL_LOSS] * 2 * wanted.loss)
    found, inner_error = over_teacher(teacher, state, level, mesh.panels, given, len(least), least)
    totals = np.zeros(12)
    by_part = found.sums @ (found.panels[0][:, None] == np.arange(len(teacher.noise)))
    for noise, (chi, _, _, _, _, shock, *rest) in zip(
        teacher.noise.tolist(), by_part.T.tolist(), strict=True
    ):
        totals += assemble(state.gamma, state.R, state.Q, noise, chi, shock, *rest)
    chi, _, _, train_loss, fluctuation = by_part[:5].sum(axis=1).tolist()
    if not np.isfinite(totals).all():
        raise NotConverged("an average over the examples is not finite")
    inner_error[inner.MASS : inner.SHIFT] = inner_error[inner.SUSCEPTIBILITY], inner_error[inner.MASS]
    values = np.array([chi, totals[0], totals[1]])
    if not wanted.loss:
        train_loss = fluctuation = np.nan
    return Averages(
        values,
        totals[2:11].reshape(3, 3),
        totals[11] / len(teacher.noise),
        train_loss,
        fluctuation,
        found.scale,
        found.error + inner_error,
        Mesh(found.panels, mesh.anchors),
    )


def generalisation(teacher: Teacher, state: State, level: Level) -> tuple[Array, Array, Array]:
    """<ℓ(t)> and, for labels ±1, the classification error; their absolute errors; and their scales."""
    binary = teacher.code.binary

    def given(examples: Examples, u: Array, scale: Array | float) -> Conditional:
        found = inner.unseen_loss(examples, level, scale)
        loss, beyond = found.values
        wrong = _misclassified(examples.losses.label, examples.mean, examples.sigma)[0] if binary else 0 * u
        # The last tenth of the window holds more than all that is beyond it.
        beyond = beyond + np.abs(loss) * (np.abs(u) > 0.9 * level.reach)
        return Conditional(
            np.array([loss, wrong, beyond]), found.scale, found.error, np.append(found.scale, SMALL_LOSS)
        )

    found, inner_error = over_teacher(
        teacher, state, level, mesh_for(teacher, state, level).panels, given, 2, SMALL_LOSS
    )
    totals = found.sums.sum(axis=1)
    return totals[:2], (found.error + [inner_error[0], 0]) * found.scale + [totals[2], 0], found.scale
