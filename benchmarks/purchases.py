"""LDA and the mixture of multinomials on Complete Journey, beside the topic modellers.

It takes about three minutes, nearly all of them the peers'. With a file name as its argument, it
also plots perplexity against time there.
"""

import sys
import warnings
from functools import partial
from unittest import mock

import numpy as np
import polars as pl
import tomotopy
import topica
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import LatentDirichletAllocation
from timing import judge, table, timed

import tastemix as tm
from tastemix.estimation import search
from tastemix.likelihoods import pack
from tastemix.likelihoods.counts import CountLikelihood
from tastemix.models.topics import PurchaseMembership

warnings.simplefilter("ignore")


def documents(counts):
    rows = np.split(np.arange(counts.nnz), counts.indptr[1:-1])
    return [np.repeat(counts.indices[r], counts.data[r]).astype(str).tolist() for r in rows]


def over_all_items(counts, words, tastes):
    full = np.zeros((len(tastes), counts.shape[1]))
    full[:, np.array(list(words), int)] = tastes
    return full


# Each gives (the run, its seconds, tastes, profiles) for longer and longer runs, timing only fits.
def by_tastemix(counts, segments, lengths=(2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 20, 28, None)):
    data = tm.read_purchases(counts)
    for passes in lengths:
        with mock.patch.object(search, "MOST_PASSES", passes or search.MOST_PASSES):
            seconds, fit = timed(partial(tm.fit, data, segments, threads=2), 2)
        profiles = None if passes else fit.assign(data).select(r"^p\d+$").to_numpy()
        yield f"{passes} passes" if passes else "default", seconds, fit.estimate.weights, profiles


def by_tomotopy(counts, segments, lengths=(50, 100, 200, 400), eta=0.1):
    model, seconds = tomotopy.LDAModel(k=segments, eta=eta, seed=0), 0
    for words in documents(counts):
        model.add_doc(words)
    for sweeps in lengths:
        seconds += timed(partial(model.train, sweeps - model.global_step, workers=2), 1)[0]
        tastes = [model.get_topic_word_dist(k) for k in range(segments)]
        profiles = np.array([person.get_topic_dist() for person in model.docs])
        yield (
            f"{sweeps} sweeps",
            seconds,
            over_all_items(counts, model.used_vocabs, tastes),
            profiles,
        )


def by_topica(counts, segments):
    corpus = topica.Corpus.from_documents(documents(counts))
    for passes in (20, 50, 200) if segments < 50 else (20, 60):
        model = topica.LDA(segments, beta=0.1, sampler="cvb0", num_threads=2, seed=0)
        seconds, _ = timed(partial(model.fit, corpus, iters=passes, progress=False), 1)
        yield (
            f"{passes} CVB0 passes",
            seconds,
            over_all_items(counts, model.vocabulary, model.topic_word),
            None,
        )


def by_sklearn(counts, segments):
    for passes in (5, 20) if segments < 50 else (5,):
        model = LatentDirichletAllocation(segments, max_iter=passes, n_jobs=2, random_state=0)
        yield f"{passes} passes", timed(partial(model.fit, counts), 1)[0], model.components_, None


TOOLS = {
    "tastemix": by_tastemix,
    "tomotopy": by_tomotopy,
    "topica": by_topica,
    "scikit-learn": by_sklearn,
}


def curves():
    train, test = judge().split_people()
    items = np.unique(pl.concat([train, test])["item"])
    train, test = judge().counts(train, items), judge().counts(test, items)
    rows = [
        (segments, tool, run, seconds, judge().perplexity(tastes, test))
        for segments in (20, 100)
        for tool, fits in TOOLS.items()
        for run, seconds, tastes, _ in fits(train, segments)
    ]
    return pl.DataFrame(rows, ["segments", "tool", "run", "s", "perplexity"], orient="row")


def ratios(points):
    """For each peer's run, the first of tastemix's whole fits that predicts at least as well."""
    ours = points.filter(tool="tastemix")
    for segments, tool, run, seconds, level in points.filter(pl.col("tool") != "tastemix").rows():
        enough = ours.filter(pl.col("perplexity") <= level, segments=segments).rows()
        _, _, passes, spent, _ = enough[0] if enough else (None, None, "never", np.inf, None)
        yield segments, f"{tool}, {run}", level, seconds, passes, spent, seconds / spent


