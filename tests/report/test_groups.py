from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tastemix.report.groups import safe_profiles

PERSON = np.arange(600)


def profiled(fit, values, **changes):
    data = replace(fit.training, columns=pl.DataFrame({"x": values}), **changes)
    membership = fit.assign(data).select(pl.col(r"^p\d+$")).to_numpy()
    return safe_profiles(fit.estimate, data, membership)


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        (np.where(PERSON < 1, 1, 0), False),
        (np.where(PERSON < 9, 0.0, 1.0), False),
        (np.where(PERSON < 10, 0.1, 0.3), True),
        (np.where(PERSON < 9, PERSON + 1, 0), False),
        (np.where(PERSON < 1, 99_999, PERSON % 2), False),
        (np.where(PERSON < 1, 5, PERSON % 4 + 1), True),
        (np.random.default_rng(0).lognormal(size=600), True),
    ],
)
def test_a_mean_is_shown_only_where_ten_people_carry_it(drinks, values, shown):
    assert (profiled(drinks, values) is not None) == shown


def test_people_without_weight_do_not_make_up_the_ten(drinks):
    in_first = drinks.assign(drinks.training)["p1"].to_numpy() > 0.01
    table = profiled(drinks, PERSON % 2, weight=np.where(in_first, 0.0, 1.0))
    assert set(table["segment"]) == {None, 2, 3}
