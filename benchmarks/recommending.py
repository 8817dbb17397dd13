"""Lists, audiences and carts beside their peers, many people at once, and one at a time."""

import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits
from timing import judge, table, timed

import tastemix as tm
from tastemix.data import Labels

REQUESTS = 500


def ease(bought, penalty=1_000):
    """EASE (Steck 2019), solved over people, of whom this log has fewer than items."""
    dense = bought.toarray()
    solved = np.linalg.inv(dense @ dense.T + penalty * np.eye(len(dense), dtype="f4")) @ dense
    own = (dense * solved).sum(axis=0)
    return (dense - penalty * solved - dense * own) / (1 - own)


def als(bought):
    from implicit.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix

    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(64, regularization=50, alpha=3, random_state=0)
        model.fit(csr_matrix(bought), show_progress=False)
    return model.user_factors @ model.item_factors.T


def top_ten(scores):
    top = np.argpartition(-scores, 10)[:, :10]
    return np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1)), 1)


def quality(train, test):
    """A trend is a power of recent over all buyers. Each peer gets its best on the test weeks."""
    people, items = np.unique(train["person"]), np.unique(train["item"])
    bought = (judge().counts(train, items) > 0).astype(np.float32)
    trends = []
    for weeks in (2, 4, 8):
        lately = judge().counts(train.filter(pl.col("week") > train["week"].max() - weeks), items)
        ratio = ((lately > 0).sum(axis=0) + 0.5) / (bought.sum(axis=0) + 5)
        trends += [np.sqrt(ratio, dtype=np.float32), ratio.astype(np.float32)]

    def ndcg(scores, repeats):
        scores = scores if repeats else np.where(bought.toarray() > 0, -np.inf, scores)
        top = top_ten(scores)
        rank = np.tile(np.arange(1, 11), len(top))
        lists = {"person": people.repeat(10), "rank": rank, "item": items[top.ravel()]}
        return f"{judge().ndcg(pl.DataFrame(lists), train, test, repeats):.4f}"

    def ours(name, fit, seconds):
        spent, new = timed(lambda: fit.recommend(train), 1)
        scores = (
            judge().ndcg(lists, train, test, repeats)
            for repeats, lists in enumerate([new, fit.recommend(train, repeats=True)])
        )
        return [name, *(f"{score:.4f}" for score in scores), seconds + spent]

    warm = tm.fit(tm.read_purchases(train.head(30_000)), 2)  # so that no kernel is loaded later
    warm.recommend(warm.training)
    seconds, fit = timed(lambda: tm.fit(tm.read_purchases(train)), 1)
    rows = [
        ours("tastemix, default fit and recommend", fit, seconds),
        ours(f"its {fit.estimate.segments} segments alone", tm.Fit(fit.estimate), seconds),
    ]
    peers = {
        "popularity": lambda bought: np.tile(bought.sum(axis=0), (len(people), 1)),
        "implicit ALS": als,
        "EASE": ease,
    }
    for name, peer in peers.items():
        seconds, scores = timed(lambda peer=peer: peer(bought), 1)
        trend = max(trends, key=lambda trend, scores=scores: ndcg(scores * trend, False))
        for label, values in ((name, scores), (f"{name} with trend", scores * trend)):
            rows.append([label, ndcg(values, False), ndcg(values, True), seconds])
    table(["Complete Journey, weeks 46-53", "NDCG@10, new", "with repeats", "seconds"], rows)
    return fit


def audiences(fit, train, test):
    """The peers sort everybody who has not bought the item by one figure."""
    items, pair = judge().campaign_items(train), ["item", "person"]
    seconds, ours = timed(lambda: fit.audience(items, period=8), 1)
    age = (train["time"].max() - pl.col("time").min()).dt.total_days()
    firsts = train.group_by(pair).agg(age=age)
    busy = firsts.group_by("person").agg(busy=(0.5 ** (pl.col("age") / 90)).sum())
    keen = fit.recommend(fit.training, len(items), only=items).join(busy, on="person")
    peers = {
        "the score of recommend": pl.col("score"),
        "recent first purchases": pl.col("busy"),
        "those two multiplied": pl.col("score") * pl.col("busy"),
    }
    rows = [["tastemix audience", f"{judge().response(ours, train, test):.4f}", seconds]]
    for name, key in peers.items():
        listed = keen.sort(key, "person").group_by("item").tail(200)
        rows.append([name, f"{judge().response(listed, train, test):.4f}", ""])
    table(["200 customers for each of 100 products", "response", "seconds"], rows)
    rows = []
    for name, n in (("the 200 listed", 200), ("every customer", 10**6)):
        listed = fit.audience(items, n=n, period=8)
        rows.append([name, round(listed["score"].sum()), len(listed.join(test, pair, "semi"))])
    table(["first-time buyers of those products among", "forecast", "actual"], rows)


