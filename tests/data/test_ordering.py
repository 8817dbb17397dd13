from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import tastemix as tm
from tastemix.analysis.precincts import blocs
from tastemix.data.ordering import natural_order

INCOMES = ["Under $25k", "$25-50k", "$50k to $100k", "$100k+", "Prefer not to say"]


@pytest.mark.parametrize(
    "labels",
    [
        INCOMES,
        ["<18", "18-24", "25 to 34 years", "35\N{EN DASH}64", "65+"],
        ["17 or younger", "18", "Over 18"],
        ["Aged under 18", "Aged 18-64", "Aged 65 and over"],
        ["Less than $9,999", "$10,000 - $99,999", "$100,000 or more"],
        ["£500-1k", "£1-5k", "£500k-£1m", "£1-2m", "More than £2m"],
        ["unter 500 €", "500 bis 999 €", "1.000 bis 1.999 €", "über 2.000 €"],
        ["Less than 6 months", "6-12 months", "1-2 years", "10 years or more"],
        ["-10 to -6", "-5 to 0", "1 to 5"],
        ["0.125 l", "0.5 l", "1.125 l", "1.5 l"],
        ["", "east", "Overseas", "Ward", "Ward 2", "Ward 2-3", "Ward 2-10", "Ward 10", "West"],
    ],
)
def test_labels_are_in_the_order_that_a_reader_expects(labels):
    assert natural_order(labels[::-1]) == labels


def test_every_table_lists_bands_in_order(tmp_path):
    data = tm.from_tastes([[27, 9, 3, 1], [1, 3, 9, 27]]).simulate(120, seed=0)
    income = pl.Series("income", [None, *INCOMES[::-1]]).gather(np.arange(120) % 6)
    data = replace(data, columns=income.to_frame())
    fit = tm.fit(data, 2, model="mixture")
    for table in (fit.scores(by="income"), blocs(fit.estimate, data, ["income"])):
        assert table["income"].dtype == pl.String
        assert table["income"].unique(maintain_order=True).to_list() == [*INCOMES, None]
    assert fit.profiles()["level"].unique(maintain_order=True).to_list() == INCOMES
    fit.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert sorted(INCOMES, key=page.rindex) == INCOMES
