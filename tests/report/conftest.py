import numpy as np
import polars as pl
import pytest

import tastemix as tm


@pytest.fixture(scope="session")
def drinks(examples):
    return tm.fit(tm.read_rankings(examples / "drinks.csv", unranked="worse"))


@pytest.fixture(scope="session")
def laptops(examples):
    return tm.fit(tm.read_choices(examples / "laptops.csv"), 2, model="mixture")


@pytest.fixture(scope="session")
def shop(examples):
    return tm.fit(tm.read_purchases(examples / "orders.csv", items=examples / "products.csv"), 3)


@pytest.fixture(scope="session")
def hotels(examples):
    data = tm.read_choices(examples / "maxdiff.csv")
    return tm.fit(data.take(data.people.find(data.people.values[:80])), 2, model="hierarchical")


@pytest.fixture(scope="session")
def ward(examples):
    return tm.fit(tm.read_rankings(examples / "ward.csv", unranked="worse"), 2, model="ballot")


@pytest.fixture(scope="session")
def tariffs():
    """A simulated study in which a plan with no fixed rate, and only that, is time-of-day."""
    rng, rows = np.random.default_rng(0), 3 * 600
    timed = rng.random(rows) < 0.3
    frame = pl.DataFrame(
        {
            "person": np.arange(rows) // 18,
            "task": np.arange(rows) // 3,
            "item": np.arange(rows) % 3,
            "rate": np.where(timed, 0, rng.choice([7, 9], rows)),
            "plan": np.where(timed, "timed", "flat"),
            "fee": rng.choice(["$1", "$2", "$4"], rows),
        }
    )
    utility = -0.6 * frame["rate"].to_numpy() - 5 * timed + rng.gumbel(size=rows)
    best = utility.reshape(-1, 3).argmax(axis=1).repeat(3)
    data = tm.read_choices(frame.with_columns(chosen=pl.col("item") == best), categorical=["fee"])
    return tm.fit(data, 1, model="mixture")


@pytest.fixture(scope="session")
def hostile():
    """A fit whose every label tries to be markup, a template or a formula."""
    labels = [
        "<img src=x onerror=alert(1)>",
        "</script><script>alert(2)</script>",
        '=HYPERLINK("http://example.invalid")',
        "<a href='http://example.invalid'>b</a>",
        "%{x} {{ 7 * 7 }} $a$ &amp;",
        "{=1+1}",
    ]
    truth = tm.from_tastes([[32, 16, 8, 4, 2, 1], [1, 2, 4, 8, 16, 32]], items=labels)
    return tm.fit(truth.simulate(200), 2, model="mixture").rename({2: "=<b>bold</b>"})


@pytest.fixture
def visit(browser, tmp_path):
    """Open a fit's report. The test fails if the page complains, or asks for anything."""
    page, trouble, path = browser.new_page(), [], tmp_path / "report.html"
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    own = (tmp_path.as_uri(), "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))

    def visit(fit, **options):
        fit.report(path, **options)
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert not trouble
