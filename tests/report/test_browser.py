from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import tastemix as tm

OVERFLOWING = """(selector) => [...document.querySelectorAll(selector)].filter((node) => {
    const { left, right, width } = node.getBoundingClientRect();
    return width && (left < -1 || right > document.documentElement.clientWidth + 1);
}).map((node) => node.textContent.slice(0, 40))"""
A4 = 703  # the width in pixels between a sheet's margins


def shown(page):
    rows = page.locator("#shares .row:not(#exhausted)").evaluate_all(
        "rows => rows.map(row => [row.querySelector('.named').textContent, row.dataset.share])"
    )
    return {name: float(share) for name, share in rows if share}


def expected(fit, line_up, segment=None, **options):
    table = fit.shares(line_up, **options).filter(pl.col("segment").eq_missing(segment))
    return dict(table.select("item", "share").iter_rows())


def assert_fits_a_laptop_and_a_phone(page):
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(OVERFLOWING, "body *:not(.scroll *, nav *)") == []


def leave_and_come_back(page, tmp_path):
    (tmp_path / "other.html").write_text('<link rel="icon" href="data:,">')
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()


def test_ticking_items_gives_the_shares_that_python_gives(visit, hotels):
    fit = hotels
    page = visit(tm.Fit(fit.estimate))
    assert shown(page) == pytest.approx(expected(fit, None), abs=1e-6)
    page.click("#tick-none")
    assert shown(page) == {}
    items = fit.estimate.item_names[1:4]
    for item in items:
        page.locator("#shares").get_by_text(item, exact=True).click()
    assert shown(page) == pytest.approx(expected(fit, items), abs=1e-6)
    page.select_option("#audience", index=2)
    assert shown(page) == pytest.approx(expected(fit, items, 2), abs=1e-6)


def test_a_dozen_segments_get_even_columns_and_every_item_is_on_offer(visit):
    truth = tm.uniform_geometric(13, 12, 1.3)
    page = visit(truth)
    widths = page.locator("#heat .step:not([hidden]) thead th").evaluate_all(
        "cells => cells.map(cell => cell.clientWidth)"
    )
    assert max(widths) - min(widths) <= 2
    assert len(shown(page)) == 13


def test_editing_products_gives_the_shares_that_python_gives(visit, laptops):
    page = visit(laptops)
    products = [
        {"brand": "A", "memory_gb": 8, "battery_hours": 12, "price": 700},
        {"brand": "B", "memory_gb": 16, "battery_hours": 8, "price": 900},
        {"brand": "C", "memory_gb": 32, "battery_hours": 18, "price": 1300},
    ]
    page.click("#add-product")
    page.get_by_label("Remove Product 1").click()
    for number, product in enumerate(products, 2):
        for name, value in product.items():
            field = page.get_by_label(f"Product {number} {name}")
            field.select_option(value) if name == "brand" else field.fill(str(value))
    for none in (True, False):
        page.set_checked("#allow-none", none)
        shares = list(expected(laptops, products, none=none).values())
        assert list(shown(page).values()) == pytest.approx(shares, abs=1e-9)
    assert_fits_a_laptop_and_a_phone(page)


def test_none_needs_no_term_where_brands_are_columns(visit, laptops):
    data = laptops.training
    brands = {name: (pl.col("brand") == name).fill_null(False).cast(float) for name in "ABC"}
    fit = tm.fit(replace(data, attributes=data.attributes.select("price", **brands)), 2)
    assert "none" not in fit.coefficients()["term"]
    page = visit(fit)
    products = []
    for number, brand in enumerate("CAB", 1):
        page.get_by_label(f"Product {number} A / B / C").select_option(brand)
        price = float(page.get_by_label(f"Product {number} price").input_value())
        products.append({"price": price} | {name: float(name == brand) for name in brands})
    assert list(shown(page).values()) == pytest.approx(list(expected(fit, products).values()))


