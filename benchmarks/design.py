"""Designs: D-error beside random and real ones, time, and promised against achieved precision."""

import numpy as np
import polars as pl
from timing import public, table, timed

import tastemix as tm
from tastemix.design.information import d_error, effects_coding, information

SIZES = [6, 6, 5, 3, 2, 5]  # of cruise's attributes
STARTS = np.cumsum([0, *SIZES[:-1]])
FITS, PEOPLE = 40, 300
rng = np.random.default_rng(0)


def concepts(frame):
    return frame.to_numpy()[:, 3:].reshape(-1, 15, 4, 6) - 1 + STARTS


def sets(design):
    frame = design.to_frame()
    return frame.to_numpy()[:, 2:].reshape(300, frame["Set"].max(), -1, 1) - 1


def d_errors(codes, sizes):
    """Overall, and of the median and the worst version."""
    each = [information(version, np.zeros(sum(sizes)), worst=len(sizes) == 1) for version in codes]
    alone = sorted(d_error(matrix, sizes) for matrix in each)
    figures = d_error(np.mean(each, axis=0), sizes), alone[len(alone) // 2], alone[-1]
    return [f"{figure:.3f}" for figure in figures]


def fitted(codes, best, worst=None):
    """Centred utilities from one logit of answers (people, tasks)."""
    person, task, place = np.indices(codes.shape[:3]).reshape(3, -1)
    frame = {"person": person, "task": task, "best": place == best[person, task]}
    if worst is not None:
        frame |= {"item": codes.ravel(), "worst": place == worst[person, task]}
        data = tm.read_choices(pl.DataFrame(frame), best="best", worst="worst")
        utility = np.log(
            tm.fit(data, 1, model="mixture").tastes().sort("item")["weight"].to_numpy()
        )
        return utility - utility.mean()
    coding = effects_coding(SIZES)
    terms = {f"x{n:02}": x for n, x in enumerate(coding[codes].sum(axis=3).reshape(-1, 21).T)}
    frame = pl.DataFrame(frame | {"item": place} | terms)
    data = tm.read_choices(frame, chosen="best", attributes=list(terms))
    found = tm.fit(data, 1, model="mixture").coefficients().sort("term")
    return coding @ found["estimate"].to_numpy()


def simulated(codes, truth, spread=0.0):
    tastes = truth + spread * rng.standard_normal((len(codes), len(truth)))
    utility = tastes[np.arange(len(codes))[:, None, None, None], codes].sum(axis=3)
    best = (utility + rng.gumbel(size=utility.shape)).argmax(axis=2)
    rest = np.where(np.arange(codes.shape[2]) == best[..., None], -np.inf, -utility)
    worst = (rest + rng.gumbel(size=utility.shape)).argmax(axis=2)
    return fitted(codes, best, worst if codes.shape[3] == 1 else None)


def achieved(name, design, estimates, guess=None):
    actual = np.sqrt(np.var(estimates, axis=0, ddof=1).mean())
    promised = np.sqrt((design.precision(PEOPLE, utilities=guess)["std_error"] ** 2).mean())
    return [name, f"{promised:.4f}", f"{actual:.4f}", f"{actual / promised:.2f}"]


if __name__ == "__main__":
    levels = public("choices/cruise-levels.csv")
    real = concepts(pl.read_csv(public("choices/cruise-design.csv")))
    rows, designs = [], {}
    for overlap in (0.2, 0):
        seconds, designs[overlap] = timed(
            lambda overlap=overlap: tm.design_conjoint(levels, tasks=15, overlap=overlap), 2
        )
        errors = d_errors(concepts(designs[overlap].to_frame()), SIZES)
        rows.append(["cruise", f"tastemix, overlap {overlap}", *errors, seconds])
    rows.append(["cruise", "the study's own", *d_errors(real[:300], SIZES), ""])
    random = rng.integers(SIZES, size=(300, 15, 4, 6)) + STARTS
    rows.append(["cruise", "random", *d_errors(random, SIZES), ""])
    for items in (20, 60):
        seconds, designs[items] = timed(lambda items=items: tm.design_maxdiff(items), 2)
        random = rng.random((300, items * 3 // 5, items)).argsort()[..., :5, None]
        rows.append(
            [f"{items} items", "tastemix", *d_errors(sets(designs[items]), [items]), seconds]
        )
        rows.append([f"{items} items", "random", *d_errors(random, [items]), ""])
    table(["study", "design", "D-error", "median version", "worst version", "seconds"], rows)

    rows = []
    for name, design, codes in (
        ("MaxDiff", designs[20], sets(designs[20])),
        ("conjoint", designs[0.2], concepts(designs[0.2].to_frame())),
    ):
        sizes = SIZES if name == "conjoint" else [20]
        truth = np.concatenate([np.linspace(-1, 1, size) for size in sizes])
        equal = [simulated(codes, 0 * truth) for _ in range(FITS)]
        unequal = [simulated(codes, truth) for _ in range(FITS)]
        varied = [simulated(codes, truth, 1.0) for _ in range(FITS)]
        rows.append(achieved(f"{name}, equal utilities", design, equal))
        rows.append(achieved(f"{name}, utilities from -1 to 1, given", design, unequal, truth))
        rows.append(achieved(f"{name}, the same, not given", design, unequal))
        rows.append(achieved(f"{name}, and people vary with sd 1", design, varied))
    answers = pl.read_csv(public("choices/cruise-answers.csv"))
    seen = real[answers["sys_CBCVersion_CBC"].to_numpy() - 1]
    picks = answers.select("^CBC_Random.*$").to_numpy() - 1
    samples = rng.integers(len(seen), size=(FITS, PEOPLE))
    resampled = [fitted(seen[people], picks[people]) for people in samples]
    rows.append(achieved("cruise's real people, resampled", designs[0.2], resampled))
    table([f"{FITS} fits of {PEOPLE} people", "promised error", "achieved", "ratio"], rows)