def plot(points, path):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    for axis, panel in zip(axes, points.partition_by("segments"), strict=True):
        for curve in panel.partition_by("tool"):
            axis.semilogx(curve["s"], curve["perplexity"], "o-", label=curve["tool"][0])
        axis.set(
            title=f"{panel['segments'][0]} segments", xlabel="seconds", ylabel="held-out perplexity"
        )
        axis.xaxis.set_major_formatter("{x:g}")
        axis.xaxis.set_minor_formatter("")
        axis.spines[["top", "right"]].set_visible(False)
    axes[0].legend(frameon=False)
    figure.savefig(path, dpi=110)


def kernel():
    """The E-step on one thread, beside the time that its 27 loads a vector take at two a cycle."""
    train = judge().split_people()[0]
    (shard,), _ = pack(data := tm.read_purchases(train), grain=10**9)
    centre = np.log(np.bincount(data.item, data.count)[None] / data.count.sum())
    for segments in (4, 20, 100):
        model = PurchaseMembership(
            CountLikelihood(len(data.items)), segments, 0.1, None, len(train)
        )
        theta = model.start(centre, np.random.default_rng(0))
        seconds, _ = timed(partial(model.expect, model.prepare(theta[None]), shard))
        yield segments, 1e9 * seconds / shard.size, 27 / 2 * segments / 16


def recovery():
    """Mean total variation from the truth of simulated LDA. tomotopy is given the true eta."""
    for people, items, segments, length, alpha, beta in [
        (4000, 400, 6, 5, 0.15, 0.05),
        (2500, 1500, 12, 20, 0.1, 0.02),
        (800, 600, 8, 150, 0.5, 0.1),
        (1500, 15, 3, 10, 0.2, 1.0),
        (4000, 12, 2, 6, 0.4, 1.0),
        (1200, 35, 5, 40, 0.3, 0.7),
        (2500, 120, 9, 25, 0.2, 0.5),
    ]:
        rng = np.random.default_rng(7)
        tastes = rng.dirichlet([beta] * items, segments)
        profiles = rng.dirichlet([alpha] * segments, people)
        counts = sparse.csr_array(rng.multinomial(length, profiles @ tastes))
        errors = []
        for fits in (
            by_tastemix(counts, segments, [None]),
            by_tomotopy(counts, segments, [1000], beta),
        ):
            _, _, found, theirs = next(fits)
            distance = abs(tastes[:, None] - found).sum(axis=2) / 2
            true, match = linear_sum_assignment(distance)
            errors.append(
                (distance[true, match].mean(), abs(profiles - theirs[:, match]).sum() / 2 / people)
            )
        yield (
            f"{people:,} people, {length} lines each, {segments} types, {items:,} items",
            *np.ravel(errors, "F").tolist(),
        )


def defaults():
    categories = tm.read_purchases(judge().category_log())
    seconds, fit = timed(lambda: tm.fit(categories, 8, model="mixture"))
    yield (
        "Eight multinomials on the categories",
        seconds,
        f"log-likelihood {fit.log_likelihood(categories):,.0f}",
    )
    log = tm.read_purchases(judge().log())
    seconds, fit = timed(lambda: tm.fit(log), 1)
    yield "The whole log with no options", seconds, f"{len(fit.segments())} segments"


def main():
    points = curves()
    shown = pl.col("run").is_in(["4 passes", "8 passes", "16 passes", "default"])
    table(points.columns, points.filter(shown, tool="tastemix").rows())
    columns = ["segments", "peer", "perplexity", "s", "tastemix needs", "its s", "times faster"]
    table(columns, ratios(points))
    if sys.argv[1:]:
        plot(points, sys.argv[1])
    table(["segments", "ns a cell", "fewest cycles a cell"], kernel())
    columns = [
        f"{what}, {tool}" for what in ("types", "profiles") for tool in ("tastemix", "tomotopy")
    ]
    table(["simulated data", *columns], recovery())
    table(["job", "s", "result"], defaults())


if __name__ == "__main__":
    main()
