"""How each kind of event looks, as a point on a branch and as a line in a diagram."""

from dataclasses import dataclass

from cavitas.plots.style import COLOURS


@dataclass(frozen=True)
class Look:
    name: str
    marker: str
    dashes: str = "-"
    colour: str = "black"


LOOKS = {
    "fold": Look("fold (spinodal)", "o", "--"),
    "transition": Look("first-order transition", "s"),
    "at": Look("AT line", "^", "-.", COLOURS[1]),
    "gap_onset": Look("gap onset", "D", ":", COLOURS[0]),
    "cusp": Look("cusp", "*"),
    "zero_decay": Look(r"reaches $\lambda = 0$", "v"),
    "robust_boundary": Look("robust boundary", "o"),
    "learning_boundary": Look("learning boundary", "s", "--"),
}
