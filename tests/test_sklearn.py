import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from tastemix.sklearn import LDA, MultinomialMixture


@pytest.mark.parametrize("estimator", [LDA, MultinomialMixture])
def test_the_estimators_pass_scikit_learn_s_checks(estimator):
    results = check_estimator(estimator(3, n_init=1), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("estimator", [LDA, MultinomialMixture])
def test_rows_are_grouped_by_their_type(estimator):
    rng = np.random.default_rng(0)
    tastes, labels = rng.dirichlet(np.full(40, 0.2), 3), rng.integers(3, size=300)
    counts = np.column_stack([rng.multinomial(30, tastes[labels]), np.zeros(300)])
    fitted = estimator(3).fit(counts)
    assert fitted.components_.shape == (3, 41)
    assert adjusted_rand_score(labels, fitted.transform(counts).argmax(axis=1)) == 1


def test_a_grid_search_is_not_rewarded_for_surplus_components():
    rng = np.random.default_rng(0)
    counts = rng.multinomial(12, rng.dirichlet([0.2] * 3, 600) @ rng.dirichlet([0.2] * 40, 3))
    search = GridSearchCV(LDA(n_init=1), {"n_components": [1, 3, 20]}, cv=2).fit(counts)
    assert search.best_params_ == {"n_components": 3}
