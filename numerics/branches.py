"""What following solutions gives, for any model: branches with events, and diagrams of lines."""

from collections.abc import Callable
from dataclasses import dataclass, field

from numerics.records import Table


@dataclass(frozen=True)
class Axis:
    """The range of one parameter, with low < high."""

    name: str
    low: float
    high: float
    log: bool = False


@dataclass(frozen=True)
class Trace:
    """Solutions along one parameter.

    `points` are in order along each branch, and carry its index as `branch`. Each of `events` is a
    converged point with a `kind`.
    """

    axis: Axis
    points: Table
    events: Table


@dataclass(frozen=True)
class Line:
    """One kind of event, continued in two parameters. Its points are in order along it."""

    kind: str
    points: Table


@dataclass(frozen=True)
class Diagram:
    """A phase diagram. `region(x, y)` names the phase at a point, and changes only across the lines."""

    x: Axis
    y: Axis
    lines: tuple[Line, ...]
    events: Table
    region: Callable[[float, float], str] = field(repr=False, compare=False)
