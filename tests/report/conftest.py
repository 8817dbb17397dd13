import shutil

import pytest

import tastemix as tm

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def drinks(examples):
    return tm.fit(tm.read_rankings(examples / "drinks.csv", unranked="worse"), range(1, 5))


@pytest.fixture(scope="session")
def laptops(examples):
    return tm.fit(tm.read_choices(examples / "laptops.csv"), 2)


@pytest.fixture(scope="session")
def shop(examples):
    return tm.fit(tm.read_purchases(examples / "orders.csv", items=examples / "products.csv"), 3)


@pytest.fixture(scope="session")
def hotels(examples):
    data = tm.read_choices(examples / "maxdiff.csv")
    return tm.fit(data.take(data.people.find(data.people.values[:80])), 2, model="hierarchical")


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
    return tm.fit(truth.simulate(200), 2).rename({2: "=<b>bold</b>"})


@pytest.fixture(scope="package")
def browser():
    program = shutil.which("chromium") or pytest.skip("install Chromium and put it on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a fit's report. The test fails if the page complains, or asks for anything."""
    page, trouble, path = browser.new_page(), [], tmp_path / "report.html"
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    own = (path.as_uri(), "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))

    def visit(fit, **options):
        fit.report(path, **{"resamples": 2} | options)
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert not trouble
