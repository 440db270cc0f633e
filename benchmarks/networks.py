"""Network sweeps against JAX, scikit-learn and Keras: float32, the same steps, and one core for all (Linux).

    python benchmarks/networks.py PEERS_PYTHON [--tables FOLDER]

PEERS_PYTHON is an interpreter that has jax, keras and scikit-learn.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from harness import print_header, print_row, run_peer, timed
from scipy.special import softmax
from sklearn.datasets import make_blobs
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

import fitdoctor as fd
from fitdoctor.solvers.network import Network, Workspace, run_batches

PEERS = "network_peers.py"


def six_clusters():
    centres = [(-1, 0), (1, 0), (0, 1), (0, -1), (-2, 1), (-2, -1)]
    return make_blobs(800, centers=centres, cluster_std=0.4, random_state=2)


def real_table(folder, name, target):
    table = pd.read_csv(Path(folder) / f"{name}.csv")
    y = table.pop(target)
    return scale(pd.get_dummies(table).to_numpy(float)), pd.factorize(y)[0] if y.nunique() < 10 else scale(y)


def check_against_keras(python):
    x, y = (values.astype(np.float32) for values in six_clusters())
    for outputs in (6, 1):
        network = Network.glorot([2, 120, 40, outputs], np.random.default_rng(0))
        start = {
            f"start{i}": each.copy() for i, each in enumerate(each for layer in network.layers() for each in layer)
        }
        problem = {"x": x[:304], "y": y[:304], "widths": network.widths, "batch": 32, "rate": 0.01, "l2s": [0.05]}
        theirs = run_peer(python, PEERS, "keras_steps", problem | start)["values"]
        run_batches(network, Workspace.of(network, 32, 0.05), x, y, np.arange(304)[None], 0.01, np.zeros(1))
        ours = np.concatenate([each.ravel() for layer in network.layers() for each in layer])
        print(f"Ten Adam steps with L2, {outputs} outputs: off Keras's weights by {np.abs(ours - theirs).max():.0e}")
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def compare(python, name, data, hidden, batch, rate, epochs, l2s, metric, seeds, peers=("jax_sweep", "scikit_learn")):
    """The best time, and the best validation score's mean over the seeds."""
    x, y = data
    train, rest = train_test_split(np.arange(len(y)), test_size=0.5, random_state=1)
    validation = train_test_split(rest, test_size=0.2, random_state=1)[0]
    kind = fd.MLPRegressor if metric == "mse" else fd.MLPClassifier
    widths, inputs = [x.shape[1], *hidden, 1 if metric == "mse" else y.max() + 1], x.astype(np.float32)
    problem = {"x": inputs[train], "y": y[train].astype(np.float32), "held_out": inputs[validation], "widths": widths}
    problem |= {"batch": batch, "rate": rate, "epochs": epochs, "l2s": l2s}

    def own(seed):
        model = kind(hidden, learning_rate=rate, epochs=epochs, batch_size=batch, scale=False, random_state=seed)
        options = {"cv": [(train, validation)], "metric": metric, "n_jobs": 1}
        seconds, tuning = timed(lambda: fd.tune(model, x, y, {"l2": l2s}, **options))
        return seconds, tuning.table.cv.min()

    def other(peer, seed):
        result = run_peer(python, PEERS, peer, problem | {"seed": seed})
        predictions = [scores if metric == "mse" else softmax(scores, axis=1) for scores in result["values"]]
        losses = [getattr(fd.metrics, metric)(y[validation], each) for each in predictions]
        return float(result["seconds"]), min(losses, default=np.nan)

    def summed_up(runs):
        times, scores = np.transpose(runs)
        return times.min(), f"{metric} {scores.mean():.3f} ± {scores.std():.3f}"

    ours, our_score = summed_up([own(seed) for seed in range(seeds)])
    for peer in peers:
        seconds, score = summed_up([other(peer, seed) for seed in range(seeds)])
        print_row(name, ours, peer, seconds, f"{seconds / ours:.1f}x", our_score, score)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("--tables", help="a folder with california_housing.csv and hpc_jobs.csv")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    check_against_keras(arguments.python)
    print_header("Problem", "fitdoctor, s", "Peer", "Its time, s", "Ratio", "Our best", "Its best")
    sweep, peers = [0, 0.001, 0.01, 0.05, 0.1, 0.2, 0.3], ("jax_sweep", "scikit_learn", "keras_sweep")
    compare(arguments.python, "six clusters", six_clusters(), (120, 40), 32, 0.01, 1000, sweep, "error", 1, peers)
    if arguments.tables:
        for table, target, metric in (
            ("california_housing", "medianHouseValue", "mse"),
            ("hpc_jobs", "class", "log_loss"),
        ):
            data = real_table(arguments.tables, table, target)
            compare(arguments.python, table, data, (256, 128), 256, 0.003, 60, [0, 1e-4, 1e-3], metric, 5)
