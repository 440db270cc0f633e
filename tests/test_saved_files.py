"""One table saved in many ways reads the same, or is refused with its cause."""

import gzip

import numpy as np
import pandas as pd
import pytest

import fitdoctor as fd
from fitdoctor.tables.read import read_chunks


def sample(rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "town": rng.choice(["Zürich", "None", "Évora"], rows),
            "day": pd.date_range("2024-01-01", periods=rows),
            "price": rng.uniform(500, 90_000, rows).round(2),
            "rooms": rng.integers(1, 9, rows),
        }
    )
    return table.assign(price=table.price.mask(np.arange(rows) == 2))


def csv(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


def priced(table, spell):
    return table.assign(price=table.price.map(spell, na_action="ignore"))


SAVED = {
    "plain": csv,
    "semicolons and decimal commas": lambda t: csv(t, sep=";", decimal=","),
    "tabs": lambda t: csv(t, sep="\t"),
    "spaces": lambda t: csv(t, sep=" ", na_rep="?"),
    "currency and thousands": lambda t: csv(priced(t, "${:,.2f}".format)),
    "points for thousands": lambda t: csv(priced(t, lambda v: f"{v:,.2f} €".translate({44: 46, 46: 44})), sep=";"),
    "utf-16": lambda t: csv(t).encode("utf-16"),
    "windows": lambda t: csv(t).replace("\n", "\r\n").encode("cp1252"),
    "byte-order mark": lambda t: csv(t).encode("utf-8-sig"),
    "gzip": lambda t: gzip.compress(csv(t).encode()),
    "parquet": lambda t: t.to_parquet(),
    "title and blank rows": lambda t: "Prices, by town\n\n" + csv(t) + "\n,,,\n",
    "totals": lambda t: csv(t) + f"Total,,{t.price.sum():.2f},{t.rooms.sum()}\n",
    "blank column": lambda t: csv(t).replace("\n", ",\n"),
    "padded names": lambda t: csv(t.rename(columns=" {} ".format)),
    "missing markers": lambda t: csv(t, na_rep="#N/A"),
    "day first": lambda t: csv(t, date_format="%d/%m/%Y"),
    "month first": lambda t: csv(t, date_format="%m/%d/%Y"),
    "month names": lambda t: csv(t, date_format="%d %b %Y"),
}


def written(tmp_path, contents):
    (path := tmp_path / "table").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return path


def assert_same(found, expected):
    assert [dtype.kind for dtype in found.dtypes[1:]] == ["M", "f", "i"]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


# The larger table takes the fast parser.
@pytest.mark.parametrize("rows", [40, 12_000])
@pytest.mark.parametrize("way", SAVED)
def test_a_saved_table_equals_the_clean_one(way, rows, tmp_path):
    assert_same(fd.read_table(written(tmp_path, SAVED[way](sample(rows)))), sample(rows))


def test_chunks_make_up_the_table(tmp_path):
    path = written(tmp_path, csv(table := sample(60_000), sep=";", decimal=","))
    assert_same(pd.concat(read_chunks(path, numbers=["price"], texts=["town"], date_columns=["day"])), table)


@pytest.mark.parametrize("seed", range(30))
def test_a_damaged_file_gives_a_table_or_a_message(seed, tmp_path):
    rng = np.random.default_rng(seed)
    whole = bytearray(written(tmp_path, list(SAVED.values())[seed % len(SAVED)](sample(30))).read_bytes())
    for place in rng.integers(len(whole), size=4):
        whole[place] = rng.choice(list(b'\n",;\xff0'))
    try:
        assert len(fd.read_table(written(tmp_path, bytes(whole[: rng.integers(len(whole))])))) > 0
    except fd.InputError as error:
        assert len(str(error).splitlines()) <= 2
