"""The habits of other libraries' estimators, played by stand-ins so that none of them need be installed."""

import numpy as np
import pytest
from pytest import approx
from sklearn.base import BaseEstimator
from sklearn.datasets import load_iris
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fitdoctor as fd


class TakesCodes(GaussianNB):
    """As XGBClassifier."""

    def fit(self, X, y):
        if set(y) != set(range(len(set(y)))):
            raise ValueError("the classes must be 0, 1, ...")
        return super().fit(X, y)


class Forgetful(Ridge):
    """As Keras's wrappers."""

    def __sklearn_clone__(self):
        return type(self)(self.alpha)


@pytest.mark.parametrize("labels", [["c", "a", "b"], [3, 1, 7]])
@pytest.mark.parametrize("metric", ["brier", "error", "auc"])
def test_a_model_that_takes_only_codes_is_scored_on_any_labels(labels, metric):
    X, y = load_iris(return_X_y=True, as_frame=True)
    X, y = X.assign(kind=["u", "v"] * 75), np.array(labels)[y]
    coded, plain = (fd.tune(model, X, y, {}, metric=metric).table.cv[0] for model in (TakesCodes(), GaussianNB()))
    assert coded == approx(plain)


def test_a_fault_that_is_not_in_the_labels_keeps_its_own_message():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(fd.InputError, match="priors"):
        fd.tune(GaussianNB(priors=[1.0]), X, y + 1, {})


def test_a_model_that_loses_a_setting_when_cloned_is_refused_with_a_remedy_that_works():
    class Mended(Forgetful):
        __sklearn_clone__ = BaseEstimator.__sklearn_clone__

    X, y = load_iris(return_X_y=True)
    with pytest.raises(fd.InputError, match=r"forgetful__max_iter.*__sklearn_clone__"):
        fd.tune(make_pipeline(StandardScaler(), Forgetful(max_iter=5)), X, y, {})
    assert fd.tune(Mended(max_iter=5), X, y, {}).table.status[0] == "ok"


def test_a_model_that_takes_only_codes_is_finalized_with_the_users_labels():
    X, y = load_iris(return_X_y=True)
    final = fd.diagnose(X, np.array(["c", "a", "b"])[y], TakesCodes()).finalize()
    assert list(final.model.predict(X[[0, 50, 100]])) == ["c", "a", "b"]
