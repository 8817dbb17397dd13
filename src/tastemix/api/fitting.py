"""The ways to come by a fit: learn it, load it, or state it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from tastemix._kernels import ahead
from tastemix.analysis.segment_shares import ShareRefits
from tastemix.analysis.shown import Shown
from tastemix.api.progress import Listener, tracking
from tastemix.api.results import Fit
from tastemix.data import Data, Rankings
from tastemix.errors import InputError, listed, notify
from tastemix.estimation.checkpoint import Checkpoint, fingerprint
from tastemix.estimation.cluster import Cluster
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads
from tastemix.fitted import storage
from tastemix.fitted.verdict import Directions, RunnersUp, Verdict
from tastemix.inference.factors import CovarianceFactors
from tastemix.inference.subgroups import Baseline
from tastemix.learning import warm_start
from tastemix.learning.options import Options, whole
from tastemix.messages import Option
from tastemix.recommend import recommender
from tastemix.selection.learn import learn, on_the_scale_of_people

# What a model file may hold beside the parameters.
PARTS = (
    *(Verdict, RunnersUp, Directions, Shown),
    *(CovarianceFactors, Baseline, ShareRefits),
    *recommender.PARTS,
)


def fit(
    data: Data,
    segments: int | Iterable[int] | None = None,
    *,
    model: str | None = None,
    criterion: str | None = None,
    method: str = "em",
    prior: float | None = None,
    alpha: float | Sequence[float] | None = None,
    covariates: str | Sequence[str] | None = None,
    constraints: Mapping[str, str | Sequence[Any]] | None = None,
    starts: int | None = None,
    seed: int = 0,
    overlap: float | None = None,
    affinity: float | None = None,
    second_stage: str | None = None,
    start: Fit | str | os.PathLike[str] | None = None,
    threads: int | None = None,
    client: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | Listener | None = None,
) -> Fit:
    """Learn the kinds of taste in `data`.

    Args:
        data: From `read_rankings`, `read_choices` or `read_purchases`.
        segments: How many, or the counts to choose among. By default the count is searched for.
        model: "mixture", "hierarchical", "ballot", "lda", "plsa" or "shared", with nothing added.
            By default purchases get "lda". Rankings and choices get the segments of "mixture", with
            whatever held-out people support, such as a spread of tastes around each segment.
        criterion: What chooses the number of segments. "reproducibility" (the default) takes the
            most that another sample would give again; "bic" and "held_out" go by fit alone.
        method: "em", or "common-neighbors" for the paper's algorithm on rankings.
        prior: Imaginary picks per item that keep estimates finite. 0 is maximum likelihood.
        alpha: LDA's Dirichlet prior on profiles: a number, or one per segment. Learned by default.
        covariates: Columns about people, such as age, that predict their segment, or in model
            "hierarchical" their taste.
        constraints: For each attribute "increasing", "decreasing", "free", or its levels from the
            worst to the best. They hold for every segment and person. Unless `model` is named,
            the price is decreasing by default; `{}` leaves everything free.
        starts: The random starts to race. By default more for more segments, fewer for vast data.
        seed: The same data and seed give the same result, whatever the threads or the row order.
        overlap: For Common Neighbors, the least part of their items that neighbours share (0.5).
        affinity: For Common Neighbors, the least Kendall's tau between neighbours (0.5).
        second_stage: For Common Neighbors, "likelihood" (default) or "rank-centrality".
        start: An earlier fit, or its file, to bring up to date. People and items may have changed.
            Its segments keep their numbers and names.
        threads: By default, every core.
        client: A `dask.distributed.Client` to run on. The result equals the local one.
        checkpoint: A folder in which to record progress, so that a killed fit resumes.
        progress: Show a bar (by default, on a terminal), or call this with each line of status.

    Returns:
        The fit. Its `notes` say what to know before trusting it.

    Raises:
        InputError: An option does not suit the data, or the data has no finite estimate.

    Examples:
        >>> survey = tm.read_rankings("examples/drinks.csv", unranked="worse")
        >>> tm.fit(survey, 3, model="mixture").segments()["share"].round(2).to_list()
        [0.38, 0.37, 0.25]
    """
    if not isinstance(data, Data):
        raise InputError(
            f"Cannot fit a {type(data).__name__}. Read it first with tm.read_rankings, "
            "tm.read_choices or tm.read_purchases."
        )
    for name, path in (
        ("checkpoint", checkpoint),
        ("start", None if isinstance(start, Fit) else start),
    ):
        if not isinstance(path, str | os.PathLike | None):
            raise InputError(f"{name} must be a path, not {path!r}.")
    data, rescaled = on_the_scale_of_people(data)
    cluster = None if client is None else Cluster(client)
    worked_on = data.on(cluster) if cluster else data
    given = {
        "segments": segments,
        "model": model,
        "criterion": criterion,
        "method": method,
        "prior": prior,
        "alpha": alpha,
        "covariates": covariates,
        "constraints": constraints,
        "starts": starts,
        "seed": seed,
        "overlap": overlap,
        "affinity": affinity,
        "second_stage": second_stage,
    }
    earlier = None if start is None else (start if isinstance(start, Fit) else load(start)).estimate
    options = (
        Options.checked(data, **given)
        if earlier is None
        else warm_start.options(earlier, data, given)
    )
    record = None
    if checkpoint is not None:
        origin = () if earlier is None else earlier.parameters.arrays().values()
        identity = {
            "data": fingerprint(*worked_on.map(fingerprint)),
            "start": fingerprint(*origin),
            "version": version("tastemix"),
        }
        record = Checkpoint(checkpoint, identity | options.settings())
    count = None if threads is None else whole("threads", threads, 1, 1_024)
    if ahead.is_worthwhile(model, threads):
        ahead.begin(_scene_of(data))
    with Threads(count) as local, tracking(progress) as tracker:
        driver = Driver(cluster or local, tracker.on_pass, record)
        estimate = learn(worked_on, options, driver, tracker.announce, earlier)
    ahead.finish()
    if options.covariates and estimate.segments == 1 and not estimate.model.personal:
        raise InputError(
            f"{listed(options.covariates)} had no part in the fit: with one segment and no spread "
            "of tastes, there is nothing for a covariate to predict. Leave out ",
            Option("covariates"),
            ", ask for more ",
            Option("segments"),
            ", or give ",
            Option("model", "hierarchical"),
            ".",
        )
    estimate = replace(estimate, notes=(*rescaled, *estimate.notes))
    estimate = estimate.with_part(Shown.of(estimate, worked_on))
    for note in estimate.notes:
        notify(note)
    return Fit(estimate, data)


def _scene_of(data: Data) -> str:
    """What to rehearse for a first fit. The first hundred rankings tell whether there are ties."""
    if not isinstance(data, Rankings):
        return ahead.scene_of(data.kind)
    tied = data.picks(np.arange(min(len(data.tasks), 100))).tied is not None
    return ahead.scene_of(data.kind, data.is_open, tied)


def load(path: str | os.PathLike[str]) -> Fit:
    """Open a model that `Fit.save` or `tastemix fit` wrote, in this or any earlier release.

    Args:
        path: The model file.

    Returns:
        The fit. It holds no people, so a method that needs them must be given the data.

    Raises:
        InputError: The file is missing, damaged or incomplete, or was saved by a newer release.

    Examples:
        >>> tm.from_tastes({"milk": 1, "tea": 3}).save("known.tmx")
        >>> tm.load("known.tmx").kind
        'rankings'
    """
    return Fit(storage.load(path, PARTS))
