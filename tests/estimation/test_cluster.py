"""Real worker processes, on loopback."""

import json
import socket

import polars as pl
import pytest
from distributed import Client, LocalCluster

import tastemix as tm
from streamed import SMALL, STAGES, Small, assert_same_data, scattered
from tastemix.estimation import cluster, executors
from tastemix.models import MODELS
from tastemix.workers import remote


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    """A file here has one worker killed at the stage that it names."""
    return tmp_path_factory.mktemp("orders")


@pytest.fixture(scope="module")
def client(orders):
    on_loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    workers = {"n_workers": 2, "threads_per_worker": 1, "worker_dashboard_address": "127.0.0.1:0"}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            **on_loopback, **workers, scheduler_kwargs=scheduler, silence_logs=50
        ) as local,
        Client(local) as client,
    ):
        client.register_plugin(Small(orders))
        yield client


@pytest.fixture
def by_shard(monkeypatch):
    """Treat all data as large."""
    for module in (cluster, executors):
        monkeypatch.setattr(module, "is_small", lambda _: False)


def same(one, other):
    return one.tastes().equals(other.tastes()) and one.selection().equals(other.selection())


@pytest.mark.parametrize(
    ("kind", "model"), [(k, m) for k in ("choices", "purchases") for m in MODELS[k]]
)
def test_whole_starts_and_counts_give_the_local_result(client, kind, model):
    data = tm.uniform_geometric(6, 2, 2, kind=kind).simulate(80)
    options = {"segments": [1, 2], "model": model, "starts": 2}
    assert same(tm.fit(data, client=client, **options), tm.fit(data, **options))


def test_shards_in_memory_outlive_their_worker(client, orders, by_shard):
    data = tm.uniform_geometric(40, 2, 1.3).simulate(20_000, length=6)
    steps = []

    def kill_once(status):
        steps.append(status)
        if len(steps) == 12:
            (orders / "fit").touch()

    there = tm.fit(data, 2, starts=1, model="mixture", client=client, progress=kill_once)
    assert len(steps) > 12
    assert not (orders / "fit").exists()
    assert same(there, tm.fit(data, 2, starts=1, model="mixture"))


def test_the_command_line_takes_an_address(client, command, examples):
    line = f"fit rankings {examples / 'drinks.csv'} --unranked worse --json"
    assert json.loads(command(f"{line} --cluster {client.scheduler.address}").out) == json.loads(
        command(line).out
    )


def test_a_scheduler_that_does_not_answer_is_named(command, examples, monkeypatch):
    monkeypatch.setattr(remote, "_PATIENCE", 0.5)
    with socket.socket() as held:  # our own port, on which nothing listens
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        error = command(f"fit purchases {examples / 'orders.csv'} --cluster {address}", code=2).err
    assert f"No Dask scheduler answers at {address}" in error


def test_attributes_give_the_local_bits(client, examples):
    data = tm.read_choices(examples / "laptops.csv")
    assert same(tm.fit(data, 2, client=client), tm.fit(data, 2))


# Data on disk, which the workers read, shuffle, pack, score and write.


@pytest.fixture
def small(monkeypatch):
    for name, value in SMALL.items():
        monkeypatch.setattr(name, value)


@pytest.fixture(scope="module")
def log(examples, tmp_path_factory):
    """Returns in other files than their purchases, orders, money, fees, weights and groups."""
    row, number = pl.int_range(pl.len()), pl.col("customer").str.slice(1).cast(pl.Int64)
    lines = pl.read_csv(examples / "orders.csv").with_columns(
        quantity=pl.when(row % 11 == 0).then(-1).otherwise("quantity"),
        sku=pl.when(row % 90 == 0).then(pl.lit("POST")).otherwise("sku"),
        invoice=pl.concat_str("customer", "date"),
        price=row % 4 + 0.5,
        weight=1 + number % 3 / 2,
        region=pl.format("=R{}", number % 3),
    )
    return scattered(lines, tmp_path_factory.mktemp("log"), 8)


