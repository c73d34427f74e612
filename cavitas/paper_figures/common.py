"""What the figures share."""

from collections.abc import Iterable, Mapping
from typing import Any

from matplotlib.figure import Figure

from cavitas.plots.style import label_of
from numerics.records import flattened

Rows = list[dict[str, Any]]
Drawing = tuple[Figure, Rows]


def tagged(records: Iterable[Mapping[str, Any]], **tags: Any) -> Rows:
    """Rows of a figure's data, with the columns that say which curve they belong to."""
    return [{**tags, **flattened(record)} for record in records]


def columns(series: str, **arrays: Iterable[float]) -> Rows:
    rows = zip(*arrays.values(), strict=True)
    return [{"series": series, **dict(zip(arrays, map(float, row), strict=True))} for row in rows]


def label(axes: Any, x: str, y: str, title: str = "", **more: Any) -> None:
    axes.set(xlabel=label_of(x), ylabel=label_of(y), **more)
    axes.set_title(title, fontsize="medium", loc="left")


def legend(axes: Any, **options: Any) -> None:
    axes.legend(frameon=False, fontsize="small", **options)
