"""One table saved in many ways reads the same, or is refused with its cause."""

import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import fitdoctor as fd
from fitdoctor.tables.read import read_chunks
from tests.data import public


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


def test_a_workbook_with_its_table_on_a_later_sheet_and_off_the_corner(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="empty")
        sample(40).to_excel(book, sheet_name="prices", index=False, startrow=3, startcol=2)
    assert_same(fd.read_table(tmp_path / "book.xlsx"), sample(40))


def test_chunks_make_up_the_table(tmp_path):
    path = written(tmp_path, csv(table := sample(60_000), sep=";", decimal=","))
    assert_same(pd.concat(read_chunks(path, numbers=["price"], texts=["town"], date_columns=["day"])), table)


def test_rows_that_are_left_out_are_reported(tmp_path):
    table = fd.read_table(written(tmp_path, "Prices\n" + SAVED["totals"](sample(40))))
    assert [finding["code"] for finding in table.attrs["findings"]] == ["skipped_rows", "totals_row"]


def test_columns_without_a_header_go_by_number_and_repeated_names_part(tmp_path):
    assert list(fd.read_table(written(tmp_path, csv(sample(40), header=False)))) == ["0", "1", "2", "3"]
    assert list(fd.read_table(written(tmp_path, "a,a\n1,2\n3,4\n"))) == ["a", "a_2"]


@pytest.mark.parametrize(
    ("contents", "remedy", "options", "value"),
    [
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", "--dates", {"dates": "day-first"}, pd.Timestamp("2024-02-01")),
        ("a;b\n1,234;x\n5,678;y\n", "--decimal", {"decimal": "."}, 1234),
        ("a,b\n" + "7,1\n8,2\n" * 20 + "oops,3\n", "--missing", {"missing": ["oops"]}, 7),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(contents, remedy, options, value, tmp_path):
    with pytest.raises(fd.InputError, match=remedy):
        fd.read_table(written(tmp_path, contents))
    assert fd.read_table(tmp_path / "table", **options).a[0] == value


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


def test_too_many_columns_are_refused(tmp_path):
    with pytest.raises(fd.InputError, match="100,000"):
        fd.read_table(written(tmp_path, ("1," * 100_001 + "1\n") * 3))


@pytest.mark.parametrize("folder", ["tables", "as-saved"])
def test_public_files_match_their_manifest(folder):
    for entry in json.loads(public(f"{folder}/manifest.json").read_text()):
        table = fd.read_table(public(f"{folder}/{entry['file']}"), missing=re.findall("-200", entry["notable"]))
        target = table[str(entry["target"])]
        assert (table.shape, target.isna().sum()) == ((entry["rows"], entry["cols"]), entry["missing_target"]), entry
        if "target_mean" in entry:
            assert target.mean() == approx(entry["target_mean"], abs=1e-5)
        if "class_counts" in entry:
            assert target.astype(str).value_counts().to_dict() == entry["class_counts"]
        if "forest_fires" in entry["file"]:
            assert any("171" in finding["message"] for finding in table.attrs["findings"])
