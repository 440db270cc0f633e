"""How a linear model's weights change with its penalty."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fitdoctor.data.dataset import Dataset
from fitdoctor.models.linear import LinearModel, fit_path
from fitdoctor.solvers.terms import term_names
from fitdoctor.solvers.training_set import TrainingSet


def weight_path(model: LinearModel, alphas: Sequence[float], dataset: Dataset, rows: np.ndarray) -> pd.DataFrame:
    """Standardised weights fitted on the rows: a row per alpha, and a column per term (and class, if over two)."""
    sample, classes = dataset.sample(rows), dataset.target.classes
    train = TrainingSet.whole(sample.x, sample.target.values, model.degree)
    columns = pd.Index(term_names(sample.encoder.names(dataset.features), model.degree), name="term")
    if classes is not None and len(classes) > 2:
        columns = pd.MultiIndex.from_product([classes, columns], names=["class", "term"])
    index, deviations = np.unique(np.array(alphas, dtype=float)), train.deviations(model.degree)
    weights = np.empty((len(index), len(columns)))
    for positions, fitted, _ in fit_path(
        train, dataset.target.class_count, model.degree, index, model.l1_ratio, model.scale
    ):
        weights[positions] = (np.moveaxis(fitted.in_monomials()[0], 0, -1) * deviations).reshape(len(positions), -1)
    return pd.DataFrame(weights, pd.Index(index, name="alpha"), columns)
