import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

import tastemix as tm
from tastemix.cli import run
from tastemix.service import create_app

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("service") / "shop.tmx"
    tastes = [[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]]
    tm.from_tastes(tastes, [0.7, 0.3], items=list("xyz"), kind="purchases").save(path)
    return path


@pytest.fixture(scope="module")
def client(model):
    """The command itself, as a process on a free loopback port."""
    command = [sys.executable, "-m", "tastemix", "serve", model, "--port=0", "--max-bytes=2000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            found = filter(None, (re.search(r"http://\S+", line) for line in server.stderr))
            url = next(found)[0]
            assert url.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=url, timeout=20, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def test_health_and_documentation(client):
    health = {"status": "ok", "kind": "purchases", "model": "mixture", "segments": 2, "items": 3}
    assert client.get("/health").json() == health
    assert set(client.get("/openapi.json").json()["paths"]) == {
        "/health",
        "/assign",
        "/recommend",
        "/also-bought",
    }
    assert client.get("/docs").status_code == 200


def test_assign_counts_unknown_items_in_its_notes(client):
    answer = client.post("/assign", json={"history": ["z", "new"]}).json()
    assert answer["membership"] == pytest.approx([0.28, 0.72])
    assert (answer["segment"], answer["evidence"]) == (2, 1)
    assert "'new'" in answer["notes"][0]


def test_recommend_answers_as_python_does(client, model):
    wishes = {"n": 2, "repeats": True, "exclude": ["y"], "by": "lift"}
    history = [{"item": "z", "time": "2024-05-01", "quantity": 2}]
    answer = client.post("/recommend", json={"history": history, **wishes}).json()
    expected = tm.load(model).recommend(history, **wishes).drop("person").to_dicts()
    assert answer == {"items": expected, "notes": []}


def test_requests_at_once_keep_their_own_notes(client):
    def ask(number):
        return client.post("/recommend", json={"history": ["x", f"new{number}"]}).json()["notes"]

    with ThreadPoolExecutor(4) as pool:
        for number, (note,) in enumerate(pool.map(ask, range(20))):
            assert f"'new{number}'" in note


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ("{}", "history"),
        ('{"history": "x"}', "history"),
        ('{"history": ["x", null]}', "history.1"),
        ('{"history": [["x"]]}', "history"),
        ('{"history": ["\\ud800"]}', "history"),
        ('{"history": [{"item": "x", "quantity": NaN}]}', "history.0"),
        ('{"history": [{"item": "x", "quantity": "two"}]}', "history"),
        ('{"history": [{"sku": "x"}]}', "history"),
        ('{"history": [], "n": 0}', "n"),
        ('{"history": [], "by": "price"}', "by"),
        ('{"history": [], "only": [1.5]}', "only.0"),
        ('{"history": [], "top": 3}', "top"),
        ('{"history": [], "\\ud800": 3}', ""),
        ('{"history": [', "body"),
        pytest.param("[" * 1900, "body", id="deep"),
        (b"\xff\xfe{", "body"),
        (f'{{"history": [{{"item": "x", "time": {10**30}}}]}}', "history.0"),
        (f'{{"history": [{{"item": "x", "quantity": {-(10**30)}}}]}}', "history.0"),
    ],
)
def test_bad_input_names_its_field(client, body, field):
    answer = client.post("/recommend", content=body, headers={"content-type": "application/json"})
    assert answer.status_code == 422
    assert answer.json()["detail"][0]["field"].startswith(field)


def test_a_large_request_is_refused_declared_or_not(client):
    assert client.post("/assign", json={"history": ["x"] * 600}).status_code == 413
    assert client.post("/assign", content=iter([b" " * 1500] * 2)).status_code == 413
    assert client.get("/health").status_code == 200


def test_a_taken_port_is_one_clear_error(client, model, capsys):
    assert run(["serve", str(model), "--port", str(client.base_url.port)]) == 2
    assert "Cannot listen on 127.0.0.1" in capsys.readouterr().err


def test_a_ranking_may_have_ties():
    data = tm.read_rankings(EXAMPLES / "drinks.csv", unranked="worse")
    fit = tm.fit(data, 2)
    answer = TestClient(create_app(fit)).post("/recommend", json={"history": [["Chai", "Latte"]]})
    expected = fit.recommend([[{"Chai", "Latte"}]]).drop("person")
    assert answer.json()["items"] == expected.to_dicts()


@pytest.mark.parametrize("name", ["maxdiff.csv", "laptops.csv"])
def test_choices_come_as_rows(name):
    attributes = ["brand", "memory_gb", "battery_hours", "price"] if name == "laptops.csv" else []
    data = tm.read_choices(EXAMPLES / name, attributes=attributes)
    fit = tm.fit(data, 2)
    rows = data.to_frame().filter(person=1).drop("person", "weight").to_dicts()
    client = TestClient(create_app(fit))
    answer = client.post("/assign", json={"history": rows}).json()
    assert answer["membership"] == pytest.approx(fit.assign(data).select("p1", "p2").row(0))
    assert client.post("/recommend", json={"history": rows, "repeats": True}).json()["items"]
    assert client.post("/assign", json={"history": ["A"]}).status_code == 422
