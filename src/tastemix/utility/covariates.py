"""What is known of people before they answer, as numbers."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Floats
from tastemix.data import Data
from tastemix.errors import InputError, counted, listed, notify
from tastemix.messages import Notice
from tastemix.utility.coding import Coding


@dataclass(frozen=True)
class Covariates:
    """Columns of `data.columns`, measured from their means among the people who answered.

    A missing value is the mean. So is a level such as "screened out" that only the others have.
    """

    coding: Coding
    means: list[float]

    @classmethod
    def of(cls, data: Data, names: list[str]) -> "Covariates":
        columns = pl.DataFrame() if data.columns is None else data.columns
        if missing := [name for name in names if name not in columns]:
            raise InputError(
                f"No column {listed(missing)} holds one value per person. "
                f"Covariates can be: {listed(columns.columns, 20) or 'none in this data'}."
            )
        answered = _have_a_say(data)
        columns, weight = columns.select(names).filter(answered), data.weight[answered]
        if constant := [name for name in names if columns[name].drop_nulls().n_unique() < 2]:
            raise InputError(
                f"Everybody who answered, and has some weight, has the same {listed(constant)}. "
                "Leave that covariate out."
            )
        coding = Coding.of(columns)
        matrix = _with_gaps(coding, columns)
        known = ~np.isnan(matrix)
        return cls(coding, (weight @ np.nan_to_num(matrix) / (weight @ known)).tolist())

    def matrix(self, data: Data) -> Floats:
        """(people, terms)."""
        held = pl.DataFrame() if data.columns is None else data.columns
        blank = pl.repeat(None, len(data.people), eager=True)
        silent, columns = pl.Series(~_have_a_say(data)), {}
        for name, levels in self.coding.levels.items():
            column = held.get_column(name, default=blank)
            if levels is not None and not column.dtype.is_numeric():
                column = column.cast(pl.String)
                column = column.set(silent & ~column.is_in(levels), None)
            columns[name] = column
        matrix = _with_gaps(self.coding, pl.DataFrame(columns)) - self.means
        if gaps := int(np.isnan(matrix).any(axis=1).sum()):
            fact = f"The mean stands in for a covariate of {counted(gaps, 'person', 'people')}."
            notify(Notice("covariate-missing", fact, people=gaps))
        return np.nan_to_num(matrix)


def _have_a_say(data: Data) -> Bools:
    """The people who answered, and whose answers have some weight."""
    return (np.diff(data.person_bounds) > 0) & (data.weight > 0)


def _with_gaps(coding: Coding, columns: pl.DataFrame) -> Floats:
    matrix = coding.matrix(coding.numbers(columns))
    for name, terms in coding.spans.items():
        matrix[columns[name].is_null().to_numpy(), terms] = np.nan
    return matrix