def test_a_worker_killed_at_each_stage_loses_and_repeats_nothing(
    client, orders, small, by_shard, log, tmp_path, caplog
):
    def job(name, client=None):
        caplog.clear()
        data = tm.read_purchases(log, weight="weight", store=tmp_path / "store", client=client)
        fit = tm.fit(data, 2, starts=1, client=client)
        fit.assign_parts(data, columns=True, client=client).write(tmp_path / f"{name}.csv")
        fit.recommend_parts(data, 3, client=client).write(tmp_path / name / "*.parquet")
        files = [tmp_path / f"{name}.csv", *sorted((tmp_path / name).iterdir())]
        notices = [record.msg for record in caplog.records if record.name == "tastemix"]
        return data, fit, [file.read_bytes() for file in files], notices

    here = job("here")
    for stage in STAGES:
        (orders / stage).touch()
    there = job("there", client)
    assert not list(orders.iterdir())  # each has cost a worker its life
    assert_same_data(there[0], here[0])
    assert same(there[1], here[1])
    assert there[2:] == here[2:]
    assert len(here[2]) > 3
    assert {"returns", "weights-relative", "non-products", "formulas-quoted"} <= {
        n.code for n in here[3]
    }
    assert len(list(tmp_path.iterdir())) == 5  # no draft is left


@pytest.mark.parametrize(
    ("reader", "name"),
    [(tm.read_choices, "laptops"), (tm.read_rankings, "ward"), (tm.read_purchases, "orders")],
)
def test_the_caller_of_a_default_fit_walks_no_answers(
    client, small, examples, tmp_path, monkeypatch, reader, name
):
    folder = scattered(pl.read_csv(examples / f"{name}.csv"), tmp_path / "in", 8)
    whole = reader(folder, store=tmp_path)
    local = tm.fit(whole)

    def refuse(*_):
        raise AssertionError("The caller read the data.")

    def unless_stored(method):
        return lambda data, people: refuse() if data.store and len(people) else method(data, people)

    with monkeypatch.context() as patch:
        patch.setattr("tastemix.readers.tables.folders.pieces", refuse)
        patch.setattr("tastemix.store.Store.scan", refuse)
        for method in ("run", "_take"):
            patch.setattr(type(whole), method, unless_stored(getattr(type(whole), method)))
        data = reader(folder, store=tmp_path, client=client)
        fit = tm.fit(data, client=client)
        people = fit.assign(data, client=client)
    assert len(data.runs()) > 1
    assert_same_data(data, whole)
    assert same(fit, local)
    assert fit.summary() == local.summary()
    assert people.equals(local.assign(whole))


def test_the_commands_read_and_write_on_the_workers(
    client, small, command, log, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # which is not the workers' folder
    (tmp_path / "items.csv").write_text("sku,name\nP101,Flour\n")
    printed = []
    for name, flags in (("here", ""), ("there", f"--cluster {client.scheduler.address}")):
        command(f"fit purchases {log} --segments 2 --items items.csv -o {name}.tmx {flags}")
        command(f"assign {name}.tmx {log} --lines -o '{name}/lines-*.csv' {flags}")
        command(f"recommend {name}.tmx {log / '00.csv'} -o {name}.parquet {flags}")
        tables = pl.read_csv(f"{name}/*.csv").rows(), pl.read_parquet(f"{name}.parquet").rows()
        printed.append((*tables, command(f"assign {name}.tmx {log} {flags}").out))
    assert printed[0] == printed[1]
    assert "there already" in command(f"assign here.tmx {log} -o 'here/*.csv'", code=2).err


def test_a_worker_s_question_reaches_the_caller(client, small, examples, tmp_path):
    with pytest.raises(tm.AmbiguousError) as asked:
        tm.read_rankings(examples / "drinks.csv", client=client)
    assert (asked.value.option, asked.value.answers) == ("unranked", ("worse", "unseen"))


def test_workers_who_cannot_see_a_small_file_leave_it_to_the_caller(client, examples, monkeypatch):
    monkeypatch.setattr(remote.DaskWorkers, "can_see", lambda *_: False)
    assert tm.read_choices(examples / "maxdiff.csv", client=client).store is None
