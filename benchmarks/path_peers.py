"""Runs one peer on one saved problem, in the peers' own environment. paths.py calls it.

Each peer gets standardised columns, the same penalties and its default tolerance, and is timed on fitting alone.
"""

import sys
import time
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

# After this long, the remaining folds are taken to cost as much as those that ran.
ENOUGH_SECONDS = 2.0


def centred(solve):
    def fit(x, y, alphas, l1_ratio):
        weights = solve(np.asfortranarray(x - x.mean(axis=0)), y - y.mean(), alphas, l1_ratio)
        return weights, y.mean() - weights @ x.mean(axis=0)

    return fit


@centred
def lasso_cv(x, y, alphas, l1_ratio):
    """What LassoCV and ElasticNetCV run on each fold."""
    from sklearn.linear_model import enet_path

    return enet_path(x, y, l1_ratio=l1_ratio, alphas=alphas)[1].T


@centred
def lars(x, y, alphas, l1_ratio):
    from sklearn.linear_model import lars_path

    knots, _, weights = lars_path(x, y, Gram="auto", method="lasso", alpha_min=alphas[-1], max_iter=10_000)
    return np.array([np.interp(-alphas, -knots, term) for term in weights]).T


@centred
def skglm(x, y, alphas, l1_ratio):
    from skglm import ElasticNet

    return ElasticNet(l1_ratio=l1_ratio, fit_intercept=False).path(x, y, alphas)[1].T


def adelie(x, y, alphas, l1_ratio):
    import adelie

    options = {"alpha": l1_ratio, "lmda_path": alphas, "early_exit": False, "progress_bar": False}
    state = adelie.grpnet(np.asfortranarray(x), adelie.glm.gaussian(y), **options)
    return state.betas.toarray(), state.intercepts


def glmnet(x, y, alphas, l1_ratio):
    from glmnet import GaussNet, LogNet, MultiClassNet

    kind = GaussNet if y.dtype.kind == "f" else LogNet if y.max() == 1 else MultiClassNet
    # For a quantity, glmnet divides the ridge part by the target's standard deviation.
    l1, l2 = l1_ratio, (1 - l1_ratio) * (y.std() if kind is GaussNet else 1)
    model = kind(lambda_values=alphas * (l1 + l2), alpha=l1 / (l1 + l2), standardize=False)
    model.fit(np.asfortranarray(x), y)
    return model.coefs_, model.intercepts_


def logistic_cv(x, y, alphas, l1_ratio):
    from sklearn.linear_model import LogisticRegressionCV

    rows = np.arange(len(y))
    solver = "lbfgs" if l1_ratio == 0 else "liblinear" if l1_ratio == 1 and y.max() == 1 else "saga"
    options = {"solver": solver, "scoring": "neg_log_loss", "refit": solver == "saga", "use_legacy_attributes": False}
    few = np.unique(y, return_index=True)[1]
    model = LogisticRegressionCV(Cs=1 / (alphas * len(y)), l1_ratios=[l1_ratio], cv=[(rows, few)], **options)
    path = np.moveaxis(model.fit(x, y).coefs_paths_[0, 0], 1, 2)
    return path[:, :-1], path[:, -1]


def glum(x, y, alphas, l1_ratio):
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(family="binomial", alpha=list(alphas), alpha_search=True, l1_ratio=l1_ratio)
    model.fit(x, y)
    return model.coef_path_, model.intercept_path_


def main(peer, problem_file, result_file):
    problem, fit = np.load(problem_file), globals()[peer]
    x, y, alphas, l1_ratio, folds = (problem[name] for name in ("x", "y", "alphas", "l1_ratio", "folds"))
    warnings.simplefilter("ignore")
    some = np.argsort(y)[:: max(1, len(y) // 400)]
    fit(x[some, :5], y[some], alphas[:2], float(l1_ratio))  # imports and compilation
    times, first = [], None
    with threadpool_limits(1):
        while len(times) <= folds.max() and sum(times) < ENOUGH_SECONDS:
            started = time.perf_counter()
            train = folds != len(times)
            path = fit(x[train], y[train], alphas, float(l1_ratio))
            times.append(time.perf_counter() - started)
            first = first or path
    np.savez(result_file, seconds=np.mean(times) * (folds.max() + 1), weights=first[0], intercepts=first[1])


if __name__ == "__main__":
    main(*sys.argv[1:])
