from pathlib import Path

import pytest

import tastemix as tm

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def laptops():
    return tm.fit(tm.read_choices(EXAMPLES / "laptops.csv"), 3)


@pytest.fixture(scope="session")
def hotel():
    return tm.fit(tm.read_choices(EXAMPLES / "maxdiff.csv"), 3)


@pytest.fixture(scope="session")
def personal(hotel):
    return tm.fit(hotel.training, 2, model="hierarchical")


@pytest.fixture(scope="session")
def drinks():
    return tm.fit(tm.read_rankings(EXAMPLES / "drinks.csv", unranked="worse"), 3)


@pytest.fixture
def shelf():
    return [
        {"product": "cheap", "brand": "A", "memory_gb": 8, "battery_hours": 8, "price": 700},
        {"product": "light", "brand": "C", "memory_gb": 16, "battery_hours": 18, "price": 1200},
    ]
