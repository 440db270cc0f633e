"""The floor: the lowest loss that a stack of diverse models could reach. It bounds the noise from above."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from fitdoctor.metrics import brier_scale
from fitdoctor.plan import Plan
from fitdoctor.tables.target import Target


def residuals(target: Target, rows: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """(cells, models), scaled so that their squares sum to the rows' total squared loss."""
    if target.classes is None:
        return predicted - target.values[rows, None]
    missed = predicted - np.eye(len(target.classes))[target.values[rows]][:, None]
    return missed.transpose(0, 2, 1).reshape(-1, predicted.shape[1]) * np.sqrt(brier_scale(len(target.classes)))


def within_range(target: Target, train: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Predictions held near the training targets' range, so that one wild row cannot spoil a good model."""
    if target.classes is not None:
        return predicted
    low, high = target.values[train].min(), target.values[train].max()
    return np.clip(predicted, low - (high - low) / 4, high + (high - low) / 4)


def _best_mix(products: np.ndarray) -> np.ndarray:
    """Non-negative weights with sum 1 that minimise wᵀ·products·w."""
    scale = products.diagonal().min()
    if scale <= 0:
        return np.eye(len(products))[products.diagonal().argmin()]
    values, vectors = np.linalg.eigh(products / scale)
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
    weights = nnls(np.vstack([root, np.ones(len(root))]), np.eye(len(root) + 1)[-1], maxiter=1000)[0]
    return weights / weights.sum()


@dataclass(frozen=True)
class Stack:
    """A mix of models for each split, with weights learned on the other folds of its repeat."""

    weights: np.ndarray  # (splits, models)
    predictions: Sequence[np.ndarray]  # per split: (rows, 1[, classes])

    @classmethod
    def of(cls, target: Target, plan: Plan, predictions: Sequence[np.ndarray]) -> "Stack":
        products, tamed = [], []
        for split, predicted in zip(plan.splits, predictions, strict=True):
            tamed.append(within_range(target, split.train, predicted))
            missed = residuals(target, split.validation, tamed[-1])
            products.append(missed.T @ missed)
        weights = np.array([_best_mix(np.array(products)[others].sum(axis=0)) for others in plan.other_folds()])
        return cls(weights, [np.einsum("rm...,m->r...", *pair)[:, None] for pair in zip(tamed, weights, strict=True)])

    def loss_without_variance(self, target: Target, plan: Plan, halves: Sequence[np.ndarray]) -> np.ndarray:
        """Per fold, the mean of (y − fA)(y − fB) over the stack's two half fits, whose errors are independent.

        `halves` holds (rows, models[, classes]) for each half of each fold in turn.
        """
        losses = []
        for fold, split in enumerate(plan.splits):
            first, second = (
                residuals(target, split.validation, within_range(target, split.train, half)) @ self.weights[fold]
                for half in halves[2 * fold : 2 * fold + 2]
            )
            losses.append(first @ second / len(split.validation))
        return np.array(losses)
