"""Adds skore's overfitting and underfitting checks to the first seed's cases at 300 and 1,000 rows."""

import pickle
import sys
import warnings
from pathlib import Path

import skore
from calibration_cases import numeric, table_of
from known_truth import DEVELOPMENT, REPORTING, learners

LABELS = {(): "good", ("SKD001",): "overfit", ("SKD002",): "underfit", ("SKD001", "SKD002"): "both"}

warnings.simplefilter("ignore")
path = Path(sys.argv[1])
cases = pickle.loads(path.read_bytes())
for case in cases:
    if case["rows"] in (300, 1000) and case["seed"] == cases[0]["seed"]:
        problem = (DEVELOPMENT | REPORTING)[case["problem"]]
        table, y, _, _ = table_of(case["problem"], problem, case["rows"], case["seed"])
        checks = skore.evaluate(learners(problem)[case["learner"]], numeric(table), y).checks
        found = checks.summarize(ignore=[name[:6] for name in checks.available()[2:]]).frame()
        case["skore"] = LABELS[tuple(sorted(found.code[found.section == "issue"]))]
path.write_bytes(pickle.dumps(cases))
