"""How long the readers take on large simulated files, beside a bare `polars.read_csv`.

python benchmarks/readers.py            # every job, best of 3
python benchmarks/readers.py log wide   # the jobs whose names contain one of these words
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from timing import table, timed

from tastemix.readers import read_purchases, read_rankings

MILLION = 1_000_000


def log(lines: int = 10 * MILLION) -> pl.DataFrame:
    """100,000 customers, 20,000 products and a year of days. One line in 200 is a return."""
    random = np.random.default_rng(0)
    products = pl.Series([f"SKU-{number:05}" for number in range(20_000)])
    return pl.DataFrame(
        {
            "customer_id": random.integers(10_000, 110_000, lines),
            "sku": products.gather(random.integers(0, len(products), lines)),
            "quantity": random.choice([1, 2, 3, -1], lines, p=[0.7, 0.2, 0.095, 0.005]),
            "date": np.datetime64("2024-01-01") + random.integers(0, 365, lines),
        }
    )


def stamped_log() -> pl.DataFrame:
    """The same log with a time to the second on each line, as text."""
    seconds = np.random.default_rng(1).integers(0, 86_400, 10 * MILLION).astype("m8[s]")
    moment = pl.col("date").cast(pl.Datetime("ms")) + pl.Series(seconds.astype("m8[ms]"))
    return log().with_columns(moment.dt.to_string("%Y-%m-%d %H:%M:%S"))


def text_log() -> pl.DataFrame:
    """The same log with 400,000 customers, whose ids are hashes."""
    random = np.random.default_rng(2)
    ids = pl.Series([f"{number:016x}" for number in random.integers(0, 2**62, 400_000)])
    return log().with_columns(customer_id=ids.gather(random.integers(0, len(ids), 10 * MILLION)))


def orders(people: int, items: int) -> np.ndarray:
    """Ten distinct items for each person."""
    random = np.random.default_rng(0)
    steps = random.permuted(np.tile(np.arange(10) * (items // 10), (people, 1)), axis=1)
    return (steps + random.integers(0, items, (people, 1))) % items


def wide_items() -> pl.DataFrame:
    names = pl.Series([f"Candidate {letter}" for letter in "ABCDEFGHIJ"])
    places = {f"choice_{n}": names.gather(c) for n, c in enumerate(orders(MILLION, 10).T, 1)}
    return pl.DataFrame(places).with_row_index("voter", 1)


def wide_ranks() -> pl.DataFrame:
    names = [f"Candidate {letter}" for letter in "ABCDEFGHIJ"]
    return pl.DataFrame(orders(MILLION, 10) + 1, names).with_row_index("voter", 1)


def long_rankings() -> pl.DataFrame:
    person, rank = np.divmod(np.arange(10 * MILLION), 10)
    return pl.DataFrame({"person": person, "item": orders(MILLION, 1000).ravel(), "rank": rank + 1})


def read_ballots(source: object) -> object:
    return read_rankings(source, unranked="worse")


def from_csv(
    frame: pl.DataFrame, read: Callable[[Path], object], folder: Path, repeats: int = 3
) -> list:
    path = folder / "data.csv"
    frame.write_csv(path)
    ours, bare = timed(lambda: read(path), repeats)[0], timed(lambda: pl.read_csv(path))[0]
    return [ours, bare, ours / bare]


def from_preflib(folder: Path) -> list:
    path = folder / "data.soi"
    lines = pl.DataFrame(orders(MILLION, 1000) + 1).select(
        pl.lit("1: ") + pl.concat_str(pl.all(), separator=",")
    )
    path.write_text("# NUMBER ALTERNATIVES: 1000\n" + "\n".join(lines.to_series()))
    return [timed(lambda: read_ballots(path))[0], "", ""]


def from_folder(folder: Path) -> list:
    """The ratio is to the same lines in one frame."""
    lines, parts = log(400_000), folder / "parts"
    parts.mkdir()
    for number, part in enumerate(lines.iter_slices(1_000)):
        part.write_csv(parts / f"{number}.csv")
    ours, one = timed(lambda: read_purchases(parts))[0], timed(lambda: read_purchases(lines))[0]
    return [ours, "", ours / one]


def shop_log() -> pl.DataFrame:
    """The same log with an order, a name and a price on each line."""
    number = pl.col("sku").str.slice(4).cast(pl.Int32)
    return log().with_columns(
        order_id=pl.col("customer_id") * 400 + pl.col("date").dt.ordinal_day(),
        description=pl.format("Product {}", number),
        price=number % 500 / 10,
    )


def from_lists(people: int) -> list:
    lists = orders(people, 1000).tolist()
    return [timed(lambda: read_ballots(lists))[0], "", ""]


JOBS: dict[str, Callable[[Path], list]] = {
    "log, 10 million lines": lambda folder: from_csv(log(), read_purchases, folder),
    "log, to the second": lambda folder: from_csv(stamped_log(), read_purchases, folder),
    "log, with text ids": lambda folder: from_csv(text_log(), read_purchases, folder),
    "log, with orders and prices, 5 million lines": lambda folder: from_csv(
        shop_log().head(5 * MILLION), read_purchases, folder
    ),
    "the same log whole, which is streamed": lambda folder: from_csv(
        shop_log(), read_purchases, folder, 1
    ),
    "log, 400 files of 1,000 lines": from_folder,
    "log, person and item only": lambda folder: from_csv(log()[:, :2], read_purchases, folder),
    "wide, 1 million ballots of names": lambda folder: from_csv(wide_items(), read_ballots, folder),
    "wide, 1 million ballots of ranks": lambda folder: from_csv(wide_ranks(), read_ballots, folder),
    "long, 1 million top-10s": lambda folder: from_csv(long_rankings(), read_ballots, folder),
    "PrefLib, 1 million top-10s": from_preflib,
    "lists, 1 million top-10s": lambda _: from_lists(MILLION),
    "lists, 100,000 top-10s": lambda _: from_lists(100_000),
}


def main(words: tuple[str, ...] = ()) -> None:
    names = [name for name in JOBS if not words or any(word in name for word in words)]
    with tempfile.TemporaryDirectory() as folder:
        rows = [[name, *JOBS[name](Path(folder))] for name in names]
    table(["job", "seconds", "polars.read_csv", "ratio"], rows)


if __name__ == "__main__":
    main(tuple(sys.argv[1:]))
