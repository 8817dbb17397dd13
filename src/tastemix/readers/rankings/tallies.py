"""What the formats of counted orders share: numbered candidates, and lines like "12:3,{1,4},2"."""

from typing import NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints, bounds_of, owners, take_groups
from tastemix.data import Labels
from tastemix.data.labels import spread
from tastemix.data.rankings import places
from tastemix.errors import InputError
from tastemix.readers.tables import limits
from tastemix.readers.tables.notices import counting
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.text import Text

_BATCH = 100_000  # lines split at a time, which bounds the memory for their pieces


class Tally(NamedTuple):
    """Orders of numbered items, each with how many people gave it."""

    counts: Ints | Floats  # (lines,)
    bounds: Ints  # (lines + 1,) into the entries
    number: Ints  # (entries,)
    rank: Ints  # (entries,)

    @classmethod
    def of(cls, text: pl.Series) -> "Tally":
        """From lines that are known to be well formed."""
        batches = [_split(text.slice(start, _BATCH)) for start in range(0, len(text), _BATCH)]
        counts, sizes, number, rank = map(np.concatenate, zip(*batches, strict=True))
        return cls(counts, bounds_of(sizes), number, rank)

    def items(self, name: str, lines: pl.Series, positions: dict[int, int]) -> Ints:
        """The entries as items, given the position of each declared number."""
        used, code = Labels.encode(pl.Series(self.number))
        for number in sorted(set(used.values) - positions.keys()):
            line = lines[int(owners(self.bounds)[(self.number == number).argmax()])]
            problem = f"alternative {number} is not declared. Correct it, or declare it."
            raise InputError(f"{name}, line {line}: {problem}")
        return spread(np.array([positions[n] for n in used.values], np.int32), code)

    def voters(self, name: str, item: Ints) -> tuple[Ints, Ints, Ints, Floats]:
        """The bounds, items, ranks and weights of a ranking for each voter.

        Fractions of a voter cannot be people, so then each line is one, weighted by its count.
        """
        counts = self.counts.astype(np.float64)
        if (counts == 1).all() or (counts % 1).any():
            return self.bounds, item, self.rank, counts
        limits.check(name, counts.sum(), limits.PEOPLE, "voters")
        limits.check(name, float(np.diff(self.bounds) @ counts), limits.ENTRIES, "ranked items")
        lines = np.repeat(np.arange(len(counts)), counts.astype(np.int64))
        bounds, entries = take_groups(self.bounds, lines)
        return bounds, item.take(entries), self.rank.take(entries), np.ones(len(lines))


def numbered_lines(file: Text) -> pl.DataFrame:
    """The `text` of each `line` that has any."""
    text = pl.read_lines(file.data[:]).to_series().str.replace_all("\xa0", " ")
    return text.str.strip_chars().to_frame("text").with_row_index("line", 1).remove(text="")


def declared_items(origin: Origin, names: dict[int, str]) -> tuple[Labels, dict[int, int]]:
    """The items with these names by number, and each number's position among them."""
    labels = pl.Series(list(names.values()), dtype=pl.String)
    if (shared := labels.is_duplicated()).any():
        labels = pl.Series([f"{name} ({n})" for n, name in names.items()]).zip_with(shared, labels)
        fact = "{alternatives} share a name, so their numbers were added."
        origin.notes.append(counting("names-shared", fact, alternatives=int(shared.sum())))
    items, position = Labels.encode(labels)
    return items, dict(zip(names, position.tolist(), strict=True))


def _split(text: pl.Series) -> tuple[Ints, Ints, Ints, Ints]:
    """Each line's count and length, then each alternative and its rank."""
    data = b"\n" + text.str.join("\n").item().encode()
    one_a_line = data.translate(bytes.maketrans(b":,", b"\n\n"), b"{} \t")
    column = pl.read_csv(one_a_line, has_header=False, schema={"number": pl.Int64})
    number, sign = column.to_series().drop_nulls().to_numpy(), np.frombuffer(data, np.uint8)
    digit = sign - ord("0") < 10
    before = np.flatnonzero(digit[1:] > digit[:-1])  # where each number is about to start
    is_count, level = sign[before] == ord("\n"), None
    if b"{" in data:  # a new place starts at each comma outside braces
        inside = np.logical_xor.accumulate((sign == ord("{")) | (sign == ord("}")))
        level = np.cumsum((sign == ord(",")) & ~inside, dtype=np.int32)[before[~is_count]]
    sizes = np.diff(np.flatnonzero(is_count), append=len(number)) - 1
    alternatives = number[~is_count].astype(np.int32)
    return number[is_count], sizes, alternatives, places(bounds_of(sizes), level)