def test_constraints_and_interactions_give_the_shares_that_python_gives(visit, laptops):
    pairs = (("price", "brand"), ("memory_gb", "battery_hours"))
    data = replace(laptops.training.take(np.arange(80)), interactions=pairs)
    fit = tm.fit(data, 1, model="hierarchical", constraints={"price": "decreasing"})
    page, names = visit(tm.Fit(fit.estimate)), data.attributes.columns
    products = [
        {name: page.get_by_label(f"Product {number} {name}").input_value() for name in names}
        for number in (1, 2, 3)
    ]
    right = list(expected(fit, products).values())
    assert list(shown(page).values()) == pytest.approx(right, abs=1e-6)


def test_the_heat_map_moves_from_liked_to_distinctive(visit, shop):
    page = visit(shop)
    heat = page.locator("#heat .step:visible")
    assert "%" in heat.locator("tbody").inner_text()
    page.fill("#heat-control", "4")
    assert "%" not in heat.locator("tbody").inner_text()
    assert page.locator("#map image").count() == 1
    assert page.locator("#map g:not(.pin) > circle").count() == 400
    assert_fits_a_laptop_and_a_phone(page)


def test_markup_in_labels_stays_text(visit, hostile):
    page = visit(hostile, title="<i>Title</i>")
    assert page.inner_text("h1") == "<i>Title</i>"
    assert page.inner_text("#segment-2 h3") == "=<b>bold</b>"
    assert set(shown(page)) == set(hostile.estimate.item_names)
    tips = page.locator("#pairwise-wins title").all_text_contents()
    assert any("%{x} {{ 7 * 7 }} $a$ &amp;" in tip for tip in tips)
    assert page.locator("main img, main a, h1 i").count() == 0
    assert_fits_a_laptop_and_a_phone(page)


def test_a_segment_has_one_colour_everywhere(visit, drinks):
    page = visit(drinks)
    colours = [
        page.locator(selector).evaluate_all(f"all => all.map(x => getComputedStyle(x).{style})")
        for selector, style in (
            (".whole > *", "backgroundColor"),
            (".card", "borderTopColor"),
            ("#map g[fill]", "fill"),
            ("#shares .row:first-child i", "backgroundColor"),
            ("#halves .badge", "backgroundColor"),
        )
    ]
    assert len(set(colours[0])) == 3
    assert (np.array(colours) == colours[0]).all()


def test_withdrawing_a_candidate_gives_the_count(visit, ward):
    page, standing = visit(ward), ward.estimate.item_names[1:]
    page.locator("#shares").get_by_text(ward.estimate.item_names[0], exact=True).click()
    count = ward.shares(standing, data=ward.training).filter(pl.col("segment").is_null())
    assert shown(page) == pytest.approx(dict(count.select("item", "share").rows()), abs=1e-5)
    exhausted = float(page.get_attribute("#exhausted", "data-share"))
    assert exhausted == pytest.approx(count["exhausted"][0], abs=1e-5)
    assert page.inner_text("#measure") == "Counted share"
    page.select_option("#audience", index=1)
    assert shown(page) == pytest.approx(expected(ward, standing, 1, data=ward.training), abs=1e-5)
    page.locator("#shares").get_by_text(standing[0], exact=True).click()
    assert page.inner_text("#measure") == "Modelled share"


def test_levels_of_price_agree_and_what_was_ruled_out_is_marked(visit, tariffs):
    page, names = visit(tariffs), ("rate", "plan", "fee")
    products = [
        {name: page.get_by_label(f"Product {number} {name}").input_value() for name in names}
        for number in (1, 2, 3)
    ]
    assert list(shown(page).values()) == pytest.approx(list(expected(tariffs, products).values()))
    assert "never showed" not in page.inner_text("#products")
    page.get_by_label("Product 1 plan").select_option("flat")
    page.get_by_label("Product 1 rate").fill("0")
    assert "never showed" in page.inner_text("#products")


