import polars as pl
import pytest

import tastemix as tm


@pytest.fixture
def offers(tmp_path):
    def offers(fit, data=None):
        fit.report(tmp_path / "out.xlsx", data)
        return pl.read_excel(tmp_path / "out.xlsx", sheet_name="Recommendations")

    return offers


def test_an_offer_is_new_to_some_and_suits_most(offers):
    fit = tm.from_tastes({"milk": 6, "jam": 3, "nappies": 3}, kind="purchases")
    lines = {
        "person": [1, 1, 1, 2, 2, 3],
        "item": ["milk", "jam", "nappies", "milk", "jam", "milk"],
    }
    table = offers(fit, pl.DataFrame(lines))
    assert table["item"].to_list() == ["jam", "milk"]
    assert table["new_to"].to_list() == pytest.approx([1 / 3, 0])
    assert offers(fit)["item"][0] == "milk"


def test_no_price_is_advised(offers, laptops):
    assert {text.split(":")[0] for text in offers(laptops)["item"]} == {
        "brand",
        "memory_gb",
        "battery_hours",
    }


def test_nothing_that_the_study_ruled_out_is_advised(offers, tariffs):
    best = set(offers(tariffs)["item"])
    assert best in ({"rate: 0", "plan: timed"}, {"rate: 7", "plan: flat"})
