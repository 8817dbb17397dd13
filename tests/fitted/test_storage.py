import io
import json
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import naive
import tastemix as tm
from tastemix.fitted import storage


@pytest.fixture
def saved(tmp_path):
    tm.uniform_geometric(6, 2, 2).save(tmp_path / "model.tmx")
    return tmp_path / "model.tmx"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def test_no_flipped_bit_or_cut_goes_unnoticed(saved):
    whole, tastes = saved.read_bytes(), tm.load(saved).tastes()
    for position in range(0, len(whole), 7):
        flipped = bytearray(whole)
        flipped[position] ^= 1 << position % 8
        for damaged in (flipped, whole[:position]):
            saved.write_bytes(damaged)
            try:
                assert tm.load(saved).tastes().equals(tastes)
            except tm.InputError as error:
                assert "model.tmx" in str(error)  # noqa: PT017


def test_a_newer_format_is_refused_by_name(saved):
    rewrite(saved, "manifest.json", lambda text: json.dumps(json.loads(text) | {"version": 99}))
    with pytest.raises(tm.InputError, match=r"model\.tmx was saved by a newer tastemix"):
        tm.load(saved)


@pytest.mark.parametrize(
    "change",
    [
        lambda _: npy(np.array([{"a": "pickle"}])),
        lambda _: npy(np.zeros((2, 5))),
        lambda _: npy(np.full((2, 6), np.nan)),
        lambda content: content.replace(b"(2, 6), }" + b" " * 11, b"(2, 600000000000), }"),
    ],
)
def test_arrays_that_do_not_belong_are_refused(saved, change):
    rewrite(saved, "coefficients.npy", change)
    with pytest.raises(tm.InputError, match="damaged"):
        tm.load(saved)


@pytest.mark.parametrize(
    "items",
    [
        ["007", "7", "NA"],
        pl.Series([3, 1, 2**40], dtype=pl.UInt64),
        [datetime(2026, 1, day, 9) for day in (1, 2, 3)],
    ],
)
def test_ids_keep_their_type(tmp_path, items):
    fit = tm.from_tastes([1, 2, 3], items=items)
    fit.save(tmp_path / "m")
    assert tm.load(tmp_path / "m").tastes().equals(fit.tastes())
    assert tm.load(tmp_path / "m").tastes().schema["item"] == pl.Series(items).dtype


@pytest.mark.parametrize("version", range(1, storage.FORMAT + 1))
@pytest.mark.parametrize("name", ["rankings", "conjoint", "purchases"])
def test_models_of_every_format_still_give_their_answers(name, version):
    """These were fitted to simulated data by that release. Never write them again."""
    folder = Path(__file__).parent / f"format_{version}"
    fit, people = tm.load(folder / f"{name}.tmx"), folder / f"{name}.people.csv"
    results = {"assign": fit.assign(people), "recommend": fit.recommend(people, 3, repeats=True)}
    # That release's draws of personal tastes depended on the compiler, within sampling error.
    slack = 2e-3 if (fit.model, version) == ("hierarchical", 1) else 1e-4
    for kind, result in results.items():
        expected = pl.read_csv(
            folder / f"{name}.{kind}.csv",
            schema_overrides={"item": result.schema.get("item", pl.String)},
        )
        assert_frame_equal(result[expected.columns], expected, check_dtypes=False, abs_tol=slack)
    if name != "purchases":
        assert fit.coefficients()["std_error"].min() > 0


@pytest.mark.parametrize(
    "model",
    sorted(Path(__file__).parent.glob("format_*/*.tmx")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_model_of_any_format_that_has_lost_an_array_is_refused(model, tmp_path):
    for damaged in naive.without_each_array(model, tmp_path / "damaged.tmx"):
        with pytest.raises(tm.InputError, match="damaged"):
            tm.load(damaged)


def test_a_model_that_is_not_finite_is_never_written(saved):
    fit, whole = tm.load(saved), saved.read_bytes()
    fit.estimate.parameters.coefficients[0, 0] = np.nan
    with pytest.raises(tm.InputError, match="not all finite"):
        fit.save(saved)
    assert saved.read_bytes() == whole
