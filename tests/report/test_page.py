import re
from dataclasses import replace
from html import unescape

import numpy as np
import polars as pl
import pytest

import tastemix as tm
from tastemix.fitted.verdict import Verdict
from tastemix.report import wording
from tastemix.report.vocabulary import SURVEY

NO_EVIDENCE = "no evidence of segments"


@pytest.fixture
def page(tmp_path):
    """A report's source."""

    def page(fit, data=None, **options):
        fit.report(tmp_path / "out.html", data, **options)
        return (tmp_path / "out.html").read_text("utf-8")

    return page


@pytest.mark.parametrize("segments", [None, 1, 3])
@pytest.mark.parametrize("kind", ["rankings", "choices", "purchases"])
def test_one_taste_gives_no_evidence_of_segments(page, kind, segments):
    data = tm.geometric(range(8), 1.4, kind=kind).simulate(200)
    assert NO_EVIDENCE in page(tm.fit(data, segments, starts=2))


@pytest.mark.parametrize(
    ("kind", "model"),
    [("choices", model) for model in ("mixture", "shared", "plsa", "lda")]
    + [("purchases", model) for model in ("mixture", "plsa", "lda")],
)
def test_real_segments_are_found_under_every_model(page, kind, model):
    truth = tm.from_tastes([2.0 ** np.arange(6), 0.5 ** np.arange(6)], kind=kind)
    text = page(tm.fit(truth.simulate(300), 2, model=model, starts=2))
    assert NO_EVIDENCE not in text
    assert "The segments hold up" in text


def test_a_survey_is_not_marked_down_for_the_noise_of_its_sample(page):
    truth = tm.geometric(range(8), 1.2)
    survey = truth.simulate(300, length=3)
    assert "Chance alone" in page(tm.fit(survey, 1, model="mixture"))
    assert "Loosely" not in page(truth, survey)
    assert "Loosely" in page(tm.geometric(range(7, -1, -1), 1.2), survey)


def test_one_segment_of_purchases_that_have_several_is_flagged(page, shop):
    assert "hides real differences" in page(tm.fit(shop.training, model="shared"))


def test_dublin_west_has_segments(page, public):
    ballots = tm.read_rankings(public / "rankings/dublin-west.soi", unranked="worse")
    assert "The blocs hold up" in page(tm.fit(ballots, 3, starts=4))
    assert "The average hides real differences" in page(tm.fit(ballots, 1))


def test_a_loaded_model_says_what_it_could_not_check(page, drinks, tmp_path):
    drinks.save(tmp_path / "m.tmx")
    loaded = tm.load(tmp_path / "m.tmx")
    assert "Unknown.</strong> This needs people" in page(loaded)
    assert "more likely than one taste does" in page(loaded)
    assert page(loaded, drinks.training) == page(drinks)
    assert "No test for segments" in page(tm.from_tastes([[1, 2], [2, 1]]))


def test_what_the_reader_dropped_is_stated(page):
    lines = pl.DataFrame({"person": [1, 1, 2], "item": ["a", "b", "a"], "quantity": [1, 1, 0]})
    assert "Dropped 1 line with a quantity of 0." in page(tm.fit(tm.read_purchases(lines), 1))


def test_weights_that_add_up_to_a_nation_are_no_evidence(page):
    data = tm.geometric(range(8), 1.3).simulate(300)
    weighted = replace(data, weight=np.random.default_rng(0).uniform(500, 1500, 300))
    assert NO_EVIDENCE in page(tm.fit(weighted, range(1, 3)))


def test_the_client_is_not_told_of_options(page, laptops):
    text = page(laptops)
    assert "Took as attributes" in text
    assert "attributes=" not in text


def test_answers_about_other_items_are_refused(page, drinks):
    with pytest.raises(tm.InputError, match="none of the model's items"):
        page(drinks, tm.read_rankings([["x", "y"], ["y", "x"]]))


