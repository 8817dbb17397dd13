"""Whether the parts of a source read its columns as one reading of everything would."""

from collections.abc import Container, Mapping, Sequence

import numpy as np

from tastemix.errors import InputError
from tastemix.messages import Option
from tastemix.readers.columns.people import most_moved
from tastemix.readers.framework import ABOUT, UNUSED
from tastemix.readers.tables.evidence import Evidence, Variation, pooled
from tastemix.readers.tables.questions import question

_NO_NUMBERS = (UNUSED, "person", "item", "order", "task")  # roles


def require_one_mark(
    parts: Sequence[Evidence], roles: Mapping[str, str], about: Container[str]
) -> None:
    """Refuse a column whose parts were read with different decimal marks, if it is in use."""
    no_numbers = {c for c, role in roles.items() if role in _NO_NUMBERS and c not in about}
    first: dict[str, str] = {}
    for column, (mark, _) in (pair for part in parts for pair in part.marks.items()):
        if first.setdefault(column, mark) != mark and column not in no_numbers:
            problem = (
                f"Column {column!r} seems to have a decimal comma in some rows and a decimal point "
                "in others. Write its numbers alike or, if they are, say which mark they have"
            )
            raise question(problem, "decimal", {",": "1,250 is 1.25", ".": "1,250 is 1250"})


def few_moved_overall(whole: Variation) -> bool:
    """Whether some people of a whole source moved, but few enough to keep the column."""
    shares = np.array([*whole.commonest.values()]) / max(whole.rows, 1)
    return 0 < whole.differ <= most_moved(shares) * whole.others


def refuse_lost_columns(parts: Sequence[Evidence], kept: Container[str]) -> None:
    """Movers may crowd into one part, which then drops a column that the whole source keeps."""
    for column in parts[0].variation:
        everywhere = all(column in part.variation for part in parts)
        if everywhere and column not in kept and few_moved_overall(pooled(parts, column)):
            raise InputError(
                f"Column {column!r} describes most people, but varies within many in one part of "
                "the data. To keep each person's latest value, give ",
                *(Option("roles", {column: ABOUT}), ". To leave it out, give "),
                *(Option("roles", {column: UNUSED}), "."),
            )
