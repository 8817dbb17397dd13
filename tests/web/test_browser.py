"""Whole jobs, as an analyst does them."""

import shutil

import polars as pl
import pytest
from playwright.sync_api import expect
from polars.testing import assert_frame_equal

import tastemix as tm

PATIENCE = 60_000  # a worker may have its kernels to compile
MARKUP = "<img src=x onerror=alert(1)> $HOME `id` 'tea'"


@pytest.fixture
def page(browser, app, tmp_path, monkeypatch):
    """The first page. The test fails if a page complains, or asks anybody else for anything."""
    monkeypatch.chdir(tmp_path)
    context, trouble = browser.new_context(), []
    context.set_default_timeout(PATIENCE)
    context.on("console", lambda message: trouble.append(message.text))
    context.on("weberror", lambda error: trouble.append(error.error))
    context.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    own = (app.address, "data:", "blob:")
    context.on("request", lambda sent: sent.url.startswith(own) or trouble.append(sent.url))
    page = context.new_page()
    page.goto(app.address)
    yield page
    context.close()
    assert not trouble


def see(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text, timeout=PATIENCE)


def step(page, name):
    page.click(f".steps a:has-text('{name}')")
    page.wait_for_selector(f".step-{name.lower()}:not(:has(#progress))")


def fit(page, **counts):
    page.click("text=This is right")
    for name, count in counts.items():
        page.fill(f"[name={name}]", str(count))
    page.click("text=Find the segments")


def download(page, title):
    with page.expect_download() as arriving:
        page.click(f"[data-prepare]:has-text('{title}')")
    arriving.value.save_as(name := f"downloaded-{arriving.value.suggested_filename}")
    return name


def column(page, number):
    cells = page.locator(f"#table td:nth-child({number})")
    cells.first.wait_for()
    return cells.evaluate_all("cells => cells.map(cell => cell.firstChild.textContent)")


def test_rankings_from_the_question_to_new_people(page, examples):
    answers = pl.read_csv(examples / "drinks.csv").rename({"region": MARKUP})
    answers = answers.with_columns(pl.selectors.string().replace("Chai", MARKUP))
    answers[:400].write_csv("wave.csv")
    answers[400:].write_csv("later.csv")
    page.set_input_files("[data-drop]", "wave.csv")
    page.click("#question button:has-text('worse')")
    see(page, "#summary", "400 rankings of 8 items")
    see(page, ".quotes", f"Person 2 ranks {MARKUP} > Latte")
    other = page.context.new_page()
    other.goto(page.url)
    other.click("summary")
    other.select_option("#option-overvote", label="skip")
    other.click("text=Read it again")
    see(other, ".chosen", "skip")
    page.get_by_label(f"Role of {MARKUP}").select_option("unused")
    page.click("text=Read it again")
    see(page, ".chosen", f"{MARKUP} = unused")
    see(page, ".chosen", "skip")  # the other tab's choice stands

    fit(page, to=4)
    see(page, "[aria-pressed=true]", "3 segments")
    page.fill("[name=name-1]", "Of three")
    page.click(".solutions [value='2']")
    see(page, "[aria-pressed=true]", "2 segments")
    page.fill("[name=name-1]", MARKUP)
    page.fill("[name=name-2]", MARKUP)
    page.click("text=See the results")
    see(page, "#problem", "Two segments would be called")
    with page.expect_response("**/names"):
        page.fill("[name=name-2]", "The rest")
    page.reload()
    expect(page.locator("[name=name-2]")).to_have_value("The rest")
    other.goto(page.url)
    other.click(".solutions [value='3']")
    expect(other.locator("[name=name-1]")).to_have_value("Of three", timeout=PATIENCE)
    other.click(".solutions [value='2']")
    see(other, "[aria-pressed=true]", "2 segments")

    step(page, "Results")
    see(page.frame_locator("iframe"), "body", MARKUP)
    assert page.locator("optgroup").count() == 1  # the unused column is no subgroup
    page.select_option("[name=group]", index=1)
    young = answers[:400].filter(age="18-29").height
    see(page.frame_locator("iframe"), "header", f"of {young} people")
    page.go_back()
    see(page.frame_locator("iframe"), "header", "of 400 people")

    step(page, "Download")
    model = tm.load(saved := download(page, "The model"))
    assert model.segment_names() == [MARKUP, "The rest"]
    page.set_input_files("[data-drop]", "later.csv")
    see(page, "#summary", "200 rankings")
    page.click("text=Place these people")
    assert column(page, 1)[:2] == ["401", "402"]
    placed = pl.read_excel(download(page, "for Excel"))
    assert_frame_equal(placed, model.assign("later.csv"), check_dtypes=False)

    page.click(".brand")
    page.set_input_files("[data-drop]", saved)
    see(page, "#problem", "Add the people's answers")
    page.set_input_files("#problem [type=file]", "later.csv")
    see(page, "#summary", "200 rankings")