def test_nobody_can_be_picked_out_unless_that_is_asked_for(page, drinks):
    people = range(600)
    columns = drinks.training.columns.with_columns(
        contact=pl.Series([f"secret{p % 20}@example.invalid" for p in people]),
        comment=pl.Series([f"secret remark {p}" for p in people]),
        town=pl.Series(["secret hamlet" if p < 3 else f"town {p % 2}" for p in people]),
        LastName=pl.Series([f"secret{p % 3}" for p in people]),
        postcode=pl.Series([10_000 + p % 50 for p in people]),
        panel=pl.Series([7_000_000 + p for p in people]),
    )
    ids = type(drinks.training.people)(pl.Series([f"secret-id-{p:03}" for p in people]))
    data = replace(drinks.training, people=ids, columns=columns)
    text = page(drinks, data)
    assert "secret" not in text
    assert set(re.findall(r'rowgroup".*?<span>(\w+) <', text)) == {"age", "region", "town"}
    assert "secret-id-599" in page(drinks, data, people=True)


def test_a_mean_of_a_few_people_is_withheld(page, drinks):
    segment = drinks.assign(drinks.training)["segment"].to_numpy()
    asked = (segment == 1) | (np.arange(600) == np.argmax(segment == 3))
    income = pl.Series(
        "income", np.where(asked, np.arange(600) % 50 * 1000.5, np.nan), nan_to_null=True
    )
    data = replace(drinks.training, columns=income.to_frame())
    assert "Too few people to show" in page(drinks, data)


def test_a_thin_sample_is_not_taken_to_rule_segments_out(page, monkeypatch):
    monkeypatch.setattr("tastemix.selection.trust.MOST_PEOPLE", 100)
    truth = tm.uniform_geometric(300, 2, 1.005)
    text = page(truth, truth.simulate(2_000, length=3), resamples=None)
    assert "too thin" in text
    assert NO_EVIDENCE not in text
    assert 'id="stability"' not in text


def test_a_vast_study_makes_a_small_page(tmp_path):
    truth = tm.uniform_geometric(20_000, 150, 1.01)
    truth.report(tmp_path / "wide.html")
    assert (tmp_path / "wide.html").stat().st_size < 1_000_000
    truth = tm.uniform_geometric(8, 3, 2)
    truth.report(tmp_path / "long.html", truth.simulate(100_000, length=2), resamples=0)
    assert (tmp_path / "long.html").stat().st_size < 500_000
    assert "a random 30,000 of the 100,000" in (tmp_path / "long.html").read_text("utf-8")


@pytest.mark.parametrize("lists", [[["a", "b"]], [["a", "b"], ["b", "a"]], [[{"a", "b"}, "c"]] * 4])
def test_tiny_data_has_a_report(page, lists, tmp_path):
    fit = tm.fit(tm.read_rankings(lists), 2)
    assert "says too little" in page(fit, resamples=2)
    fit.report(tmp_path / "out.xlsx", resamples=2)


def words(source, start="<header>", end='<section id="method"'):
    """The text of a part of the page; by default, all that is for the client."""
    return unescape(re.sub(r"<[^>]*>", " ", source[source.index(start) : source.index(end)]))


def test_the_top_names_every_segment_with_its_share(page):
    truth = tm.uniform_geometric(200, 40, 1.1)
    source = page(truth)
    top = words(source, end="</header>")
    assert all(name in top for name in truth.segment_names())
    assert top.count("2.5%") == 40
    assert source.count("<article") == 12


def test_one_spread_is_not_approved_without_a_test(page, examples):
    fit = tm.fit(tm.read_choices(examples / "maxdiff.csv"), 1, model="hierarchical")
    text = words(page(fit))
    assert "hides real differences" in text
    assert "How far people differ" in text
    assert "No test for segments" in words(page(tm.Fit(fit.estimate)))


def test_a_few_unstable_segments_and_many_get_different_verdicts():
    def tone(*overlaps):
        verdict = Verdict("given", "unstable", stability=overlaps, gain=0.1, gain_error=0.01)
        return wording.judged(verdict, SURVEY).tone

    assert tone(*[0.9] * 4, 0.3) == "fair"
    assert tone(*[0.9] * 24, *[0.3] * 40) == "poor"


@pytest.mark.parametrize("name", ["drinks", "laptops", "shop", "ward"])
def test_the_client_reads_no_statistics(page, request, name):
    text = words(page(request.getfixturevalue(name)))
    assert not re.search(r"BIC|Dirichlet|held-out|likelihood|Jaccard|posterior|logit", text)


