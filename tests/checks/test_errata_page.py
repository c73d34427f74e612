import re
from pathlib import Path

from checks import Figure, papers

PAGE = Path(__file__).parents[2] / "docs" / "errata.md"


def test_the_page_lists_exactly_the_errata_with_their_figures():
    rows = dict(re.findall(r"(?m)^\| `(\S+)` (.*)", PAGE.read_text(encoding="utf-8")))
    errata = [claim for claim in papers.claims() if claim.correction is not None]
    assert set(rows) == {claim.id for claim in errata}
    for claim in errata:
        if isinstance(claim.printed, Figure):
            assert f"| {claim.printed} | {claim.correction} |" in rows[claim.id]
