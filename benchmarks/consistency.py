"""Whether any summary contradicts itself, over diagnoses of known problems with many models.

python benchmarks/consistency.py [COUNT]
"""

import sys
import warnings
from collections import Counter

import numpy as np
from joblib import Parallel, delayed
from known_truth import DEVELOPMENT, REPORTING, learners

import fitdoctor as fd


def contradictions(record, summary):
    """The rules that this record and its printed summary break."""
    said, verdict, outlook = " ".join(summary.split()), record["verdict"], record["more_data_outlook"]
    loss, floor, baseline = record["model"]["cv"]["value"], record["floor"], record["baseline"]
    free = max((step["gain"]["value"] for step in record["next_steps"] if step["measured"]), default=0)
    rows = [step["gain"]["value"] for step in record["next_steps"] if not step["measured"]]
    parts = record["decomposition"]
    urges_rows = any(each in said for each in ("are worth collecting.", "rows would help.", "rows should help"))
    urges_rows = urges_rows and "Cannot tell whether more rows" not in said
    broken = {
        "good, though a step saves a tenth": verdict == "good" and free > 0.1 * loss * (1 + 1e-9),
        "good, though no better than guessing": verdict == "good"
        and loss >= baseline
        and "gives no probabilities" not in str(record["findings"]),
        "a step goes below the floor": loss - free < floor["value"] * (1 - 1e-9),
        "no signal, though a gain is measurable": verdict == "no_signal" and record["signal"]["measurable"],
        "no signal, though a step finds one": verdict == "no_signal" and loss - free < 0.75 * baseline,
        "rows are advised, though a free step gains more": bool(rows) and rows[0] <= free,
        "rows are a step, but not worth collecting": bool(rows) != (outlook == "worth_collecting"),
        "rows are urged, and would do little": urges_rows and outlook == "not_worth_collecting",
        "rows would do little, though the forecast is large": "would do little" in said
        and record["more_data"][1]["value"] < 0.9 * loss,
        "rows are the limit, though a step helps": "Rows are the limit" in said and free > 0,
        "our own choice overfits, with no remedy": "The model overfits" in said and record["model"]["chosen"],
        "a chosen model has a better step": record["model"]["chosen"] and free > 0,
        "underfit, though mostly variance": verdict == "underfit" and parts["variance"] > parts["bias2"],
        "overfit, though mostly bias": verdict == "overfit" and parts["variance"] < parts["bias2"],
        "the parts do not sum": not np.isclose(sum(parts.values()), loss),
        "no gain is claimed beside a step": "No measurable gain" in said and free > 0,
        "a number is unknown": " nan" in said or "unknown ->" in said,
    }
    return [rule for rule, is_broken in broken.items() if is_broken]


def one_case(seed):
    warnings.simplefilter("ignore")
    rng, problems = np.random.default_rng(seed), [*DEVELOPMENT.values(), *REPORTING.values()]
    problem = problems[seed % len(problems)]
    X, y, _, groups = problem.draw(rng.choice([40, 100, 250]), rng)
    models = [None, None, None, None, *learners(problem).values()]
    diagnosis = fd.diagnose(X, y, models[rng.integers(len(models))], groups=groups, n_jobs=1)
    return diagnosis.verdict, [f"seed {seed}: {rule}" for rule in contradictions(diagnosis.to_dict(), repr(diagnosis))]


if __name__ == "__main__":
    cases = Parallel(-1)(map(delayed(one_case), range(int(sys.argv[1]) if sys.argv[1:] else 300)))
    found = [each for _, broken in cases for each in broken]
    print(*found, f"{len(found)} contradictions in {dict(Counter(verdict for verdict, _ in cases))}", sep="\n")
