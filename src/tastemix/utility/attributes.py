"""Utility by attributes, as in the conditional logit (McFadden 1974)."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Bools, Floats, Ints, group_sums
from tastemix.data import Data, Labels, Tasks
from tastemix.errors import InputError, listed, notify
from tastemix.messages import Notice, Option
from tastemix.utility.base import Alternatives, Utility
from tastemix.utility.coding import Coding
from tastemix.utility.constraints import Constraints, gaps_of
from tastemix.utility.entries import amounts_shown, described, item_means, refuse_open
from tastemix.utility.grouping import Attribute, ProductColumns
from tastemix.utility.interactions import Interactions, with_people

# As a word, so that "coffee" and "welfare" are not prices.
_PRICE = re.compile(r"((?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:(price|cost|fare|fee)s?)(?![a-z])")
_CURRENCY = re.compile(r"[$€£¥₹]")
_TASKS_AT_ONCE = 2_000


@dataclass(frozen=True, eq=False, kw_only=True)
class AttributeUtility(Utility):
    """u = x . b, where x codes an alternative's attributes, its item, and being "none".

    The terms of `coding` come first, and those of the `interactions` follow.
    """

    coding: Coding
    item_terms: Floats  # (items, terms): the mean x of each item in the study
    groups: list[int]  # for each main column of a product, the position of its attribute's first
    constants: bool = False  # whether each item has a term of its own beside the attributes
    units: dict[str, str] = field(default_factory=dict)  # how a number is shown: "${} a day"
    amounts: dict[str, list[float]] = field(default_factory=dict)  # of levels that are numbers
    unbounded: list[str] = field(default_factory=list)  # terms, such as a level that nobody chose
    interactions: Interactions = field(default_factory=Interactions)
    constraints: Constraints = field(default_factory=dict)

    by_item = False

    @classmethod
    def of(cls, data: Tasks, *, none_term: bool = True) -> Self:
        """Without a `none_term`, the attributes alone set "none" apart."""
        return data.excerpted(partial(cls._of, none_term=none_term))

    @classmethod
    def _of(cls, data: Tasks, none_term: bool) -> Self:
        frame = described(data) if none_term else described(data).drop("none")
        coding = Coding.of(frame, data.base)
        declared = cls(
            coding=coding,
            item_terms=item_means(coding, coding.numbers(frame), data),
            groups=[],
            constants=data.constants or data.attributes is None,
            none=data.none,
            anchor=data.anchor,
            units=data.units,
            amounts={
                name: amounts_shown(amounts, frame[name], coding.levels[name] or [])
                for name, amounts in data.amounts.items()
            },
        )
        products = frame.filter(data.item != data.none)
        declared = replace(declared, groups=declared._product_columns.groups(products))
        return declared._interacting(data) if data.interactions else declared

    @classmethod
    def from_stored(cls, values: dict[str, Any], arrays: dict[str, Floats]) -> Self:
        """The inverse of `to_stored`."""
        values = values | {"coding": Coding(**values["coding"]), "item_terms": arrays["item_terms"]}
        if "interactions" in values:
            values["interactions"] = Interactions.from_stored(values["interactions"])
        utility = cls(**values)
        fits = len(utility.groups) == len(utility._product_columns.names)
        if not fits or utility.of_none().shape != utility.gaps.shape[1:]:
            raise ValueError("its attributes do not fit its terms")
        return utility

    @cached_property
    def terms(self) -> list[str]:
        """The name of each coefficient, such as "price", "brand=Sony" or "price:brand=Sony"."""
        return self.interactions.terms(self.coding)

    @property
    def size(self) -> int:
        return len(self.terms)

    @property
    def unbounded_terms(self) -> Bools:
        return np.isin(self.terms, self.unbounded)

    @cached_property
    def gaps(self) -> Floats:
        return gaps_of(self, self.constraints)

    @cached_property
    def every_column(self) -> Coding:
        """`coding`, and the columns that enter through interactions alone."""
        return self.coding.joined(self.interactions.sides)

    @property
    def product_columns(self) -> list[str]:
        """The columns that describe a product, as "none" and people's columns do not."""
        return self._product_columns.names + ["item"] * ("item" in self.interactions.sides.levels)

    @cached_property
    def main_attributes(self) -> list[Attribute]:
        """The attributes with their main terms alone, in the order of their first columns."""
        implied_none = self.none is not None and "none" not in self.terms
        every = self._product_columns.attributes(self.groups, implied_none)
        return [one._replace(amounts=self.amounts.get(one.name)) for one in every]

    @cached_property
    def attributes(self) -> list[Attribute]:
        """The attributes. Where one interacts, its levels stand at the mean of the other side."""
        every = list(self.main_attributes)
        if levels := self.interactions.sides.levels.get("item"):
            every.append(Attribute("item", ["item"], np.zeros(0, int), np.zeros(0), levels))
        return list(map(self._averaged, every, self.level_blocks))

    def level_utilities(self, tastes: Floats, people: Data | None = None) -> list[Floats]:
        """For each of `attributes`, (tastes, levels).

        With `people`, each has a row of `tastes`, and their own columns enter the interactions.
        """
        if people is None or people.columns is None or not self.interactions.people:
            return [one.utilities(tastes) for one in self.attributes]
        answered = pl.Series(np.diff(people.person_bounds) > 0)
        every = self._blocks(
            self._of_people(people.columns.select(pl.when(answered).then(pl.all())))
        )
        own = {name: every[name] for name in self.interactions.people}

        def at(blocks: Mapping[str, Floats], level: int) -> Floats:
            given = {c: np.tile(block[level], (len(tastes), 1)) for c, block in blocks.items()}
            return np.einsum("pt,pt->p", self.from_blocks(own | given), tastes)

        return [
            np.column_stack([at(blocks, level) for level in range(len(one.values))])
            for one, blocks in zip(self.attributes, self.level_blocks, strict=True)
        ]

    @property
    def level_blocks(self) -> list[dict[str, Floats]]:
        """`blocks_of` each of `attributes`."""
        every = [self.blocks_of(one) for one in self.main_attributes]
        if "item" in self.interactions.sides.levels:
            every.append({"item": self.every_column.contrasts("item")})
        return every

    @property
    def term_attributes(self) -> list[tuple[str, ...]]:
        """The attribute of each term, or the two sides of its interaction."""
        whole = {column: one.name for one in self.main_attributes for column in one.columns}
        own = [(name,) for name in self.coding.levels for _ in self.coding.terms_of(name)]
        crossed = [(one.first, one.second) for one in self.interactions.pairs for _ in one.cells]
        return [tuple(whole.get(name, name) for name in names) for names in [*own, *crossed]]

    @property
    def likely_price(self) -> Attribute | None:
        """The one attribute in numbers whose name, or else whose unit, says that it is a price."""
        numeric = [one for one in self.attributes if one.tested and len(one.columns) == 1]
        likely = [one for one in numeric if _PRICE.search(one.name)] or [
            one for one in numeric if _CURRENCY.search(self.units.get(one.name, ""))
        ]
        return likely[0] if len(likely) == 1 else None

    def price(self, name: str | None = None) -> Attribute:
        """The attribute that was named as the price, or else the likely one. It is `tested`."""
        numeric = {one.name: one for one in self.attributes if one.tested}
        if found := self.likely_price if name is None else numeric.get(name):
            return found
        wrong = "" if name is None else f"{name!r} is not the name of a numeric attribute. "
        raise InputError(
            f"{wrong}Name the attribute that is the price with ",
            Option("price"),
            ". It must be numeric, and the model's numeric attributes are: "
            f"{listed(numeric, 12) or 'none'}.",
        )

    def of_products(self, products: pl.DataFrame) -> Floats:
        """(products, terms), from a column for each of `product_columns`.

        Where levels are amounts, a number between two is interpolated, and one beyond them
        continues the last step. People's columns are used if given, and else their means.
        """
        if self.none is not None:
            products = products.with_columns(none=0.0)
        return self.from_columns(self._numbers(products))

    def of_none(self, people: pl.DataFrame | None = None) -> Floats:
        """(terms,): "none of these" for the mean person, or (rows, terms) for these `people`."""
        rows = self.from_columns(
            self._of_people(pl.DataFrame(height=1) if people is None else people)
        )
        return np.ravel(rows) if people is None else rows

    def of_items_for(self, item: Ints, labels: pl.Series, people: pl.DataFrame) -> Floats:
        """(people, items, terms): `of_items`, as each of these people sees them."""
        sides, every = self.interactions.sides, self._blocks(self._of_people(people))
        named = {}
        if "item" in sides.levels:
            same = labels.cast(pl.String).to_numpy()[:, None] == sides.contrasted("item")
            named["item"] = same.astype(float)
        own = {name: every[name] for name in self.interactions.people}
        return self.interactions.for_people(self.coding, self.item_terms[item], named, own)

    def among(self, data: Data) -> Self:
        if data.columns is None:
            return self
        old, held = self.interactions, data.columns
        known = [name for name in old.people if name in held and held[name].count()]
        means = {name: self.every_column.mean(held[name], data.weight) for name in known}
        return replace(self, interactions=replace(old, means=old.means | means))

    def blocks_of(self, attribute: Attribute) -> dict[str, Floats]:
        """The terms of each column of one of `main_attributes`, a row for each of its levels."""
        widths = [len(self.coding.terms_of(name)) for name in attribute.columns]
        blocks = np.split(attribute.values, np.cumsum(widths)[:-1], axis=1)
        return dict(zip(attribute.columns, blocks, strict=True))

    def from_blocks(self, given: Mapping[str, Floats]) -> Floats:
        """(rows, terms), where the columns that are not given stand at their means."""
        rows, blocks = len(next(iter(given.values()))), dict(given)
        for name in self.every_column.levels.keys() - given.keys():
            zeros = [0.0] * len(self.every_column.terms_of(name))
            blocks[name] = np.tile(self.interactions.means.get(name, zeros), (rows, 1))
        return self.interactions.matrix(self.coding, blocks)

    def term_names(self, items: Labels) -> pl.Series:
        return pl.Series(self.terms)

    def with_attributes(self) -> Self:
        return self

    def conform(self, data: Data, items: Labels) -> tuple[Data, int]:
        """Products need not be the model's items, so none is dropped."""
        assert isinstance(data, Tasks)
        refuse_open(data, self.interactions.people)
        none = None if self.none is None else int(data.items.find([items.values[self.none]])[0])
        held = [] if data.columns is None else data.columns.columns
        if lacking := [name for name in self.interactions.people if name not in held]:
            fact = f"The data has no {listed(lacking)} for its people, so the mean stands in."
            notify(Notice("interaction-missing", fact, columns=len(lacking)))
        attributes = pl.DataFrame() if data.attributes is None else data.attributes
        pairs = tuple((pair.first, pair.second) for pair in self.interactions.pairs)
        data = replace(data, attributes=attributes, interactions=pairs)
        return replace(data, constants=self.constants, none=none), 0

    def columns(self, data: Tasks) -> list[NDArray[Any]]:
        frame = described(data, "item" in self.every_column.levels)
        for name, amounts in data.amounts.items():  # a level that is new may lie between two
            if name in self.amounts and name in frame:
                frame = frame.with_columns(self._as_tested(frame[name], amounts))
        return self._numbers(with_people(frame, data, self.interactions.people))

    def from_columns(self, columns: list[NDArray[Any]]) -> Alternatives:
        return self.interactions.matrix(self.coding, self._blocks(columns))

    def of_items(self, item: Ints) -> Alternatives:
        return self.item_terms[item]

    def values(self, tastes: Floats, alternatives: Alternatives) -> Floats:
        return tastes @ alternatives.T

    def paired_values(self, tastes: Floats, whose: Ints, alternatives: Alternatives) -> Floats:
        return np.einsum("et,et->e", alternatives, tastes[whose])

    def item_values(self, tastes: Floats) -> Floats:
        return tastes @ self.item_terms.T

    @property
    def _product_columns(self) -> ProductColumns:
        real = np.arange(len(self.item_terms)) != self.none
        names = [name for name in self.coding.levels if self.none is None or name != "none"]
        return ProductColumns(self.coding, names, self.item_terms[real])

    def _numbers(self, frame: pl.DataFrame) -> list[NDArray[Any]]:
        """`Coding.numbers`, with NaN for what is not known of a person."""
        people = self.interactions.people
        frame = frame.with_columns(pl.lit(None).alias(name) for name in people if name not in frame)
        numbers = self.every_column.numbers(frame, self.amounts)
        return [
            np.where(frame[name].is_null().to_numpy(), np.nan, column) if name in people else column
            for name, column in zip(self.every_column.levels, numbers, strict=True)
        ]

    def _of_people(self, people: pl.DataFrame) -> list[NDArray[Any]]:
        """`_numbers` for "none of these", as each of these people sees it."""
        known = [people[name] for name in self.interactions.people if name in people]
        rows = pl.DataFrame({"none": np.ones(len(people))}).with_columns(known)
        return self._numbers(rows.with_columns(pl.lit(None).alias(c) for c in self.product_columns))

    def _blocks(self, columns: list[NDArray[Any]]) -> dict[str, Floats]:
        """What is not known of a person stands at the mean."""
        blocks, means = self.every_column.blocks(columns), self.interactions.means
        for name in self.interactions.people:
            blocks[name] = np.where(np.isnan(blocks[name]), means[name], blocks[name])
        return blocks

    def _as_tested(self, column: pl.Series, amounts: list[float]) -> pl.Series:
        """The column as it is if the model has all of its levels, and else as their amounts."""
        assert isinstance(column.dtype, pl.Enum)
        if set(column.dtype.categories) <= set(self.coding.levels[column.name] or ()):
            return column
        return pl.Series(column.name, amounts).gather(column.to_physical())

    def _averaged(self, attribute: Attribute, blocks: Mapping[str, Floats]) -> Attribute:
        if not self.interactions.means.keys() & blocks.keys():
            return attribute
        rows = self.from_blocks(blocks)
        terms = np.union1d(attribute.terms, np.flatnonzero(np.ptp(rows, axis=0)))
        return attribute._replace(terms=terms, values=rows[:, terms])

    def _interacting(self, data: Tasks) -> Self:
        """With the data's interactions, but for the cells on which it has nothing to say."""
        named = any("item" in pair for pair in data.interactions)
        every = Interactions.of(data, described(data, named), self.coding)
        refuse_open(data, every.people)
        squares = np.zeros((len(every.terms(self.coding)),) * 2)
        for bounds, _, rows in replace(self, interactions=every)._in_turn(data):
            sizes = np.diff(bounds)
            rows -= np.repeat(rows[bounds[:-1]], sizes, axis=0)  # a constant is then exactly 0
            rows -= np.repeat(group_sums(bounds, rows) / sizes[:, None], sizes, axis=0)
            squares += rows.T @ rows
        utility = replace(self, interactions=every.identified(self.coding, squares))
        sums = np.zeros((len(data.items), utility.size))
        for _, item, rows in utility._in_turn(data):
            np.add.at(sums, item, rows)
        shown = np.maximum(np.bincount(data.item, minlength=len(data.items)), 1)
        return replace(utility, item_terms=sums / shown[:, None])

    def _in_turn(self, data: Tasks) -> Iterator[tuple[Ints, Ints, Floats]]:
        """The bounds, items and terms of some tasks at a time."""
        columns = self.columns(data)
        for first in range(0, len(data.tasks), _TASKS_AT_ONCE):
            bounds = data.entry_bounds[first : first + _TASKS_AT_ONCE + 1]
            run = slice(bounds[0], bounds[-1])
            yield bounds - bounds[0], data.item[run], self.from_columns([c[run] for c in columns])
