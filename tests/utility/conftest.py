import numpy as np
import polars as pl
import pytest

import tastemix as tm

ROOMS = ["inside", "sea view", "balcony"]


@pytest.fixture(scope="session")
def study():
    """Simulate choices among three cabins, by a function from the table of offers to utilities."""

    def simulate(utility, people=300, tasks=8, seed=0, **options):
        rng = np.random.default_rng(seed)
        person, task, item = np.indices((people, tasks, 3)).reshape(3, -1)
        offers = pl.DataFrame(
            {
                "person": person,
                "task": task,
                "item": np.array(["x", "y", "z"])[item],
                "room": rng.choice(ROOMS, len(item)),
                "price": rng.choice([1.0, 2.0, 4.0], len(item)),
                "age": rng.uniform(2, 7, people)[person],
            }
        )
        columns = {column.name: column.to_numpy() for column in offers}
        value = (utility(**columns) + rng.gumbel(size=len(item))).reshape(-1, 3)
        offers = offers.with_columns(chosen=(value == value.max(axis=1, keepdims=True)).ravel())
        return tm.read_choices(offers, attributes=["room", "price"], **options)

    return simulate
