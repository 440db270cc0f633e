"""Mixing models on held-out predictions. The best mix's loss bounds the noise from above."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from fitdoctor.data.target import Target
from fitdoctor.sweep import Sweep, of_predictions

# Predictions are held to the targets' range, widened by this share on each side.
RANGE_MARGIN = 0.25


def within_range(target: Target, sweep: Sweep) -> Sweep:
    """Predictions held near the training targets' range, so that one wild row cannot spoil a good model."""
    if target.classes is not None:
        return sweep
    held = []
    for split, predicted in zip(sweep.plan.splits, sweep.outputs or [], strict=True):
        seen = target.values[split.train]
        held.append(
            np.clip(predicted, seen.min() - RANGE_MARGIN * np.ptp(seen), seen.max() + RANGE_MARGIN * np.ptp(seen))
        )
    return replace(sweep, outputs=held)


def residual_products(target: Target, members: Sequence[Sweep]) -> np.ndarray:
    """(splits, members, members): the squared loss of any mix is a quadratic form in these."""
    products = []
    for split, *predicted in zip(members[0].plan.splits, *(member.predictions for member in members), strict=True):
        truth = target.task.loss.ideal(target.values[split.validation], target.class_count)
        missed = np.array([(each[:, 0] - truth).ravel() for each in predicted])
        products.append(missed @ missed.T)
    return np.array(products)


def best_mix(products: np.ndarray) -> np.ndarray:
    """Non-negative weights with sum 1 that minimise wᵀ·products·w."""
    sizes = np.sqrt(products.diagonal())
    if sizes.min() <= 0:
        return np.eye(len(products))[sizes.argmin()]
    values, vectors = np.linalg.eigh(products / np.outer(sizes, sizes))
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
    scaled = nnls(np.vstack([root, sizes.min() / sizes]), np.eye(len(root) + 1)[-1], maxiter=1000)[0]
    return scaled / sizes / np.sum(scaled / sizes)


def mix(target: Target, members: Sequence[Sweep], weights: np.ndarray) -> Sweep:
    """The weighted mean of the members' predictions. `weights` may have a row per split."""
    first = members[0]
    mixed = []
    for split, shares in enumerate(np.broadcast_to(weights, (len(first.plan.splits), len(members)))):
        outputs = [(member.outputs or [])[split] for member in members]
        rows = min(map(len, outputs))  # training rows are mixed only where all members predicted them
        mixed.append(np.tensordot(shares, [each[:rows] for each in outputs], axes=1))
    return of_predictions(first.plan, target.values, mixed, tuple(first.validation))


def stack(target: Target, members: Sequence[Sweep]) -> tuple[Sweep, np.ndarray]:
    """Each fold's mix, with weights learned on the other folds of its repeat; and the weights learned on all."""
    products = residual_products(target, members)
    weights = np.array([best_mix(products[others].sum(axis=0)) for others in members[0].plan.other_folds()])
    return mix(target, members, weights), best_mix(products.sum(axis=0))
