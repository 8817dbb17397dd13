"""The simulated example files, as code, so that an installed package has them too."""

import tempfile
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator

import tastemix as tm


def draw(folder: Path | None = None) -> Path:
    """Write every example, by default into a new temporary folder."""
    folder, rng = folder or Path(tempfile.mkdtemp()), np.random.default_rng(0)
    for example in (_drinks, _maxdiff, _laptops, _shop, _ward, _holidays):
        example(rng, folder)
    return folder


def _leaning(
    rng: Generator, segment: Any, levels: Sequence[str], odds: Sequence[Sequence[float]]
) -> list[str]:
    """A column about people whose odds of each level depend on their segment."""
    return [levels[rng.choice(len(levels), p=odds[k - 1])] for k in segment]


def _drinks(rng: Generator, folder: Path) -> None:
    names = ["Espresso", "Latte", "Cold brew", "Green tea", "Chai", "Cola", "Lemonade", "Smoothie"]
    tastes = [[30, 28, 22, 4, 7, 4, 2, 3], [3, 9, 2, 36, 30, 1, 7, 12], [1, 4, 6, 2, 3, 36, 28, 20]]
    data = tm.from_tastes(tastes, [0.45, 0.32, 0.23], items=names).simulate(600, length=3)
    assert data.columns is not None
    segment = data.columns["segment"]
    ages = [[0.2, 0.5, 0.3], [0.15, 0.3, 0.55], [0.65, 0.25, 0.1]]
    places = data.to_frame().with_columns(rank=pl.format("choice_{}", "rank"))
    places.pivot("rank", index="person", values="item").with_columns(
        age=pl.Series(_leaning(rng, segment, ["18-29", "30-49", "50+"], ages)),
        region=pl.Series(rng.choice(["North", "South", "West"], 600)),
    ).write_csv(folder / "drinks.csv")


def _maxdiff(rng: Generator, folder: Path) -> None:
    features = {
        "Fast wifi": [24, 5, 8],
        "Desk": [12, 1, 1],
        "Late checkout": [8, 6, 9],
        "Near the station": [22, 4, 10],
        "Pool": [2, 24, 4],
        "Family rooms": [1, 26, 1],
        "Free breakfast": [12, 18, 22],
        "Free parking": [5, 12, 7],
        "Gym": [9, 2, 2],
        "Low price": [4, 9, 40],
    }
    tastes = np.array(list(features.values())).T
    model = tm.from_tastes(tastes, [0.42, 0.33, 0.25], items=list(features), kind="choices")
    data = model.simulate(300, offered=4, tasks=8, worst=True)
    assert data.columns is not None
    trips = [[0.8, 0.05, 0.15], [0.1, 0.8, 0.1], [0.2, 0.15, 0.65]]
    trip = _leaning(rng, data.columns["segment"], ["business", "family", "solo"], trips)
    people = pl.DataFrame({"person": data.people.values, "trip": trip})
    table = data.to_frame().drop("weight").cast({pl.Boolean: pl.Int8})
    table.join(people, on="person", maintain_order="left").write_csv(folder / "maxdiff.csv")


def _laptops(rng: Generator, folder: Path) -> None:
    people, tasks = 300, 10
    segment = rng.choice(3, people, p=[0.45, 0.33, 0.22])
    person = np.repeat(np.arange(people), tasks * 4)
    alt = np.tile([1, 2, 3, 4], people * tasks)
    brand, memory, battery, price = (
        rng.choice(levels, len(alt))
        for levels in ([0, 1, 2], [8, 16, 32], [8, 12, 18], [600, 800, 1000, 1300])
    )
    # Per segment: brand B, brand C, a gigabyte, an hour, a unit of money, and buying nothing.
    worth = np.array(
        [
            [0.1, -0.1, 0.02, 0.05, -0.006, -4.6],
            [0.3, 0.2, 0.12, 0.04, -0.002, 0.3],
            [-0.3, 1.8, 0.02, 0.25, -0.0015, 2.2],
        ]
    )[segment[person]]
    terms = np.column_stack([brand == 1, brand == 2, memory, battery, price])
    utility = np.where(alt == 4, worth[:, 5], (terms * worth[:, :5]).sum(axis=1))
    noisy = (utility + rng.gumbel(size=len(alt))).reshape(-1, 4)
    uses = [[0.6, 0.3, 0.1], [0.2, 0.65, 0.15], [0.1, 0.25, 0.65]]
    attributes = ["brand", "memory_gb", "battery_hours", "price"]
    pl.DataFrame(
        {
            "person": person + 1,
            "task": np.tile(np.repeat(np.arange(1, tasks + 1), 4), people),
            "alt": np.array(["1", "2", "3", "none"])[alt - 1],
            "chosen": (noisy == noisy.max(axis=1, keepdims=True)).ravel().astype(int),
            **dict(
                zip(attributes, [np.array(list("ABC"))[brand], memory, battery, price], strict=True)
            ),
            "age": rng.normal(np.array([29, 38, 47])[segment], 8).clip(18, 80).astype(int)[person],
            "use": np.array(_leaning(rng, segment + 1, ["study", "work", "travel"], uses))[person],
        }
    ).with_columns(pl.when(pl.col("alt") != "none").then(pl.col(attributes))).write_csv(
        folder / "laptops.csv"
    )


