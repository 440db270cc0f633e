"""A regression diagnosis's families, grids, folds and curve, written plainly with scikit-learn.

It is a little less than a diagnosis: it leaves out the stack, the stability selection and the sparsity curve.
"""

import warnings

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import ElasticNet, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, RepeatedKFold, learning_curve
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer, StandardScaler


class SampledProcess(RegressorMixin, BaseEstimator):
    """A Gaussian process with a length scale per column, learned on as many rows as fitdoctor's is."""

    def fit(self, x, y):
        kernel = ConstantKernel() * RBF(np.full(x.shape[1], np.sqrt(x.shape[1]))) + WhiteKernel(0.2)
        learned = GaussianProcessRegressor(kernel, normalize_y=True).fit(x[:380], y[:380]).kernel_
        self.process_ = GaussianProcessRegressor(learned, normalize_y=True, optimizer=None).fit(x, y)
        return self

    def predict(self, x):
        return self.process_.predict(x)


def plain_study(x, y):
    """The best family's validation loss."""
    warnings.simplefilter("ignore")
    degrees, rows = {"polynomialfeatures__degree": [1, 2, 3]}, 0.8 * len(y)
    network = MLPRegressor(learning_rate_init=0.005, batch_size=32, max_iter=100, early_stopping=True)
    families = [
        ([PolynomialFeatures(), StandardScaler(), Ridge()], degrees | {"ridge__alpha": rows * np.logspace(-6, 3, 37)}),
        (
            [PolynomialFeatures(), StandardScaler(), ElasticNet()],
            degrees | {"elasticnet__l1_ratio": [0.5, 1], "elasticnet__alpha": y.std() * np.logspace(-4, 0.5, 19)},
        ),
        ([SplineTransformer(n_knots=12), RidgeCV(np.logspace(-4, 3, 15))], {}),
        ([StandardScaler(), SampledProcess()], {}),
        (
            [HistGradientBoostingRegressor(early_stopping=False, min_samples_leaf=8)],
            {
                "histgradientboostingregressor__max_depth": [1, 3, 5],
                "histgradientboostingregressor__max_iter": [3, 6, 12, 25, 40, 60, 90, 140, 200],
            },
        ),
        (
            [StandardScaler(), network],
            [
                {"mlpregressor__hidden_layer_sizes": [(8,)]},
                {"mlpregressor__hidden_layer_sizes": [(64, 32)], "mlpregressor__alpha": [0, 0.02, 0.2]},
            ],
        ),
    ]
    options = {"scoring": "neg_mean_squared_error", "n_jobs": -1}
    folds = RepeatedKFold(n_splits=5, n_repeats=3, random_state=0)
    searches = [
        GridSearchCV(make_pipeline(*steps), grid, cv=folds, return_train_score=True, **options).fit(x, y)
        for steps, grid in families
    ]
    best = max(searches, key=lambda search: search.best_score_)
    learning_curve(best.best_estimator_, x, y, train_sizes=[0.125, 0.25, 0.5, 1], cv=5, **options)
    return -best.best_score_
