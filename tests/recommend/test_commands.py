import json
from pathlib import Path

import pytest

import tastemix as tm
from tastemix.cli import run

EXAMPLES = Path(__file__).parents[2] / "examples"
LOG = str(EXAMPLES / "orders.csv")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.tmx"
    data = tm.read_purchases(LOG, items=EXAMPLES / "products.csv")
    tm.fit(data, 4, model="lda", starts=1).save(path)
    return str(path)


@pytest.mark.parametrize(
    ("command", "call"),
    [
        (
            ["audience", LOG, "P101", "Baby", "-n", "3", "--repeats", "--period", "2"],
            lambda fit: fit.audience(["P101", "Baby"], LOG, 3, True, period=2),
        ),
        (
            ["also-bought", "P101", "P103", "--exclude", "P102", "--by", "lift"],
            lambda fit: fit.also_bought(["P101", "P103"], exclude="P102", by="lift"),
        ),
        (["also-bought", "carts.csv"], lambda fit: fit.also_bought([["P101"], ["P120"]])),
        (["also-bought", "-n", "1"], lambda fit: fit.also_bought(n=1)),
        (["pairs", "P101"], lambda fit: fit.pairs("P101")),
        (["segment-value", LOG, "--by", "month"], lambda fit: fit.segment_value(LOG, by="month")),
        (["segment-moves", LOG], lambda fit: fit.segment_moves(LOG)),
    ],
)
def test_commands_give_python_s_tables(model, command, call, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("carts.csv").write_text("order,item\n0,P101\n1,P120\n")
    assert run([command[0], model, *command[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == json.loads(call(tm.load(model)).write_json())
