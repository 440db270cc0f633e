"""Cutting sweeps up and putting them together keeps every cell with its split and its candidate."""

import numpy as np
import pytest

from fitdoctor.losses import ABSOLUTE_ERROR
from fitdoctor.plan import Structure, k_fold
from fitdoctor.sweep import Sweep

PLAN = k_fold(Structure(8), 4, np.random.default_rng(0))


def labelled(splits, candidates):
    """Each cell holds 10 × split + candidate. `candidates` lists those of each split."""
    cells = 10.0 * np.array(splits)[:, None] + candidates
    texts = {place: str(value) for place, value in np.ndenumerate(cells) if value % 3 == 0}
    return Sweep(
        PLAN.with_splits([PLAN.splits[split] for split in splits]),
        [{"number": each} for each in candidates[0]],
        train={ABSOLUTE_ERROR: cells + 0.1},
        validation={ABSOLUTE_ERROR: cells[:, :, None] + 0.2},
        row_variance={ABSOLUTE_ERROR: cells + 0.3},
        nonzero=cells,
        outputs=[np.tile(row, (2, 1)) for row in cells],
        failures=texts,
        cautions={place: text + "!" for place, text in texts.items()},
    )


def assert_same(got, expected, but=()):
    assert list(got.plan.splits) == list(expected.plan.splits)
    for name in ("candidates", "train", "validation", "row_variance", "nonzero", "outputs", "failures", "cautions"):
        if name not in but:
            np.testing.assert_equal(getattr(got, name), getattr(expected, name), err_msg=name)


@pytest.fixture
def whole():
    return labelled(range(4), [range(3)])


def test_selecting_renumbers_cells_in_the_order_given(whole):
    assert_same(whole.select([3, 1], [2, 0]), labelled([3, 1], [[2, 0]]))


def test_joining_and_continuing_undo_a_selection(whole):
    assert_same(whole.select(candidates=[0]).joined(whole.select(candidates=[1, 2])), whole)
    assert_same(whole.select([0]).continued(whole.select([1, 2, 3])), whole)


def test_following_takes_one_candidate_of_each_split(whole):
    followed = whole.following([1, 2, 0, 0])
    assert_same(followed, labelled(range(4), [[1], [2], [0], [0]]), but=("candidates", "cautions"))
    assert (followed.candidates, followed.cautions) == ([{}], {})
