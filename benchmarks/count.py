"""How often the default finds the true number of segments in simulated studies, beside BIC.

    python benchmarks/count.py [REPEATS [FIRST_SEED [KIND ...]]]

A person's utility is common + apart x their segment's + spread x their own, each part standard
normal, with 300 to 2,000 people, spread 0.7 to 1.5, apart 0.8 to 1.2, and 1 to 6 segments. Each
repeat is one study of each count. The rule was tuned on seeds below 1,000.
"""

import sys
import warnings

import numpy as np
import polars as pl
from timing import table

import tastemix as tm

FAMILIES = [
    ("best-worst", "plain"),
    ("best-worst", "small"),  # one segment holds 8% of the people
    ("best-worst", "unequal"),  # each segment's spread is 0.6 to 1.4 times the usual
    ("best-worst", "correlated"),  # people vary far more in some directions than in others
    ("rankings", "plain"),
    ("conjoint", "plain"),
    ("purchases", "plain"),
]
COLUMNS = "exact", "too many", "with no segments"


def tastes(rng, segments, terms, twist):
    people = int(np.exp(rng.uniform(np.log(300), np.log(2_000))))
    spread, apart = rng.uniform(0.7, 1.5), rng.uniform(0.8, 1.2)
    shares = rng.dirichlet(np.full(segments, 12.0))
    if twist == "small" and segments > 1:
        shares = np.append(0.92 * rng.dirichlet(np.full(segments - 1, 12.0)), 0.08)
    segment, own = rng.choice(segments, people, p=shares), rng.standard_normal((people, terms))
    if twist == "unequal":
        own *= rng.uniform(0.6, 1.4, segments)[segment, None]
    if twist == "correlated":
        scales, turn = 0.75 ** np.arange(terms), np.linalg.qr(rng.standard_normal((terms, terms)))
        own = own * (scales / np.sqrt((scales**2).mean())) @ turn.Q
    centres = rng.standard_normal(terms) + apart * rng.standard_normal((segments, terms))
    return centres[segment] + spread * own


def long_table(**columns):
    """From arrays (people, tasks, alternatives)."""
    person, task, _ = np.indices(next(iter(columns.values())).shape)
    columns = {"person": person, "task": task} | columns
    return pl.DataFrame({name: values.ravel() for name, values in columns.items()})


def picked(utility, rng):
    return (utility + rng.gumbel(size=utility.shape)).argmax(axis=2)[..., None] == np.arange(4)


def best_worst(taste, rng):
    """12 tasks of 4, from 14 items."""
    decks = np.argsort(rng.random((len(taste), 4, taste.shape[1])), axis=2)
    item = decks[:, :, :12].reshape(-1, 12, 4)
    utility = np.take_along_axis(taste[:, None], item, axis=2)
    best = picked(utility, rng)
    worst = picked(np.where(best, -np.inf, -utility), rng)
    return tm.read_choices(long_table(item=item, best=best, worst=worst))


def rankings(taste, rng):
    """One full ranking of 12 items."""
    item = np.argsort(-(taste + rng.gumbel(size=taste.shape)), axis=1)[:, None]
    return tm.read_rankings(long_table(item=item, rank=np.indices(item.shape)[2] + 1).drop("task"))


def conjoint(taste, rng):
    """14 tasks of 4, with a price of four levels and nine features."""
    terms = rng.integers(0, 2, (len(taste), 14, 4, taste.shape[1])).astype(float)
    terms[..., 0] = rng.integers(0, 4, terms.shape[:3]) / 2
    chosen = picked(np.einsum("ptaj,pj->pta", terms, taste), rng)
    columns = {f"x{j}": terms[..., j] for j in range(taste.shape[1])}
    answers = long_table(item=np.indices(chosen.shape)[2], chosen=chosen, **columns)
    return tm.read_choices(answers, attributes=list(columns))


def purchases(taste, rng):
    """About 40 purchases, from 100 items."""
    weights = np.exp(taste) / np.exp(taste).sum(axis=1, keepdims=True)
    counts = rng.multinomial(5 + rng.geometric(1 / 35, len(taste)), weights)
    person, item = (np.repeat(index, counts[counts > 0]) for index in counts.nonzero())
    return tm.read_purchases(pl.DataFrame({"person": person, "item": item}))


KINDS = {
    "best-worst": (best_worst, 14),
    "rankings": (rankings, 12),
    "conjoint": (conjoint, 10),
    "purchases": (purchases, 100),
}


def study(kind, twist, segments, seed):
    rng = np.random.default_rng([seed, segments, FAMILIES.index((kind, twist))])
    answer, terms = KINDS[kind]
    return answer(tastes(rng, segments, terms, twist), rng)


def accuracy(kind, twist, seeds):
    truth, found = [], {"reproducibility": [], "bic": []}
    for seed in seeds:
        for segments in range(1, 7):
            data = study(kind, twist, segments, seed)
            truth.append(segments)
            for criterion, counts in found.items():
                # Naming the default's own model saves fitting a spread, and changes no count.
                model = "lda" if kind == "purchases" and criterion != "bic" else "mixture"
                starts = 6 if criterion == "bic" else None
                fit = tm.fit(data, model=model, criterion=criterion, starts=starts)
                counts.append(len(fit.segments()))
    row, truth = [f"{kind}, {twist}", len(truth)], np.array(truth)
    for counts in map(np.array, found.values()):
        none = f"{counts[truth == 1].min()} to {counts[truth == 1].max()}"
        row += [int((counts == truth).sum()), int((counts > truth).sum()), none]
    return row


def main(repeats=1, first=1_000, *kinds):
    warnings.simplefilter("ignore")
    seeds = range(int(first), int(first) + int(repeats))
    families = [family for family in FAMILIES if not kinds or family[0] in kinds]
    header = ["study", "studies"]
    header += [f"{rule}: {what}" for rule in ("default", "BIC") for what in COLUMNS]
    table(header, (accuracy(*family, seeds) for family in families))


if __name__ == "__main__":
    main(*sys.argv[1:])
