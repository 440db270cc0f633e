"""`predict` reads a new file as the training file was read, and writes labels as they were typed."""

import numpy as np
import pandas as pd
import pytest

import fitdoctor as fd
from fitdoctor.cli import main

X = np.random.default_rng(0).permutation(np.arange(1, 101) / 2)
NOISE = np.random.default_rng(1).normal(0, 0.05, len(X))


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    with open(name, "w", encoding="utf-8") as file:
        file.write(text)


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False, lineterminator="\n")


def train(text, *options):
    write("train.csv", text)
    options += ("--model", "ridge", "--out", "run", "--jobs", "1")
    assert main(["diagnose", "train.csv", "--target", "y", *options]) == 0
    assert main(["finalize", "run"]) == 0


@pytest.fixture
def predict(capsys):
    """The predictions as text, or None for a refusal; and the messages."""

    def run(text):
        write("new.csv", text)
        capsys.readouterr()
        refused = main(["predict", "run/model.fitdoctor", "new.csv", "--out", "out.csv"])
        return None if refused else pd.read_csv("out.csv", dtype=str, keep_default_na=False), capsys.readouterr().err

    return run


def numbers(result):
    return pytest.approx(result[0]["prediction"].astype(float).tolist(), abs=0.5)


@pytest.mark.parametrize(
    "labels",
    [("01", "02"), ("-1", "+1"), ("1.10", "2.50"), ("FALSE", "TRUE"), ("31/01/2020", "28/02/2020"), ("EU", "NA")],
)
def test_labels_come_back_as_typed(predict, labels):
    train(csv(x=X, y=np.where(X + 100 * NOISE < 25, *labels)))
    out, _ = predict("x\n1\n49\n")
    assert tuple(out["prediction"]) == labels
    assert float(out[f"probability_{labels[0]}"][0]) > 0.5


def test_a_model_of_fractions_takes_percentages(predict):
    train(csv(p=X / 100, y=X + NOISE))
    assert numbers(result := predict("p\n25.0%\n")) == [25]
    assert "divided by 100" in result[1]
    assert "0.3% may be 0.3 or 0.003" in predict("p\n0.3%\n")[1]


def test_a_model_of_percentages_refuses_what_may_be_fractions(predict):
    train(csv(p=[f"{x}%" for x in X], y=X + NOISE))
    assert numbers(predict("p\n25%\n0.5%\n")) == [25, 0.5]
    assert numbers(predict("p\n25\n")) == [25]
    out, message = predict("p\n0.25\n")
    assert out is None and "0.25% or 25%" in message


def test_only_the_training_unit_is_dropped(predict):
    train(csv(w=[f"{x} kg" for x in X], cost=[f"${x:.2f}" for x in np.sort(X)], y=X + NOISE), "--keep", "w")
    assert numbers(predict("w,cost\n12 kg,$5\n")) == [12]
    assert numbers(predict("w,cost\n12,5\n")) == [12]
    assert "'12 lb' on line 2" in predict("w,cost\n12 lb,$5\n")[1]
    assert "is in €" in predict("w,cost\n12 kg,€5\n")[1]


def test_two_digit_years_fall_in_the_training_century(predict):
    years = 1920 + X.astype(int)
    train(csv(born=[f"15.06.{year % 100}" for year in years], y=years + NOISE))
    assert numbers(predict("born\n15.06.25\n")) == [1925]
    assert numbers(predict("born\n19250615\n")) == [1925]


def test_categories_that_look_missing_are_the_model_s_own(predict, tmp_path):
    region = np.resize(["NA", "null", "Europe", None], len(X))
    y = np.resize([10, 20, 30, 40], len(X)) + NOISE
    model = fd.diagnose(pd.DataFrame({"region": region, "x": X}), y, model="ridge", n_jobs=1).finalize().model
    (tmp_path / "run").mkdir()
    fd.save(model, "run/model.fitdoctor")
    assert numbers(predict("region,x\nNA,1\nnull,1\nN/A,1\n")) == [10, 20, 40]


def test_the_training_file_itself_is_predicted(predict):
    text = csv(x=X, z=np.sort(X) % 3, y=X + NOISE).replace("y\n", "y\nkg,m,s\n") + "Total,1,2\n"
    train(text, "--keep", "x")
    out, message = predict(text)
    assert len(out) == len(X) + 1 and "line 2" in message
    np.testing.assert_allclose(out["prediction"][:-1].astype(float), X, atol=0.5)
    assert "'oops' on line 2" in predict(text.replace("kg,m,s", "oops,oops,"))[1]
    assert "Two columns are named 'x'" in predict("x,x,z\n1,2,3\n")[1]


def test_a_name_that_was_repeated_in_training_may_be_repeated(predict):
    train(csv(x=X, z=1, y=X + NOISE).replace("x,z", "x,x"))
    assert numbers(predict("x,x\n7,1\n")) == [7]
