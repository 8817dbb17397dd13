"""What every fit can do. The other files of this folder add to it, a topic each."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from tastemix.data import Choices, Data, Purchases, Rankings
from tastemix.errors import InputError
from tastemix.fitted import predicting, scoring, storage, summary, tables
from tastemix.fitted.estimate import Estimate
from tastemix.readers import read_again, read_choices, read_rankings

Readable: TypeAlias = Any  # data, or a path, frame, list or matrix to read as the model's own was


class Core:
    """An estimate, and the data that it was fitted to unless it came from a file."""

    def __init__(self, estimate: Estimate, training: Data | None = None) -> None:
        self.estimate = estimate
        self.training = training

    @property
    def kind(self) -> str:
        """The kind of data: "rankings", "choices" or "purchases"."""
        return self.estimate.design.kind

    @property
    def model(self) -> str:
        """The way of mixing, such as "mixture" or "lda"."""
        return self.estimate.model

    @property
    def notes(self) -> tuple[str, ...]:
        """What the fit said of itself: convergence, identifiability, empty segments..."""
        return self.estimate.notes

    def segments(self) -> pl.DataFrame:
        """segment, share. Segments are numbered from 1, largest first."""
        return tables.segments(self.estimate)

    def tastes(self) -> pl.DataFrame:
        """segment, item, weight. Weights sum to 1 in a segment."""
        return tables.tastes(self.estimate)

    def selection(self) -> pl.DataFrame:
        """A row per number of segments tried: log_likelihood, parameters, bic, held_out..."""
        return self.estimate.selection.clone()

    def assign(self, data: Readable) -> pl.DataFrame:
        """person, segment, p1 ... pK, and evidence: the picks that these rest on.

        In a mixture, p is the probability of being in the segment. In pLSA and LDA it is the part
        of the person's picks that the segment accounts for.
        """
        return pl.concat(self.assign_parts(data))

    def assign_parts(self, data: Readable) -> Iterator[pl.DataFrame]:
        """`assign` in parts of bounded size, for more people than memory holds."""
        return (scoring.assignments(self.estimate, part) for part in self._parts(data))

    def assign_purchases(self, data: Readable) -> pl.DataFrame:
        """Each line, with the segment most likely to be behind it and the probability of that."""
        return pl.concat(self.assign_purchases_parts(data))

    def assign_purchases_parts(self, data: Readable) -> Iterator[pl.DataFrame]:
        """`assign_purchases` in parts of bounded size."""
        for lines in self._parts(data):
            if not isinstance(lines, Purchases):
                raise InputError(f"This model was fitted to {self.kind}, which have no purchases.")
            yield scoring.causes(self.estimate, lines)

    def predict(self, tasks: Readable, history: Readable | None = None) -> pl.DataFrame:
        """person, task, item, and the probability of being picked first from the task.

        Any answers in `tasks` are ignored. People who are not in `history` get the overall shares.
        """
        past = None if history is None else self._conformed(history)
        return predicting.predictions(self.estimate, self._tasks(tasks), past)

    def log_likelihood(self, data: Readable) -> float:
        """With no prior term. For pLSA and LDA it is taken at each person's fitted profile."""
        return sum(scoring.log_likelihood(self.estimate, part) for part in self._parts(data))

    def choice_probabilities(self, items: Sequence[Any]) -> pl.DataFrame:
        """item, probability: what a random person picks when offered just these items."""
        offer = read_rankings([[set(items)]], unranked="unseen")
        return self.predict(offer).select("item", "probability")

    def ranking_probability(
        self, ranking: Sequence[Any], unranked: Literal["worse", "unseen"] | None = None
    ) -> float:
        """The probability of one ranking, best first, with a set for a tie."""
        data = read_rankings([ranking], unranked=unranked)
        predicting.offered(self.estimate, data)
        return float(np.exp(self.log_likelihood(data)))

    def summary(self, top: int = 3) -> str:
        """What was read, and each segment's share, favourites and distinctive items."""
        return summary.as_text(self.estimate, top)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, which `tm.load` reads. It holds no person's id."""
        storage.save(self._for_saving(), path)

    def __repr__(self) -> str:
        return self.summary()

    def _for_saving(self) -> Estimate:
        return self.estimate

    def _read(self, data: Readable) -> Data:
        return read_again(self.kind, data, self.estimate.source.options)

    def _conformed(self, data: Readable) -> Data:
        return scoring.conform(self.estimate, self._read(data))

    def _parts(self, data: Readable) -> Iterator[Data]:
        return scoring.conformed_parts(self.estimate, self._read(data))

    def _tasks(self, tasks: Readable) -> Rankings | Choices:
        """Offered sets, which need no answers."""
        if isinstance(tasks, Purchases):
            raise InputError("Purchases offer no tasks. Give a table of person, task and item.")
        if isinstance(tasks, Rankings | Choices):
            return tasks
        if self.kind == Choices.kind:
            read = read_again(self.kind, tasks, self.estimate.source.options, answered=False)
            assert isinstance(read, Choices)
            return read
        coding = self.estimate.design.coding
        attributes = [] if coding is None else self.estimate.source.options.get("attributes")
        return read_choices(tasks, attributes=attributes, answered=False)