def test_ballots_have_voters_and_candidates(page, ward):
    text = words(page(ward))
    assert not re.search(r"\b(item|option|offer|segment|people)", text)
    assert all(title in text for title in ("Where the votes go next", "Where each bloc lives"))


def test_a_survey_is_no_election_whatever_its_model(page, drinks):
    text = words(page(tm.fit(drinks.training, 1, model="ballot")))
    assert not re.search("voter|candidate|ballot", text)


def test_holdout_tasks_are_set_beside_the_model(page, laptops):
    data = laptops.training
    first = data.to_frame().filter(task=1)
    fixed = first.filter(person=first["person"][0]).drop("person").with_columns(pl.col("task") + 98)
    asked = first.select("person").unique().join(fixed, how="cross")
    frame = pl.concat([data.to_frame(), asked], how="diagonal_relaxed")
    text = words(page(tm.fit(tm.read_choices(frame, holdout=[99]), 1, model="mixture")))
    assert "On 1 question kept back" in text
    assert "Question 99" in text


def test_a_shop_has_its_worth_and_offers_no_postage(page, shop):
    assert "What each segment is worth" in words(page(shop))
    lines = pl.DataFrame({"person": [1, 1, 2, 2, 3], "item": ["jam", "Postage"] * 2 + ["tea"]})
    source = page(tm.fit(tm.read_purchases(lines), 1))
    assert "Postage" not in words(source)
    assert "leave out postage" in source


def test_maxdiff_has_one_order(page, hotels):
    source = page(hotels)
    order = hotels.scores().filter(pl.col("segment").is_null())["item"].to_list()
    for start, end in (('id="ranking"', 'id="segments"'), ('"items":', '"observed":')):
        part = source[source.index(start) : source.index(end)]
        assert sorted(order, key=part.index) == order


def test_a_conjoint_page_says_what_price_does(page, laptops):
    text = words(page(laptops))
    titles = "What matters most", "each level is worth", "would pay", "What price does to share"
    assert all(title in text for title in (*titles, "Price makes up"))


def test_the_price_can_be_named(page, tariffs, drinks):
    assert "prices span 9.00" in words(page(tariffs, price="rate"))
    with pytest.raises(tm.InputError, match="price"):
        page(tariffs, price="plan")
    with pytest.raises(tm.InputError, match="attributes"):
        page(drinks, price="rate")


def test_other_people_are_described_with_the_same_segments(page, drinks):
    second = np.flatnonzero(drinks.assign(drinks.training)["segment"] == 2)
    top = words(page(drinks, drinks.training.take(second)), end="</header>")
    assert re.search(rf"{re.escape(drinks.segment_names()[1])}\s+(9\d|100)%", top)
    assert "The segments hold up" in top


def test_a_second_wave_of_the_same_size_is_not_taken_for_the_first(page):
    truth = tm.from_tastes([[27, 9, 3, 1], [1, 3, 9, 27]])
    fit = tm.fit(truth.simulate(100, seed=1), 2, model="mixture")
    assert "these are others" not in words(page(fit, truth.simulate(100, seed=1)))
    assert "these are others" in words(page(fit, truth.simulate(100, seed=2)))


def test_a_group_may_be_one_level_of_a_covariate(page, drinks):
    data = drinks.training
    fit = tm.fit(data, 2, model="mixture", covariates=["region"], starts=2)
    region = data.columns["region"]
    text = words(page(fit, data.take(np.flatnonzero(region == region[0]))))
    assert "these are others" in text
    assert "The model beside what happened" in text


def test_a_loaded_runner_up_knows_its_own_people(page, drinks, tmp_path):
    drinks.save(tmp_path / "m.tmx")
    assert "estimated again" not in page(
        tm.load(tmp_path / "m.tmx").with_segments(2), drinks.training
    )


def test_bad_requests_are_refused(drinks, tmp_path):
    with pytest.raises(tm.InputError, match=r"\.html or \.xlsx"):
        drinks.report(tmp_path / "out.pdf")
    with pytest.raises(tm.InputError, match="resamples"):
        drinks.report(tmp_path / "out.html", resamples=-1)
    assert not list(tmp_path.iterdir())
