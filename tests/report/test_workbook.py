import re
import zipfile

import polars as pl
import pytest


def sheets(fit, path, **options):
    fit.report(path, resamples=2, **options)
    return pl.read_excel(path, sheet_id=0)


def test_the_workbook_holds_the_tables(drinks, tmp_path):
    book = sheets(drinks, tmp_path / "out.xlsx")
    assert {"Summary", "Scores", "Profiles", "Stability", "Selection"} <= book.keys()
    assert "People" not in book
    assert book["Segments"]["name"].to_list() == drinks.segment_names()
    first = dict(drinks.tastes().filter(segment=1).select("item", "weight").iter_rows())
    assert dict(book["Tastes"][:, :2].iter_rows()) == pytest.approx(first)


def test_scores_and_profiles_have_a_column_per_segment(drinks, tmp_path):
    book = sheets(drinks, tmp_path / "out.xlsx")
    second = f"2. {drinks.segment_names()[1]}"
    scores = dict(drinks.scores().filter(segment=2).select("item", "score").iter_rows())
    assert dict(book["Scores"].select("item", second).iter_rows()) == pytest.approx(scores)
    profiles = drinks.profiles().filter(segment=2)["value"].to_list()
    assert book["Profiles"][second].to_list() == pytest.approx(profiles)
    assert {f"Sheet: {name}" for name in book.keys() - {"Summary"}} < set(book["Summary"]["topic"])


def test_people_are_listed_when_asked_for(shop, tmp_path):
    book = sheets(shop, tmp_path / "out.xlsx", people=True)
    assert book["People"]["person"].to_list() == shop.training.people.values.to_list()


def test_a_conjoint_workbook_says_what_matters(laptops, tmp_path):
    book = sheets(laptops, tmp_path / "out.xlsx")
    assert "price" in book["Coefficients"]["term"]
    expected = laptops.importance()["importance"].to_list()
    assert sorted(book["Importance"][:, 1:4].to_numpy().ravel()) == pytest.approx(sorted(expected))


@pytest.mark.parametrize("name", ["drinks", "laptops", "shop", "ward"])
def test_every_table_of_the_page_has_a_sheet(request, name, tmp_path):
    fit = request.getfixturevalue(name)
    fit.report(tmp_path / "out.html")
    fit.report(tmp_path / "out.xlsx")
    blocks = re.findall(
        r'class="block[^"]*" id="(.*?)"', (tmp_path / "out.html").read_text("utf-8")
    )
    names = {
        name.lower().replace(" ", "-") for name in pl.read_excel(tmp_path / "out.xlsx", sheet_id=0)
    }
    assert len(blocks) > 5
    assert set(blocks) - names == {"map"}
    assert {"likes", "sets-apart"} < names


def test_points_are_on_the_scale_of_the_cards(laptops, tmp_path):
    book = sheets(laptops, tmp_path / "out.xlsx")
    price = (
        book["Likes"].filter(about="higher price")[:, 1:].row(0)
        @ laptops.segments()["share"].to_numpy()
    )
    assert book["Points"].filter(attribute="price")["Points"].to_list() == pytest.approx([0, price])


def test_no_label_becomes_a_formula_or_a_link(hostile, tmp_path):
    book = sheets(hostile, tmp_path / "out.xlsx", title="=1+1")
    assert set(book["Tastes"]["item"]) == set(hostile.estimate.item_names)
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        cells = b"".join(archive.read(name) for name in archive.namelist() if "worksheets" in name)
    assert not any(tag in cells for tag in (b"<f>", b"<f ", b"<hyperlink"))
