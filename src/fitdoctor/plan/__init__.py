"""Plans: which rows train and which validate, as row positions only."""

from fitdoctor.plan.dealing import Structure, partition
from fitdoctor.plan.folds import Plan, Split, k_fold, make_plan
from fitdoctor.plan.subsets import disjoint_parts, nested_subsets, smallest_subset

__all__ = [
    "Plan",
    "Split",
    "Structure",
    "disjoint_parts",
    "k_fold",
    "make_plan",
    "nested_subsets",
    "partition",
    "smallest_subset",
]
