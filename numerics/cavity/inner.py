"""The average over the cavity field t, for many examples at once, as an integral along the graph of x(t)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from derive.cavity import moments
from derive.errors import NotConverged
from derive.symbols import gamma as gamma_symbol
from numerics.cavity.compiled import Losses, field
from numerics.cavity.curve import OFFSETS, Curve, curve
from numerics.cavity.gaps import activation
from numerics.cavity.panels import Level, Sample, cut, integrate, rule
from numerics.cavity.roots import EPS, Array, Index
from numerics.lambdify import kernel

# The rows of what `conditional` returns. Those from MOMENTS on are <d^a v^c> for (a, c) in POWERS.
MASS, SUSCEPTIBILITY, SHIFT, TRAIN_LOSS, FLUCTUATION, SHOCK, BACKWARD, MOMENTS = range(8)
POWERS = ((1, 0), (1, 1), (1, 2), (1, 3), (2, 1), (2, 2), (3, 1))
ROW_OF = {(2, 0): SHIFT} | {power: MOMENTS + i for i, power in enumerate(POWERS)}
_ROWS = MOMENTS + len(POWERS)
_LOG_ROOT_TWO_PI = float(np.log(2 * np.pi) / 2)
_shock = kernel([moments.x_low, moments.x_high, moments.t, gamma_symbol], [moments.shock_strength()])


def normal(z: Array) -> Array:
    return np.exp(-0.5 * z * z - _LOG_ROOT_TWO_PI)


@dataclass(frozen=True)
class Examples:
    """Nodes of the outer average. Given each, t is normal with this mean and σ."""

    losses: Losses
    mean: Array
    sigma: Array
    weight: Array  # in the outer average
    density: Array  # the same per unit of u, which does not shrink as the outer panels do

    def window(self, level: Level) -> Array:
        """Fields at even steps in v, a column per example."""
        return (
            self.mean
            + self.sigma * ((np.arange(level.pieces + 1) / level.pieces - 0.5) * 2 * level.reach)[:, None]
        )


@dataclass(frozen=True)
class Wanted:
    gaps: bool  # whether there may be any
    loss: bool = False
    stability: bool = False  # the AT average


@dataclass(frozen=True)
class Conditional:
    values: Array  # [quantity, example]
    scale: Array  # of the watched integrands, which later examples of the same average are held to
    error: Array
    least: Array | float = 1e-300  # scale of the quantities that the outer average watches
    gaps: Array | None = None  # how many each example has


def conditional(
    examples: Examples, gamma: float, level: Level, wanted: Wanted, scale: Array | float
) -> Conditional:
    """Every average over t that the equations need."""
    window = examples.window(level)
    for dense in (False, True):
        graph = curve(examples.losses, gamma, wanted.gaps, window, level.tolerance / 100, dense)
        found = integrate(
            graph_panels(graph, window, 0.25 * examples.sigma),
            partial(_sample, examples, gamma, level, wanted, scale),
            partial(_split, examples),
            rule(level.order),
            level.tolerance / 30,
        )
        values = _by_example(found.panels, found.sums, len(examples.mean))
        # The mass is 1 unless a band was lost, and it is nowhere negative unless a gap was.
        lost = np.abs(values[MASS] - 1) @ examples.weight
        if lost < 1e-3 and values[BACKWARD] @ examples.weight > -level.tolerance:
            break
    else:
        raise NotConverged("the bands and gaps of the activation could not be resolved")
    counts = None
    if graph.gaps is not None and len(graph.gaps.t):
        gaps = graph.gaps
        sigma = examples.sigma[gaps.example]
        density = normal((gaps.t - examples.mean[gaps.example]) / sigma) / sigma
        for row, term in (
            (SUSCEPTIBILITY, gaps.low - gaps.high),
            (SHOCK, _shock(gaps.low, gaps.high, gaps.t, gamma)[0]),
        ):
            values[row] += np.bincount(gaps.example, term * density, len(examples.mean))
        counts = np.bincount(gaps.example, None, len(examples.mean))
    # Dividing by the mass removes most of the rounding of v when σ is tiny.
    return Conditional(values / values[MASS], found.scale, found.error, gaps=counts)


def _by_example(panels: Array, sums: Array, count: int) -> Array:
    cells = panels[0].astype(np.intp) + count * np.arange(len(sums))[:, None]
    return np.bincount(cells.ravel(), sums.ravel(), count * len(sums)).reshape(-1, count)


def graph_panels(graph: Curve, window: Array, tolerance: Array) -> Array:
    """Columns (example, x at both ends, ℓ′ at both) that tile the graph within the window, less gaps."""
    targets = graph.at(window, tolerance)
    knots = np.concatenate([targets, [graph.x, graph.slope, graph.t]], axis=1)
    along = knots[0] + knots[2]
    order = np.argsort(along, axis=0) * along.shape[1] + np.arange(along.shape[1])
    first, last = along[0], along[len(window) - 1]
    along = along.take(order)
    x, slope, t = knots.reshape(3, -1).take(order, axis=1)
    rising = t[1:] - t[:-1] > 1e-13 * np.abs(x[1:] - x[:-1])
    knot, example = np.nonzero((along[:-1] >= first) & (along[1:] <= last) & rising)
    low, high = (knot, example), (knot + 1, example)
    return np.array([example, x[low], x[high], slope[low], slope[high]])


def _straight(losses: Losses, low: Array, high: Array, sigma: Array) -> Array:
    """Whether x moves so little on a panel that the graph is a line there, as at a kink."""
    return high - low <= np.maximum(3 * losses.grain(low), 1e-13 * sigma)


@dataclass(frozen=True)
class Nodes:
    """Points of the graph, as [node, panel]. Differentials are per unit share of the panel."""

    offset: Array  # of x from the panel's start
    pull: Array  # t − x
    dx: Array
    dpull: Array
    value: Array | None  # of the loss
    noise: Array  # relative, per panel


def _nodes(losses: Losses, gamma: float, panels: Array, sigma: Array, level: Level, valued: bool) -> Nodes:
    """Evenly in x, which needs no root; but evenly in t where rounding hides how x moves."""
    _, low, high, slope_low, slope_high = panels
    share = rule(level.order).nodes
    width, rise = high - low, field(0.0, slope_high - slope_low, gamma)
    offset, dx = width * share, width
    *value, slope, curvature = (losses.jet if valued else losses.slope)(low + offset)
    pull, dpull = field(0.0, slope, gamma), field(0.0, curvature * width, gamma)
    size = 30 * EPS * (np.abs(low) + np.abs(losses.label))
    noise = size / (width + size) * (1 + (width + np.abs(rise)) / sigma)
    straight = _straight(losses, low, high, sigma)
    if straight.any():
        pull = np.where(straight, field(0.0, slope_low, gamma) + rise * share, pull)
        dpull, noise = np.where(straight, rise, dpull), np.where(straight, size / sigma, noise)
        if valued:
            value[0] = np.where(straight, _at_kink(losses, low, high, 2 * losses.grain(low)), value[0])
    if len(steep := np.nonzero((size > 30 * level.tolerance * width) & (rise > 3 * width) & ~straight)[0]):
        some, start, dt = losses.take(steep), low[steep], (width + rise)[steep]
        along = field(0.0, slope_low[steep], gamma) + dt * share  # t, from the panel's first x
        x = activation(
            some,
            gamma,
            start + along,
            start,
            high[steep],
            start + offset[:, steep],
            (size / width)[steep] * dt / 4,
        )
        *exact, _, curvature = (some.jet if valued else some.slope)(x)
        dx = width + np.zeros(share.shape)
        dx[:, steep] = np.nan_to_num(dt / field(1.0, curvature, gamma))
        offset[:, steep], pull[:, steep], dpull[:, steep] = x - start, along - (x - start), dt - dx[:, steep]
        noise[steep] = size[steep] * (1 / sigma[steep] + 1 / dt)
        if valued:
            value[0][:, steep] = exact[0]
    return Nodes(offset, pull, dx, dpull, value[0] if valued else None, noise)


def _sample(
    examples: Examples,
    gamma: float,
    level: Level,
    wanted: Wanted,
    scale: Array | float,
    panels: Array,
) -> Sample:
    example: Index = panels[0].astype(np.intp)
    sigma = examples.sigma[example]
    nodes = _nodes(examples.losses.take(example), gamma, panels, sigma, level, wanted.loss)
    dt = nodes.dx + nodes.dpull
    v = ((panels[1] - examples.mean[example]) + nodes.offset + nodes.pull) / sigma
    density = normal(v) / sigma
    values = np.empty((_ROWS, *v.shape))
    values[TRAIN_LOSS:MOMENTS] = 0
    np.multiply(density, dt, out=values[MASS])
    np.multiply(density, nodes.dpull, out=values[SUSCEPTIBILITY])
    _moments(values, -nodes.pull, v)
    if wanted.loss:
        values[TRAIN_LOSS] = values[MASS] * nodes.value
    if wanted.stability:
        values[FLUCTUATION] = np.where(dt > 0, values[SUSCEPTIBILITY] * nodes.dpull / dt, 0.0)
    if wanted.gaps:
        np.minimum(values[MASS], 0, out=values[BACKWARD])
    watched, importance = FLUCTUATION + 1 if wanted.loss else TRAIN_LOSS, examples.density[example]
    return Sample(values, watched, examples.weight[example], importance, nodes.noise, scale)


def _at_kink(losses: Losses, low: Array, high: Array, grain: Array) -> Array:
    """The least value within rounding of a kink, reached by extrapolating each side back to it."""
    middle = (low + high) / 2
    sides = np.array([middle - grain, middle + grain])
    value, slope, _ = losses.jet(sides)
    reached = value + slope * (middle - sides)
    return np.where(np.abs(reached) <= 2 * np.abs(slope) * grain, 0.0, reached).min(axis=0)


def _moments(values: Array, d: Array, v: Array) -> None:
    np.multiply(values[MASS], d, out=values[ROW_OF[1, 0]])
    for a, c in sorted(ROW_OF)[1:]:
        lower, factor = ((a - 1, c), d) if (a - 1, c) in ROW_OF else ((a, c - 1), v)
        np.multiply(values[ROW_OF[lower]], factor, out=values[ROW_OF[a, c]])


def _split(examples: Examples, panels: Array, shares: Array) -> Array:
    example = panels[0].astype(np.intp)
    losses = examples.losses.take(example)
    x, slope = (panels[i] + (panels[i + 1] - panels[i]) * shares for i in (1, 3))
    x[-1], slope[-1] = panels[2], panels[4]
    straight = _straight(losses, panels[1], panels[2], examples.sigma[example])
    slope[1:-1] = np.where(straight, slope[1:-1], losses.slope(x[1:-1])[0])
    ends = (x[:-1], x[1:], slope[:-1], slope[1:])
    return np.array([np.tile(panels[0], len(shares) - 1), *(end.ravel() for end in ends)])


def unseen_loss(examples: Examples, level: Level, scale: Array | float) -> Conditional:
    """Rows <ℓ(t)>, and the integrand at the ends of the window, which bounds what lies beyond."""
    window, losses = examples.window(level), examples.losses
    knots = np.sort(np.clip(losses.knots(OFFSETS, window), window[0], window[-1]), axis=0)
    knot, example = np.nonzero(knots[1:] > knots[:-1])

    def sample(panels: Array) -> Sample:
        owner, low, width = panels[0].astype(np.intp), panels[1], panels[2] - panels[1]
        some, sigma, offset = losses.take(owner), examples.sigma[owner], width * rule(level.order).nodes
        density = normal(((low - examples.mean[owner]) + offset) / sigma) * (width / sigma)
        noise = 30 * EPS * (np.abs(low) + np.abs(some.label)) / np.minimum(sigma, width)
        values = (density * some.value(low + offset))[None]
        return Sample(values, 1, examples.weight[owner], examples.density[owner], noise, scale)

    panels = np.array([example, knots[knot, example], knots[knot + 1, example]])
    found = integrate(panels, sample, cut, rule(level.order), level.tolerance / 30)
    beyond = np.abs(losses.value(window[[0, -1]])).sum(axis=0) * normal(np.array(level.reach))
    values = np.vstack([_by_example(found.panels, found.sums, len(beyond)), beyond])
    return Conditional(values, found.scale, found.error)