def _shop(rng: Generator, folder: Path) -> None:
    aisles = {
        "Baking": "Flour,Sugar,Butter,Eggs,Yeast,Vanilla,Cocoa,Raisins,Icing",
        "Baby": "Nappies,Wipes,Formula,Fruit puree,Rusks,Baby shampoo,Bibs,Teether,Porridge",
        "Snacks": "Crisps,Cola,Beer,Frozen pizza,Ice cream,Peanuts,Salsa,Popcorn,Chocolate",
        "Fresh": "Spinach,Salmon,Avocado,Lemons,Yoghurt,Blueberries,Tofu,Tomatoes,Basil",
    }
    rows = [(name, aisle) for aisle, names in aisles.items() for name in names.split(",")]
    products = pl.DataFrame(rows, schema=["name", "category"], orient="row")
    products = products.insert_column(0, pl.Series("sku", [f"P{101 + i}" for i in range(36)]))
    products.write_csv(folder / "products.csv")
    tastes = np.kron(np.eye(4), 0.75 ** np.arange(9)) + 0.01
    model = tm.from_tastes(
        tastes,
        items=products["sku"].to_list(),
        kind="purchases",
        model="lda",
        alpha=[0.4, 0.15, 0.3, 0.35],
    )
    lines = model.simulate(400, length=24).to_frame()
    days = rng.integers(0, 26, len(lines)) * 7 + lines["person"].to_numpy() % 7
    lines.select(
        date=pl.Series([date(2026, 1, 5) + timedelta(int(day)) for day in days]),
        customer=pl.format("C{}", pl.col("person") + 1000),
        sku="item",
        quantity=pl.Series(rng.choice([1, 2, 3], len(lines), p=[0.8, 0.15, 0.05])),
    ).sort("date", "customer", "sku").write_csv(folder / "orders.csv")


def _ward(rng: Generator, folder: Path) -> None:
    """Voters of three camps, who favour their first choice's party and tire once it is used up."""
    names = ["Labour A", "Labour B", "Green", "Liberal", "Conservative", "Independent"]
    party = np.array([0, 0, 1, 2, 3, 4])
    camps = np.log([[36, 24, 14, 9, 2, 15], [8, 6, 50, 24, 2, 10], [2, 2, 3, 22, 46, 25]])
    precinct = np.sort(rng.integers(0, 12, 3_000))
    odds, rows = rng.dirichlet([4, 2.5, 3.5], 12), []
    for where in precinct:
        camp = rng.choice(3, p=odds[where])
        first = (1.5 * camps[camp] + rng.gumbel(size=6)).argmax()
        later = camps[camp] + 1.5 * (party == party[first]) + rng.gumbel(size=6)
        order = [first, *(item for item in np.argsort(-later) if item != first)]
        loyal = (party == party[first]).sum() if rng.random() < 0.9 else 1
        length = min(loyal - 1 + rng.geometric([0.4, 0.2, 0.35][camp]), 5)
        rows.append(
            [f"P{where + 1:02}", *(names[item] for item in order[:length]), *[None] * (5 - length)]
        )
    columns = ["precinct", *(f"choice_{place}" for place in range(1, 6))]
    pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row").write_csv(
        folder / "ward.csv"
    )


def _holidays(rng: Generator, folder: Path) -> None:
    """A conjoint study as a survey tool exports it: a row of answers each, and a design."""
    attributes: dict[str, list[Any]] = {
        "place": ["Beach", "City", "Mountains"],
        "stay": ["Campsite", "Apartment", "Hotel"],
        "meals": ["None included", "Breakfast", "Full board"],
        "price": [500, 700, 900, 1200],
    }
    worth = np.array(  # of each level, in each segment
        [
            [1.8, -0.8, -1.0, -1.0, 0.4, 0.6, -0.9, -0.1, 1.0, 0.9, 0.4, -0.2, -1.1],
            [-0.6, 1.6, -1.0, -2.0, 0.5, 1.5, 0.1, 0.5, -0.6, 0.4, 0.2, -0.1, -0.5],
            [-0.3, -1.2, 1.5, 0.6, 0.2, -0.8, 0.2, 0.0, -0.2, 2.0, 0.8, -0.7, -2.1],
        ]
    )
    people, versions, tasks, concepts = 300, 10, 10, 3
    design = tm.design_conjoint(attributes, concepts=concepts, tasks=tasks, versions=versions)
    design.to_frame().write_csv(folder / "holidays-design.csv")
    design.labels().write_csv(folder / "holidays-levels.csv")
    codes = design.to_frame()[:, 3:].to_numpy().reshape(versions, tasks, concepts, -1)
    segment, version = rng.choice(3, people, p=[0.42, 0.33, 0.25]), np.arange(people) % versions
    level = codes[version] - 1 + np.cumsum([0, *map(len, attributes.values())])[:-1]
    utility = worth[segment[:, None, None, None], level].sum(axis=-1)
    picks = (utility + rng.gumbel(size=utility.shape)).argmax(axis=-1) + 1
    parties = [[0.65, 0.25, 0.1], [0.1, 0.65, 0.25], [0.2, 0.25, 0.55]]
    pl.DataFrame(
        {
            "respondent": np.arange(people) + 1,
            "version": version + 1,
            **{f"CBC_Random{task + 1}": picks[:, task] for task in range(tasks)},
            "party": _leaning(rng, segment + 1, ["family", "couple", "friends"], parties),
        }
    ).write_csv(folder / "holidays.csv")
