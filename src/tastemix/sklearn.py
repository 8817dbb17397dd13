"""Estimators for count matrices that fit into scikit-learn's pipelines and searches."""

from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np

import tastemix as tm
from tastemix.arrays import Floats, Ints
from tastemix.data import Purchases
from tastemix.errors import require
from tastemix.fitted.predicting import later_log_likelihood
from tastemix.fitted.scoring import log_likelihood, posteriors
from tastemix.readers.purchases.matrix import purchases_from_matrix

if not TYPE_CHECKING:
    require("sklearn", "sklearn")

from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import (
    check_is_fitted,
    check_non_negative,
    check_random_state,
    validate_data,
)


class _OnCounts(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Rows are people and columns are items.

    Attributes:
        components_: (segments, items) tastes, each summing to 1.
        weights_: (segments,) shares, largest first.
        fit_: The `tastemix.Fit`, whose items are the column numbers.
    """

    def __init__(
        self,
        n_components: int | None = 10,
        *,
        prior: float | None = None,
        n_init: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.prior = prior
        self.n_init = n_init
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the tastes. With `n_components=None`, their number too."""
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        self.fit_ = tm.fit(
            self._purchases(X, reset=True),
            self.n_components,
            prior=self.prior,
            starts=self.n_init,
            seed=int(seed),
            threads=None if self.n_jobs is None else effective_n_jobs(self.n_jobs),
            progress=False,
            **self._model_options(),
        )
        self.components_ = self.fit_.estimate.weights
        self.weights_ = self.fit_.estimate.parameters.shares
        self._n_features_out = len(self.weights_)
        return self

    def transform(self, X: Any) -> Floats:
        """(people, segments) memberships."""
        data = self._purchases(X)
        return posteriors(self.fit_.estimate, data).membership

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def _model_options(self) -> dict[str, Any]:
        raise NotImplementedError

    def _purchases(self, X: Any, reset: bool = False) -> Purchases:
        if not reset:
            check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float32, reset=reset)
        check_non_negative(X, type(self).__name__)
        return purchases_from_matrix(X)


class MultinomialMixture(_OnCounts):
    """A mixture of multinomials: one taste per person. `transform` gives the probability of each.

    Args:
        n_components: The number of segments. None chooses it.
        prior: Imaginary purchases of each item in each segment.
        n_init: The random starts to race.
        n_jobs: The threads to use. By default, every core.
        random_state: A seed, or a generator to draw one from.

    Examples:
        >>> from tastemix.sklearn import MultinomialMixture
        >>> counts = [[9, 1, 0], [8, 2, 0], [0, 1, 9], [0, 2, 8]]
        >>> MultinomialMixture(2).fit_transform(counts).shape
        (4, 2)
    """

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of a person."""
        data = self._purchases(X)
        return log_likelihood(self.fit_.estimate, data) / len(data.people)

    def predict(self, X: Any) -> Ints:
        """Each person's likeliest segment, counted from 0 as scikit-learn does."""
        return self.transform(X).argmax(axis=1)

    def _model_options(self) -> dict[str, Any]:
        return {"model": "mixture"}


class LDA(_OnCounts):
    """Latent Dirichlet allocation. `transform` gives each person's blend of the tastes.

    Args:
        n_components: The number of segments. None chooses it.
        alpha: The Dirichlet prior on people's blends. By default it is learned.
        prior: The Dirichlet prior on tastes, known as beta. By default it is learned.
        n_init: The random starts to race.
        n_jobs: The threads to use. By default, every core.
        random_state: A seed, or a generator to draw one from.

    Examples:
        >>> from tastemix.sklearn import LDA
        >>> counts = [[9, 1, 0], [8, 2, 0], [0, 1, 9], [0, 2, 8]]
        >>> LDA(2).fit_transform(counts).shape
        (4, 2)
    """

    def __init__(
        self,
        n_components: int | None = 10,
        *,
        alpha: float | None = None,
        prior: float | None = None,
        n_init: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            n_components, prior=prior, n_init=n_init, n_jobs=n_jobs, random_state=random_state
        )
        self.alpha = alpha

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log probability of half of each row's counts, given the other half."""
        seen, hidden = self._purchases(X).split(np.random.default_rng(0))
        scores, picks = later_log_likelihood(self.fit_.estimate, seen, hidden)
        return float(scores.sum() / max(picks.sum(), 1e-9))

    def _model_options(self) -> dict[str, Any]:
        return {"model": "lda", "alpha": self.alpha}
