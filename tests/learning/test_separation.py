import numpy as np
import polars as pl
import pytest

import tastemix as tm


def study(worth):
    """Simulated choices among three brands, each with this utility, at random prices."""
    rng = np.random.default_rng(0)
    person, task, item = np.indices((40, 6, 3)).reshape(3, -1)
    brand = rng.permuted(np.tile([0, 1, 2], (240, 1)), axis=1).ravel()
    price = rng.integers(1, 5, len(item)).astype(float)
    utility = (np.array(worth)[brand] - 0.6 * price + rng.gumbel(size=len(item))).reshape(-1, 3)
    chosen = (utility == utility.max(axis=1, keepdims=True)).ravel()
    columns = {"person": person, "task": task, "item": item, "chosen": chosen, "price": price}
    return pl.DataFrame(columns | {"brand": np.array(["Ash", "Bex", "Cor"])[brand]})


def null_terms(table, column):
    return set(table.filter(pl.col(column).is_null())["term"])


@pytest.mark.parametrize("model", ["mixture", "hierarchical"])
def test_a_level_that_nobody_chose_is_named_and_has_no_interval_or_price(model, tmp_path):
    tm.fit(tm.read_choices(study([0, 0.5, -99])), 1, model=model).save(tmp_path / "model.tmx")
    fit = tm.load(tmp_path / "model.tmx")
    (note,) = [note for note in fit.notes if note.code == "separation"]
    assert "'brand: Cor' is never chosen" in note
    assert null_terms(fit.coefficients(), "upper") == {"brand=Cor"}
    assert null_terms(fit.willingness_to_pay(), "willingness_to_pay") == {"brand=Cor"}


@pytest.mark.parametrize(
    ("worth", "finding"),
    [
        ([0, 0.5, -99], "'brand: Cor' is never chosen"),
        ([-99, 0.5, 0], "'brand: Ash' is never chosen"),
        ([0, 99, 0], "'brand: Bex' is chosen whenever it is on offer"),
    ],
)
def test_with_no_prior_separation_is_refused_by_name(worth, finding):
    with pytest.raises(tm.InputError, match=finding):
        tm.fit(tm.read_choices(study(worth)), 1, prior=0)


def test_a_level_in_a_column_of_its_own_is_found_too():
    table = study([0, 0.5, -99]).to_dummies("brand").drop("brand_Ash")
    assert null_terms(tm.fit(tm.read_choices(table), 1).coefficients(), "upper") == {"brand_Cor"}


def test_a_rare_choice_is_not_separation():
    fit = tm.fit(tm.read_choices(study([0, 0.5, -3])), 1, model="mixture", prior=0)
    assert not null_terms(fit.coefficients(), "upper")