def test_conjoint_with_a_design_and_the_code_that_repeats_it(page, examples, command):
    for name in ("holidays.csv", "holidays-design.csv", "holidays-levels.csv"):
        shutil.copy(examples / name, name)
    page.set_input_files("[data-drop]", "holidays.csv")
    see(page, "#problem", "not what each task showed")
    page.set_input_files("#problem [type=file]", "holidays-design.csv")
    page.wait_for_selector("#summary, #question")
    page.set_input_files("[data-drop]", "holidays-levels.csv")
    see(page, ".quotes", "place Mountains")

    fit(page, exactly="")
    see(page, "#problem", "not 0")
    page.fill("[name=exactly]", "2")
    page.click("summary")
    page.select_option("#model", "mixture")
    page.click("text=Find the segments")
    page.fill("[name=name-2]", MARKUP)
    step(page, "Results")
    simulator = page.frame_locator("iframe").locator("#simulator")
    simulator.get_by_text("Add a product").click()
    menus = simulator.locator("select").count()
    page.reload()
    expect(simulator.locator("select")).to_have_count(menus, timeout=PATIENCE)

    step(page, "Tables")
    page.select_option("[name=by]", "party")
    see(page, "#table thead", "couple")
    shown = column(page, 2)

    step(page, "Download")
    people = pl.read_csv(download(page, "People and"))
    names = {}
    exec(page.inner_text("#python"), names)
    assert_frame_equal(pl.read_csv("holidays-people.csv"), people)
    couples = (
        names["fit"].importance(by="party").filter(pl.col("segment").is_null(), party="couple")
    )
    assert list(map(float, shown)) == pytest.approx(couples["importance"].to_list(), abs=0.051)
    for line in page.inner_text("#commands").splitlines():
        command(line.removeprefix("tastemix "))
    assert_frame_equal(pl.read_csv("holidays-people.csv"), people)
    assert tm.load("holidays-model.tmx").segment_names()[1] == MARKUP


def test_a_shop_looks_up_a_customer_and_a_product(page, examples):
    page.click("[value=shop]")
    see(page, "#summary", "9,600 purchases of 36 items")
    fit(page, exactly=4)
    page.wait_for_selector("#names")
    step(page, "Download")
    model, log = tm.load(download(page, "The model")), examples / "orders.csv"
    assert len(pl.read_excel(download(page, "The workbook"), sheet_id=0)) > 1

    step(page, "Tables")
    page.fill("[name=subject]", "Nobody")
    page.click("text=Look up")
    see(page, "#problem", "There is no customer 'Nobody'")
    page.fill("[name=subject]", "C1007")
    page.click("text=Look up")
    assert column(page, 2)[:10] == model.recommend(log).filter(person="C1007")["item"].to_list()
    page.click("text=A product's audience")
    page.fill("[name=subject][value='']", "Flour")
    page.click("text=Look up")
    assert column(page, 2) == model.audience("P101", log)["person"].to_list()

    step(page, "Fit")
    page.fill("[name=exactly]", "999")
    page.click("text=Find the segments")
    see(page, "#status", "Fitting 999 segments")
    page.reload()
    page.click("button:has-text('Cancel')")
    page.click("text=Your earlier segments are still here")
    expect(page.locator(".portrait")).to_have_count(4)
