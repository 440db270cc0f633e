"""How a table is spelled, ordered, held or saved changes neither its diagnosis nor its predictions."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import fitdoctor as fd
from fitdoctor.data.dataset import make_dataset

pytestmark = pytest.mark.filterwarnings("ignore::fitdoctor.models.table_model.UnfamiliarInputWarning")
WORDS = ["pair", "few", "many"]
# The last rows are new to the model, and some have a level that it never saw.
ROWS, NEW = 150, 10


def generated(seed):
    """Levels are equally common, so that every choice among them is a tie."""
    rng = np.random.default_rng(seed)
    pair, few, many = (rng.permutation(ROWS) % count for count in (2, 5, rng.choice([15, 70])))
    pair[-2], few[-3], many[-4] = 2, 5, 99
    x, hours = rng.uniform(1, 9, ROWS).round(2), rng.integers(9000, size=ROWS)
    table = pd.DataFrame(
        {
            "x": x,
            "square": (x**2).round(4),  # ranks the rows as x does
            "gappy": np.where(rng.random(ROWS) < 0.1, np.nan, rng.integers(50, size=ROWS)),
            "flag": rng.random(ROWS) < 0.4,
            "when": pd.Timestamp("2023-01-01") + pd.to_timedelta(hours, "h"),
            "took": pd.to_timedelta(rng.integers(80_000, size=ROWS), "s"),
        }
        | {name: [f"level {code}" for code in codes] for name, codes in zip(WORDS, (pair, few, many), strict=True)}
    )
    y = (x + 4 * pair + few % 3 + many % 2 + hours / 3000 + rng.normal(size=ROWS)).round(3)
    return table.assign(few=table.few.mask(rng.random(ROWS) < 0.05), y=y)


def respelled(table, rng, _):
    def other(column):
        levels = column.dropna().unique()
        return column.map(dict(zip(levels, (f"w{k}x" for k in rng.permutation(len(levels))), strict=True)))

    return table.assign(**{name: other(table[name]) for name in WORDS})


def as_categories(table, rng, _):
    def other(column):
        return pd.Categorical(column, [*rng.permutation(column.dropna().unique()), "unused"], ordered=True)

    return table.assign(**{name: other(table[name]) for name in WORDS})


def reordered(table, rng, _):
    table = table[rng.permutation(table.columns)]
    return table.set_axis([name if name == "y" else f"c{at}" for at, name in enumerate(table)], axis=1)


def in_polars(table, *_):
    levels = pl.Enum(sorted(set(table.pair), reverse=True))
    return pl.from_pandas(table).cast({"pair": levels, "few": pl.Categorical, "gappy": pl.Int64})


def saved(name, write):
    def trip(table, _, folder):
        write(table, folder / name)
        return fd.read_table(folder / name)

    return trip


def to_xlsx(table, path):
    table.assign(took=(pd.Timestamp(0) + table.took).dt.time).to_excel(path, index=False)


WAYS = {
    "respelled": respelled,
    "categories": as_categories,
    "reordered": reordered,
    "nullable": lambda table, *_: table.convert_dtypes(),
    "arrow": lambda table, *_: table.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda table, *_: table.astype(object),
    "text": lambda table, *_: table.astype(str).where(table.notna()),
    "polars": in_polars,
    "csv": saved("t.csv", lambda table, path: table.to_csv(path, index=False)),
    "xlsx": saved("t.xlsx", to_xlsx),
    "parquet": saved("t.parquet", lambda table, path: table.to_parquet(path)),
}


def parts(table):
    """The training rows, their target, and the new rows."""
    X = table[[name for name in table.columns if name != "y"]]
    return X[:-NEW], table["y"][:-NEW], X[-NEW:]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("way", WAYS)
def test_a_fold_s_matrix_and_a_model_s_predictions_are_the_same(way, seed, tmp_path):
    def outcome(table):
        X, y, new = parts(table)
        dataset = make_dataset(X, y, None).in_own_order
        model = fd.TableModel(fd.BoostingRegressor(3, 20) if seed % 2 else fd.LinearRegressor(alpha=0.1)).fit(X, y)
        return dataset.encoder(np.arange(60)).encode(dataset.features), model.predict(new)

    table = generated(seed)
    for found, expected in zip(
        outcome(WAYS[way](table, np.random.default_rng(seed), tmp_path)), outcome(table), strict=True
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


def test_a_tie_between_classes_is_not_broken_by_their_spelling():
    for first, second in ("ab", "ba"):
        assert fd.TableModel(fd.LinearClassifier()).fit(np.zeros(20), [first, second] * 10).predict([0.0]) == [first]


def test_a_diagnosis_and_its_finalized_model_are_the_same(tmp_path):
    def outcome(*ways):
        table = generated(3)
        for way in ways:
            table = WAYS[way](table, np.random.default_rng(0), tmp_path)
        X, y, new = parts(table)
        diagnosis = fd.diagnose(X, y, n_jobs=1)
        final = diagnosis.finalize()
        return (
            diagnosis.verdict,
            diagnosis.test_rows.tolist(),
            [final.cv.value, final.test.value, *final.model.predict(new)],
        )

    verdict, test_rows, numbers = outcome()
    for ways in (("respelled", "reordered", "csv"), ("respelled", "polars")):
        assert outcome(*ways) == (verdict, test_rows, approx(numbers))