def carts(fit, train, test):
    """The peer sums, over a cart's items, the part of their orders that held the item."""
    lines = train.select(person="order", item="item").unique()
    items = np.unique(lines["item"])
    orders = judge().counts(lines, items).astype(np.float32)
    confidence = orders.T.multiply(1 / orders.sum(axis=0)[:, None]).tocsr() @ orders
    seconds, _ = timed(lambda: fit.also_bought([]), 1)
    rows = [["tastemix also_bought", seconds], ["confidence within orders", ""]]
    for size in (1, 3):
        shown, hidden = judge().carts(train, test, size)
        held = judge().counts(shown.rename({"order": "person"}), items).astype(np.float32)
        scores = (held @ confidence).toarray()
        scores[held.nonzero()] = -1
        top = top_ten(scores)
        peer = {"order": np.unique(shown["order"]).repeat(10), "item": items[top.ravel()]}
        peer = pl.DataFrame(peer | {"rank": np.tile(np.arange(1, 11), len(top))})
        for row, lists in zip(rows, (fit.also_bought(shown), peer), strict=True):
            row.insert(-1, f"{judge().cart_ndcg(lists, hidden):.4f}")
    table(["the rest of an order", "NDCG@10, 1 item shown", "3 shown", "seconds to learn"], rows)


def campaigns(fit, train):
    real, people = fit.training, 1_000_000
    tenth = replace(real, order=None, amount=None).keep(np.arange(len(real.item)) % 10 == 0)
    crowd = tenth.take(np.sort(np.arange(people) % len(real.people)))
    crowd, items = replace(crowd, people=Labels.numbered(people)), judge().campaign_items(train)
    seconds, _ = timed(lambda: fit.audience(items, crowd, period=8), 1)
    tracemalloc.start()
    fit.audience(items, crowd, period=8)
    memory = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    row = ["a tenth of each household's lines, repeated", len(crowd.item), seconds, memory]
    table(["audiences for 100 products among 1,000,000", "lines", "seconds", "working MB"], [row])


def crowds(fit):
    known = tm.uniform_geometric(20_000, 20, 1.001, kind="purchases", model="lda", alpha=0.2)
    real = replace(fit.training, order=None, amount=None)
    copies = real.take(np.sort(np.arange(100_000) % len(real.people)))
    copies = replace(copies, people=Labels.numbered(100_000))
    cases = {
        "20 known tastes, 50 simulated purchases each": (known, known.simulate(100_000)),
        "the ranker above, 50 simulated purchases each": (fit, fit.simulate(100_000)),
        "the ranker above, its households' histories repeated": (fit, copies),
    }
    rows = []
    for name, (model, data) in cases.items():
        model.recommend([])
        seconds, _ = timed(lambda model=model, data=data: model.recommend(data), 1)
        tracemalloc.start()
        model.recommend(data.take(np.arange(10_000)))
        rows.append([name, len(data.items), seconds, tracemalloc.get_traced_memory()[1] / 2**20])
        tracemalloc.stop()
    table(["top 10 for 100,000 people", "items", "seconds", "working MB"], rows)


def percentiles(name, job, arguments):
    times = [timed(lambda argument=argument: job(argument), 1)[0] for argument in arguments]
    return [name, *(1_000 * np.quantile(times, [0.5, 0.99]))]


def latencies(fit, train, path):
    frames = train.partition_by("person")[:REQUESTS]
    ids = [frame["item"].to_list() for frame in frames]
    lines = [f.select("item", pl.col("time").dt.to_string("iso")).to_dicts() for f in frames]
    rows = [
        percentiles("Python, a list of ids", fit.recommend, ids),
        percentiles("Python, a frame with times", fit.recommend, frames),
        percentiles("Python, dicts with times", fit.recommend, lines),
    ]
    fit.save(path)
    command = [sys.executable, "-m", "tastemix", "serve", path, "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            ports = filter(None, (re.search(r"127\.0\.0\.1:(\d+)", line) for line in server.stderr))
            connection = http.client.HTTPConnection("127.0.0.1", int(next(ports)[1]), timeout=10)
            deadline = time.monotonic() + 60

            def ask(body, route="/recommend"):
                connection.request("POST", route, body, {"content-type": "application/json"})
                assert len(json.load(connection.getresponse())["items"]) == 10
                assert time.monotonic() < deadline

            for name, histories in (("a list of ids", ids), ("objects with times", lines)):
                bodies = [json.dumps({"history": history}).encode() for history in histories]
                rows.append(percentiles(f"HTTP, {name}", ask, bodies))
            bodies = [json.dumps({"cart": history[:3]}).encode() for history in ids]
            rows.append(percentiles("HTTP, a cart of 3", lambda b: ask(b, "/also-bought"), bodies))
        finally:
            server.terminate()
    sizes = np.quantile([len(history) for history in ids], [0.5, 0.99])
    title = "one person ({:,.0f} lines at the median, {:,.0f} at the 99th)".format(*sizes)
    table([title, "median ms", "99th percentile ms"], rows)


def main():
    train, test = judge().split_orders()
    fit = quality(train, test)
    audiences(fit, train, test)
    carts(fit, train, test)
    campaigns(fit, train)
    crowds(fit)
    with tempfile.TemporaryDirectory() as folder:
        latencies(fit, train, Path(folder) / "shop.tmx")


if __name__ == "__main__":
    main()
