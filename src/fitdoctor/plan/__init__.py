"""Plans: which rows train and which validate, as row positions only."""
# ruff: noqa: F401

from fitdoctor.plan.dealing import Structure, partition
from fitdoctor.plan.folds import Plan, Split, k_fold, make_plan
from fitdoctor.plan.subsets import disjoint_parts, nested_subsets, smallest_subset