def test_back_brings_the_figures_of_the_controls(visit, laptops, hotels, tmp_path):
    page = visit(laptops)
    start = shown(page)
    page.get_by_label("Product 1 price").fill("1234")
    page.get_by_label("Name of product 1").fill("Ours")
    page.select_option("#audience", index=1)
    page.fill("#heat-control", "4")
    edited, heat = shown(page), page.inner_text("#heat")
    assert edited["Ours"] != start["Product 1"]
    page.click("nav a:last-child")
    leave_and_come_back(page, tmp_path)
    assert page.get_by_label("Product 1 price").input_value() == "1234"
    assert page.input_value("#heat-control") == "4"
    assert (shown(page), page.inner_text("#heat")) == (edited, heat)

    page.goto("about:blank")
    page = visit(tm.Fit(hotels.estimate))
    page.locator("#shares input").first.uncheck()
    edited = shown(page)
    leave_and_come_back(page, tmp_path)
    assert shown(page) == edited
    assert not page.locator("#shares input").first.is_checked()


def test_a_bad_price_is_marked_with_the_tested_range(visit, laptops):
    page = visit(tm.Fit(laptops.estimate))
    price, start = page.get_by_label("Product 1 price"), shown(page)
    for text in ("", "abc", "-500", "1e308", "0x300"):
        price.fill(text)
        assert price.get_attribute("aria-invalid") == "true"
        assert "600 to 1,300" in page.inner_text("#status")
        assert shown(page) == {}
        assert "NaN" not in page.inner_text("#simulator")
    price.fill("1,300")
    assert price.get_attribute("aria-invalid") == "false"
    price.hover()
    page.mouse.wheel(0, 120)
    assert price.input_value() == "1,300"
    page.click("#undo")
    assert shown(page) == start


def test_bars_keep_one_scale_and_show_the_change(visit, laptops):
    page = visit(tm.Fit(laptops.estimate))
    start, row = shown(page)["Product 1"], page.locator("#shares .row").first
    page.click("#add-product")
    share = shown(page)["Product 1"]
    widths = row.locator("i").evaluate_all("all => all.map(x => parseFloat(x.style.width))")
    assert sum(widths) == pytest.approx(100 * share, abs=1e-3)
    assert row.locator("em").inner_text() == f"\N{MINUS SIGN}{100 * (start - share):.1f}"
    page.click("#reset")
    assert shown(page)["Product 1"] == start


def test_a_swipe_that_starts_on_a_chart_scrolls_the_page(browser, drinks, tmp_path):
    drinks.report(tmp_path / "page.html")
    page = browser.new_page(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    page.goto((tmp_path / "page.html").as_uri())
    touch = page.context.new_cdp_session(page)
    for chart in ("#map svg", "#pairwise-wins svg"):
        page.locator(chart).evaluate("chart => chart.scrollIntoView({block: 'center'})")
        box, before = page.locator(chart).bounding_box(), page.evaluate("scrollY")
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for kind, down in (("Start", 0), *(("Move", step) for step in range(30, 151, 30))):
            points = [{"x": x, "y": y + down}]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        touch.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})
        page.wait_for_function("before => scrollY < before - 50", arg=before, timeout=10_000)
    page.close()


def test_paper_has_every_column_and_no_chart_over_another(visit, drinks):
    many = tm.uniform_geometric(30, 14, 1.3)
    for fit, data in ((drinks, None), (many, many.simulate(50, length=3))):
        page = visit(fit, data=data)
        page.set_viewport_size({"width": 820, "height": 800})
        page.emulate_media(media="print")
        page.set_viewport_size({"width": A4, "height": 800})
        assert not page.is_visible("nav")
        assert page.evaluate(OVERFLOWING, "body *") == []
        boxes = [chart.bounding_box() for chart in page.locator(".plot").all()]
        for a, b in combinations(boxes, 2):
            assert a["x"] + a["width"] <= b["x"] or a["y"] + a["height"] <= b["y"]
        assert page.pdf(format="A4").startswith(b"%PDF")


def test_charts_and_scrolling_tables_have_names(visit, laptops):
    page = visit(laptops)
    names = page.locator(".plot, .scroll").evaluate_all("all => all.map(x => x.ariaLabel)")
    assert len(names) > 5
    assert all(names)
    assert page.locator("svg").count() == page.get_by_role("img").count()
