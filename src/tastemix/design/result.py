"""A finished design: its file, its balance, and the precision that it will give."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, prod
from numbers import Integral
from pathlib import Path
from typing import ClassVar

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Floats, Ints
from tastemix.design.information import confounded, d_error, effects_coding, information
from tastemix.design.levels import Levels
from tastemix.errors import InputError, counted
from tastemix.messages import Option
from tastemix.text import harmless

# By the delta method, a share s moves by s(1 - s) for each unit of utility: a quarter, at 50%.
_MARGIN = 1.96 * 0.25
_REAL = 4 / 3  # real over best-case errors: 1.32 on cruise's people, in benchmarks/design.py


@dataclass(frozen=True, repr=False, eq=False)
class Design(ABC):
    """The tasks of every version of a study, from `design_maxdiff` or `design_conjoint`.

    Examples:
        >>> design = tm.design_maxdiff(7, offered=3, tasks=7, versions=2)
        >>> design.to_frame().shape, design.labels().shape
        ((14, 5), (7, 2))
    """

    _levels: Levels
    _codes: Ints  # (versions, tasks, alternatives, attributes)
    _banned: Bools
    _none: float = 0.0
    _alternative: ClassVar[str]

    @abstractmethod
    def to_frame(self) -> pl.DataFrame:
        """The design file, in Lighthouse Studio's layout. All numbers count from 1.

        Returns:
            Version, Set, Item1, Item2... or Version, Task, Concept, "Att 1 - name"...

        Examples:
            >>> tm.design_maxdiff(4, versions=2).to_frame().columns
            ['Version', 'Set', 'Item1', 'Item2', 'Item3']
        """

    @abstractmethod
    def labels(self) -> pl.DataFrame:
        """What the design's numbers stand for, as `read_choices` takes it.

        Returns:
            item, label for a MaxDiff, and attribute, level, label for a conjoint.

        Examples:
            >>> tm.design_maxdiff(["tea", "milk", "juice"], versions=2).labels().row(0)
            (1, 'tea')
        """

    @abstractmethod
    def _balance(self) -> list[str]:
        """Lines for the summary."""

    @property
    def _worst(self) -> bool:
        return False

    def save(
        self, path: str | os.PathLike[str], labels: str | os.PathLike[str] | None = None
    ) -> None:
        """Write the design. Lighthouse Studio imports CSV.

        Args:
            path: A .csv, .tsv, .parquet, .json or .xlsx file.
            labels: A second file, for the table of `labels()`.

        Raises:
            InputError: If a file cannot be written.

        Examples:
            >>> tm.design_maxdiff(6, versions=2).save("design.csv", labels="items.csv")
        """
        from tastemix.fitted.export import write

        if labels is not None:
            if Path(labels).resolve() == Path(path).resolve():
                raise InputError(f"The design and its labels cannot both go to {path}.")
            write(self.labels(), labels)
        write(self.to_frame(), path)

    def d_error(self, version: int | None = None) -> float:
        """det(information)^(-1 / parameters) of one respondent, in effects coding. Lower is better.

        It is taken at equal utilities and without "none".

        Args:
            version: From 1. By default the information is the mean over all versions.

        Returns:
            The D-error, which is infinite if those tasks cannot estimate every utility.

        Raises:
            InputError: If there is no such version.

        Examples:
            >>> design = tm.design_conjoint({"a": 2, "b": 2}, tasks=4, versions=1)
            >>> round(design.d_error(), 3)
            0.25
        """
        codes = self._codes
        if version is not None:
            codes = codes[whole("version", version, 1, len(codes)) - 1][None]
        tasks, equal = np.concatenate(codes), np.zeros(len(self._banned))
        matrix = information(tasks, equal, 1 / len(codes), worst=self._worst)
        return d_error(matrix, self._levels.sizes)

    def precision(
        self, respondents: int = 300, *, utilities: Sequence[float] | None = None
    ) -> pl.DataFrame:
        """The standard errors that one multinomial logit of everybody's answers will have.

        They come from the inverse of the expected information. Respondents take the versions in
        turn. For a subgroup or a segment, give its size.

        Args:
            respondents: How many people will answer every task.
            utilities: A guess for each row of `labels()`, such as a pilot's estimates. By default
                all are equal, which is the usual test of a design and nearly its best case.

        Returns:
            The columns of `labels()`, then `shown` (times per respondent), `std_error` (of the
            utility, centred within its attribute) and `share_margin`: half the 95% interval of a
            share near 50%, when this item or level meets an average one. 0.02 is 2 points.

        Raises:
            InputError: If so few respondents cannot estimate every utility.

        Examples:
            >>> design = tm.design_maxdiff(7, offered=3, tasks=7, versions=2)
            >>> design.precision(200)["std_error"].round(3).unique().to_list()
            [0.056]
        """
        errors = np.sqrt(np.diag(self._covariance(respondents, utilities)))
        shown = np.bincount(self._codes.ravel(), minlength=len(errors)) / len(self._codes)
        return self.labels().with_columns(
            shown=shown, std_error=errors, share_margin=_MARGIN * errors
        )

    def summary(self, respondents: int = 300, *, utilities: Sequence[float] | None = None) -> str:
        """The design's size, balance, D-error and precision, in a few lines.

        Args:
            respondents: As in `precision`.
            utilities: As in `precision`.

        Returns:
            The text that printing the design shows.

        Raises:
            InputError: As `precision` does.

        Examples:
            >>> print(tm.design_maxdiff(7, versions=2).summary().splitlines()[0])
            2 versions of 7 tasks, each with 3 items.
        """
        versions, tasks, offered, _ = self._codes.shape
        variances = np.diag(self._covariance(respondents, utilities))
        errors, sizes = np.sqrt(variances), self._levels.sizes
        # The mean variance of the difference in utility between two different alternatives.
        between = 2 * (variances / np.repeat(sizes, sizes)).sum() / (1 - 1 / prod(sizes))
        each = np.array([self.d_error(version + 1) for version in range(versions)])
        alone = f"{span(each, '#.3g')} within a version"
        if short := int(np.isinf(each).sum()):
            alone = f"{counted(short, 'version')} cannot estimate every utility alone"
        none = f' and "none", expected in {self._none:.0%} of answers' if self._none else ""
        assumed = "equal utilities" if utilities is None else "the given utilities"
        lines = [
            f"{counted(versions, 'version')} of {counted(tasks, 'task')}, each with "
            f"{counted(offered, self._alternative)}{none}.",
            *self._balance(),
            f"D-error: {self.d_error():#.3g} overall; {alone}.",
            f"With {counted(respondents, 'respondent')} and {assumed}, standard errors are "
            f"{span(errors, '.3f')}.",
            f"The split between two typical {self._alternative}s is then known to within "
            f"{100 * _MARGIN * np.sqrt(between):.1f} points (95%, near 50:50).",
        ]
        if utilities is None:
            lines.append(
                "That is the best case. Real preferences can raise the errors by a third, which "
                f"{ceil(respondents * _REAL**2):,} respondents would make up for."
            )
        return harmless("\n".join(lines))

    def __repr__(self) -> str:
        return self.summary(max(300, len(self._codes)))

    def _covariance(self, respondents: int, utilities: Sequence[float] | None) -> Floats:
        """Of the centred utilities of all levels."""
        versions, tasks = self._codes.shape[:2]
        each, extra = divmod(whole("respondents", respondents, 1, 10**9), versions)
        copies = np.repeat(each + (np.arange(versions) < extra), tasks).astype(float)
        guess, sizes = _checked(utilities, len(self._banned)), self._levels.sizes
        matrix = information(
            np.concatenate(self._codes), guess, copies, worst=self._worst, none=self._none
        )
        if len(tied := confounded(matrix, sizes)):
            raise InputError(
                f"{counted(respondents, 'respondent')} cannot estimate {self._levels.named(tied)}. "
                "Raise ",
                Option("respondents"),
                ".",
            )
        coding = effects_coding(sizes)
        covariance: Floats = coding @ np.linalg.solve(coding.T @ matrix @ coding, coding.T)
        return covariance

    def _numbering(self, *names: str) -> dict[str, Ints]:
        """Columns that count the first axes of the codes."""
        counters = np.indices(self._codes.shape[: len(names)]).reshape(len(names), -1) + 1
        return dict(zip(names, counters, strict=True))


def whole(name: str, value: object, least: int, most: int) -> int:
    """An option that must be a whole number in a range."""
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(
            Option(name), f" must be a whole number from {least} to {most:,}, not {value!r}."
        )
    return int(value)


def _checked(utilities: Sequence[float] | None, count: int) -> Floats:
    try:
        guess = np.zeros(count) if utilities is None else np.array(utilities, float)
    except (TypeError, ValueError):
        guess = np.empty(0)
    if guess.shape != (count,) or not (np.abs(guess) <= 10).all():
        raise InputError(
            Option("utilities"),
            f" needs {count} numbers, one for each item or level in order, on the logit scale "
            "(-10 to 10).",
        )
    return guess


def span(counts: Floats | Sequence[tuple[float, float]], form: str = ",.0f") -> str:
    """Write "3" or "2 to 4"."""
    least, most = format(np.min(counts), form), format(np.max(counts), form)
    return least if least == most else f"{least} to {most}"
