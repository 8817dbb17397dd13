"""Real worker processes, on loopback."""

import json
import os
import signal
import socket

import pytest
from distributed import Client, LocalCluster

import tastemix as tm
from tastemix.estimation import cluster, executors
from tastemix.models import MODELS


@pytest.fixture(scope="module")
def client():
    on_loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    workers = {"n_workers": 2, "threads_per_worker": 1, "worker_dashboard_address": "127.0.0.1:0"}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            **on_loopback, **workers, scheduler_kwargs=scheduler, silence_logs=50
        ) as local,
        Client(local) as client,
    ):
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


@pytest.mark.parametrize(("kind", "length"), [("rankings", 6), ("purchases", 8)])
def test_a_worker_killed_in_the_middle_changes_nothing(client, by_shard, kind, length):
    data = tm.uniform_geometric(40, 2, 1.3, kind=kind).simulate(40_000, length=length)
    client.wait_for_workers(2, timeout=60)
    victim, steps = min(client.run(os.getpid).values()), []

    def kill_once(status):
        steps.append(status)
        if len(steps) == 12:
            os.kill(victim, signal.SIGKILL)

    remote = tm.fit(data, 2, starts=1, client=client, progress=kill_once)
    assert len(steps) > 12
    assert same(remote, tm.fit(data, 2, starts=1))


def test_workers_open_a_stored_log_themselves(client, by_shard, examples, tmp_path):
    stored = tm.read_purchases(examples / "orders.csv", store=tmp_path)
    assert same(
        tm.fit(stored, 2, starts=1, client=client),
        tm.fit(tm.read_purchases(examples / "orders.csv"), 2, starts=1),
    )


def test_the_command_line_takes_an_address(client, command, examples):
    line = f"fit rankings {examples / 'drinks.csv'} --unranked worse --json"
    assert json.loads(command(f"{line} --cluster {client.scheduler.address}").out) == json.loads(
        command(line).out
    )


def test_a_scheduler_that_does_not_answer_is_named(command, examples, monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 0.5)
    with socket.socket() as held:  # our own port, on which nothing listens
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        error = command(f"fit purchases {examples / 'orders.csv'} --cluster {address}", code=2).err
    assert f"No Dask scheduler answers at {address}" in error


def test_attributes_give_the_local_bits(client, examples):
    data = tm.read_choices(examples / "laptops.csv")
    assert same(tm.fit(data, 2, client=client), tm.fit(data, 2))
