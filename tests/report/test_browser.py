from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import tastemix as tm

OVERFLOWING = """() =>
    [...document.querySelectorAll("body > :not(svg) *:not(.scroll *, .plot *), .plot text")]
    .filter((node) => {
        const { left, right, width } = node.getBoundingClientRect();
        const frame = (node.closest(".plot") ?? document.documentElement).getBoundingClientRect();
        return width && (left < frame.left - 1 || right > frame.right + 1);
    }).map((node) => node.textContent.slice(0, 40))"""


def shown(page):
    rows = page.locator("#shares .row:not([hidden])").evaluate_all(
        "rows => rows.map(row => [row.querySelector('.named').textContent, row.dataset.share])"
    )
    return {name: float(share) for name, share in rows if share}


def expected(fit, line_up, segment=None, **options):
    table = fit.shares(line_up, **options).filter(pl.col("segment").eq_missing(segment))
    return dict(table.select("item", "share").iter_rows())


def assert_fits_a_laptop_and_a_phone(page):
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function(
            "() => [...document.querySelectorAll('.plot')]"
            ".every(p => p.layout.width == p.clientWidth)"
        )
        assert page.evaluate(OVERFLOWING) == []


@pytest.mark.parametrize("name", ["drinks", "hotels"])
def test_ticking_items_gives_the_shares_that_python_gives(visit, request, name):
    fit = request.getfixturevalue(name)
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
        {"brand": "C", "memory_gb": 32, "battery_hours": 18, "price": 1500},
    ]
    page.click("#add-product")
    page.get_by_label("Remove Product 1").click()
    for number, product in enumerate(products, 1):
        for name, value in product.items():
            field = page.get_by_label(f"Product {number} {name}")
            field.select_option(value) if name == "brand" else field.fill(str(value))
    assert page.is_visible("#outside")
    for none in (True, False):
        page.set_checked("#allow-none", none)
        shares = list(expected(laptops, products, none=none).values())
        assert list(shown(page).values()) == pytest.approx(shares, abs=1e-9)
    page.get_by_label("Product 1 price").fill("")
    assert shown(page) == {}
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
    assert page.locator("#plot-people .hm image").count() == 1
    assert page.locator("#plot-people .point").count() == 400
    assert_fits_a_laptop_and_a_phone(page)


def test_markup_in_labels_stays_text(visit, hostile):
    page = visit(hostile, title="<i>Title</i>")
    assert page.inner_text("h1") == "<i>Title</i>"
    assert page.inner_text("#segment-2 h3") == "=<b>bold</b>"
    assert set(shown(page)) == set(hostile.estimate.item_names)
    ticks = page.locator("#plot-first_choices .ytick").all_text_contents()
    assert any("%{x} {{ 7 * 7 }} $a$" in tick and "&amp;" in tick for tick in ticks)
    assert page.locator("main img, main a, h1 i").count() == 0
    assert_fits_a_laptop_and_a_phone(page)


def test_a_segment_has_one_colour_everywhere(visit, drinks):
    page = visit(drinks)
    colours = [
        page.locator(selector).evaluate_all(f"all => all.map(x => getComputedStyle(x).{style})")
        for selector, style in (
            (".whole a", "backgroundColor"),
            (".card", "borderTopColor"),
            ("#plot-people .point:first-child", "fill"),
            ("#shares .row:first-child i", "backgroundColor"),
            ("#stability i", "backgroundColor"),
        )
    ]
    assert len(set(colours[0])) == 3
    assert (np.array(colours) == colours[0]).all()
    page.emulate_media(media="print")
    assert not page.is_visible("nav")
    assert page.evaluate(OVERFLOWING) == []
