import numpy as np
import polars as pl
import pytest

import tastemix as tm
from tastemix.report.advice import offers


def test_what_everybody_has_bought_is_not_offered_first():
    fit = tm.from_tastes({"milk": 6, "jam": 3, "salt": 1}, kind="purchases")
    lines = pl.DataFrame({"person": [1, 1, 2, 3], "item": ["milk", "jam", "milk", "milk"]})
    data = tm.read_purchases(lines).over(fit.estimate.items)[0]
    table = offers(fit.estimate, data, np.ones((3, 1)))
    assert table["item"].to_list() == ["jam", "salt", "milk"]
    assert table["new_to"].to_list() == pytest.approx([2 / 3, 1, 0])
    assert offers(fit.estimate, None, None)["item"][0] == "milk"


def test_the_best_product_is_the_cheapest_tested(laptops):
    assert offers(laptops.estimate, None, None)["item"][0] == "price: 600"
