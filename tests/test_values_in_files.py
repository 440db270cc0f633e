"""A value keeps its identity and meaning, whatever the file's format and wherever in the file it stands."""

from datetime import timedelta
from uuid import UUID

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.styles import PatternFill

from fitdoctor.errors import InputError
from fitdoctor.tables import arrow_csv, delimited, parquet, rows
from fitdoctor.tables.read import read_chunks, read_table


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table").write_text(text, encoding="utf-8")
        return tmp_path / "table"

    return save


def column_of(cells):
    return "key;x\n" + "".join(f"k;{cell}\n" for cell in cells)


def workbook(lines):
    book = openpyxl.Workbook()
    for line in lines:
        book.active.append(line)
    return book


@pytest.fixture(params=["csv", "large csv", "chunks", "workbook", "parquet"])
def read(request, saved, tmp_path, monkeypatch):
    """From the text of a column's cells to the table that a file of them gives."""

    def read(cells):
        path = saved(column_of(cells))
        if request.param == "large csv":
            monkeypatch.setattr(delimited, "FAST_FROM_BYTES", 0)
            monkeypatch.setattr(arrow_csv, "BLOCK_BYTES", 500)
        elif request.param == "workbook":
            workbook([["key", "x"], *(["k", cell] for cell in cells)]).save(path)
        elif request.param == "parquet":
            pd.DataFrame({"key": "k", "x": cells}).to_parquet(path)
        return next(read_chunks(path)) if request.param == "chunks" else read_table(path)

    return read


WHOLE = [str(at) for at in range(1, 251)]
MEASURED = [repr(each) for each in np.random.default_rng(0).uniform(1, 9, 250).round(2).tolist()]
CODES = {
    "versions": ["1.1", "1.2", "1.9"] * 80 + ["1.10"],
    "versions below whole ones": ["1", "2"] * 120 + ["2.1", "2.10"],
    "decimal commas": ["1,1", "1,10", "1,2"],
    "many sections": [f"{chapter}.{section}" for chapter in range(1, 30) for section in range(1, 14)],
    "a late leading zero": [*WHOLE, "01"],
    "a late exponent": ["10", "20"] * 120 + ["1E1"],
    "wells": ["1E1", "2E5", "3E400"],
    "long": [*WHOLE, str(2**53), str(2**53 + 1)],
    "long with gaps": [str(2**60 + 1), "", str(-(2**61) - 1)],
}


@pytest.mark.parametrize("cells", CODES.values(), ids=CODES)
def test_codes_stay_as_typed(read, cells):
    frame = read(cells)
    assert frame["x"].dtype == "category"
    assert list(frame["x"].astype(object).fillna("")) == cells
    assert [each["code"] for each in frame.attrs["findings"]] == ["mixed_column"]


UNTIDY = {
    "a padded cell": ["1.5", "1.50", *MEASURED],
    "padded tenths": [f"{at / 10:.{digits}f}" for at in range(1, 90) for digits in (1, 2)],
    "one padded tenth": [str(at / 10) for at in range(1, 300)] + ["12.10"],
    "whole numbers": ["2", "2.0", "3", "3.00", "2.5"],
    "signed": ["-0.5", "0.5", "0.50"],
    "an exponent": [*WHOLE, "1e2"],
}


@pytest.mark.parametrize("cells", UNTIDY.values(), ids=UNTIDY)
def test_untidy_measurements_stay_numbers(read, cells):
    assert list(read(cells)["x"]) == list(map(float, cells))


def test_spellings_that_became_one_number_are_reported(read):
    (finding,) = read(UNTIDY["a padded cell"]).attrs["findings"]
    assert "'1.5' and '1.50' were read as one number" in finding["message"]


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["32:15", "1:05:10", "9:59"], [1935, 3910, 599]),
        (["3:20", "5:30", "1:05:10", "4:00:00"], [200, 330, 3910, 14400]),
        (["32:15", "8:30", "-0:45", "1200:00"], [116100, 30600, -2700, 4320000]),
        (["40:00", "59:49", "9:05"], [2400, 3589, 545]),
        (["40:00", "60:00"], [144000, 216000]),
        (["18:00", "24:00"], [64800, 86400]),
        (["1 day 06:00", "08:00"], [108000, 28800]),
        (["18:00", "01:30:15", "23:10:05"], [64800, 5415, 83405]),
        (["37:30", "40:00:00", "8:00:00"], [135000, 144000, 28800]),
        (["1:23.45", "0:59.5", "2:00"], [83.45, 59.5, 120]),
        (["-1:00:30", "0 days 00:32:15", "-1 days +23:50:00"], [-3630, 1935, -600]),
    ],
)
def test_durations(read, cells, seconds):
    assert list(read(cells)["x"].dt.total_seconds()) == pytest.approx(seconds)


def test_new_durations_are_read_as_in_training(saved):
    def new(trained_on, cells):
        fallback = read_table(saved(column_of(trained_on))).attrs["conventions"]
        return list(next(read_chunks(saved(column_of(cells)), date_columns=["x"], fallback=fallback))["x"])

    assert new(["32:15", "1:05:10"], ["18:30"]) == [timedelta(minutes=18.5)]
    assert new(["0:32:15", "3:05:10"], ["18:30"]) == [timedelta(minutes=18.5)]
    assert new(["32:15", "19:10"], ["18:30"]) == [timedelta(minutes=18.5)]
    assert new(["72:15", "19:10"], ["38:30"]) == [timedelta(hours=38.5)]
    with pytest.raises(InputError, match="h:mm:ss"):
        new(["72:15", "19:10"], ["58:30", "1:05:10"])


@pytest.mark.parametrize("day", ["2024-01-13T", "13/01/2024 "])
@pytest.mark.parametrize(
    ("offsets", "hours_ahead"), [(["", ""], None), (["Z", "+00:00"], 0), (["-03:30", "-0330"], -3.5), (["+01", "Z"], 0)]
)
def test_clocks(read, day, offsets, hours_ahead):
    frame = read([f"{day}09:00:00{offset}" for offset in offsets])
    assert list(frame["x"]) == [pd.Timestamp(f"2024-01-13 09:00{offset}") for offset in offsets]
    assert frame["x"][0].utcoffset() == (None if hours_ahead is None else timedelta(hours=hours_ahead))
    assert frame.attrs["conventions"].get("mixed_offsets") == (["x"] if offsets == ["+01", "Z"] else None)


def test_cells_with_and_without_an_offset_are_refused(read, saved, monkeypatch):
    cells = ["2024-01-13 09:00+01:00"] * 20 + ["2024-01-13 09:00"]
    with pytest.raises(InputError, match="lacks an offset"):
        read(cells)
    monkeypatch.setattr(rows, "CELLS_PER_BATCH", 1)
    with pytest.raises(InputError, match="line 22, which lacks an offset"):
        list(read_chunks(saved(column_of(cells)), date_columns=["x"]))


@pytest.mark.parametrize("size", [3, 300])
def test_a_blank_line_in_a_single_column_is_a_row(saved, monkeypatch, size):
    monkeypatch.setattr(delimited, "FAST_FROM_BYTES", 100)
    frame = pd.concat(read_chunks(saved("x\n\n" + "1.5\n" * size + "\n2\n\n"), numbers=["x"]))
    np.testing.assert_array_equal(frame["x"], [np.nan, *[1.5] * size, np.nan, 2])


def test_names_that_differ_in_blanks_stay_apart(saved):
    trained = read_table(saved("a,a ,b\n1,2,3\n"))

    def new(text, names=("a", "a_2"), fallback=trained.attrs["conventions"]):
        return next(read_chunks(saved(text), numbers=names, fallback=fallback))[list(names)].to_dict("list")

    assert new("a ,b,a\n2,3,1\n") == trained[["a", "a_2"]].to_dict("list") == {"a": [1], "a_2": [2]}
    assert new("b,a \n3,2\n", ["a_2"]) == {"a_2": [2]}
    assert new("a ,a\n2,1\n", ["a", "a "], {}) == {"a": [1], "a ": [2]}
    for tidied in ("a,a\n2,1\n", " a,a\n2,1\n"):
        with pytest.raises(InputError, match="named"):
            new(tidied)


def test_other_words_for_true_and_false(saved):
    path = saved(column_of(["yes", "No", "", "TRUE", "n", "1"]))
    assert list(next(read_chunks(path, numbers=["x"]))["x"].dropna()) == [True, False, True, False, True]
    (frame,) = read_chunks(path, texts=["x"], levels={"x": ["N", "Y"]})
    assert list(frame["x"].dropna()) == list("YNYNY")


def test_parquet_s_own_types(tmp_path):
    ids, path = [UUID(int=2**127 + 255), UUID(int=1)], tmp_path / "table"
    times = pd.to_datetime(["2024-01-01 09:00", "2024-07-01 09:00"]).tz_localize("Europe/Oslo")
    columns = {
        "id": pa.array([each.bytes for each in ids], pa.binary(16)),
        "bytes": [b"\xff\x00", b"abc"],
        "zip": ["01234", "56789"],
        "long": [2**53 + 1, None],
        "at": times,
        "band": pa.array(pd.arrays.IntervalArray.from_breaks([0, 1, 5])),
    }
    if hasattr(pa, "uuid"):
        columns["id"] = columns["id"].cast(pa.uuid())
    pq.write_table(pa.table(columns), path)
    for frame in (read_table(path), next(read_chunks(path))):
        assert list(frame["id"]) == list(map(str, ids)) if hasattr(pa, "uuid") else frame["id"].is_unique
        assert list(frame["bytes"]) == ["\\xff\0", "abc"] and list(frame["zip"]) == ["01234", "56789"]
        assert frame["long"][0] == str(2**53 + 1) and list(frame["band"]) == ["0 to 1", "1 to 5"]
        assert list(frame["at"]) == list(times) and list(frame["at"].dt.hour) == [9, 9]
    # pyarrow cannot write Parquet's INTERVAL: months, days and milliseconds, in four bytes each.
    cells = pa.array([np.array([0, 2, 1500], "<u4").tobytes()], pa.binary(12))
    assert parquet._simplified(cells, "INTERVAL").to_pylist() == [timedelta(days=2, seconds=1.5)]


def test_a_workbook_s_merged_and_coloured_cells(tmp_path):
    lines = [[f"r{at // 25}" if at % 25 == 0 else None, at % 7, timedelta(minutes=at - 30)] for at in range(50)]
    book = workbook([["Report"], ["region", "x", "late"], *lines])
    for cells in ("A1:C1", "A3:A27", "A28:A52"):
        book.active.merge_cells(cells)
    book.active["XFD1048576"].fill = PatternFill("solid", fgColor="FFFF00")
    book.save(tmp_path / "book.xlsx")
    frame = read_table(tmp_path / "book.xlsx")
    assert list(frame["region"]) == ["r0"] * 25 + ["r1"] * 25
    assert list(frame["late"]) == [line[2] for line in lines]
    assert [each["columns"] for each in frame.attrs["findings"] if each["code"] == "merged_cells"] == [["region"]]


@pytest.mark.parametrize("words", [1, 3, 30])
def test_a_word_beside_few_whole_numbers_is_a_level(read, words):
    cells = [*"34568" * 18, *["rotary"] * words]
    frame = read(cells)
    assert list(frame["x"]) == cells
    assert [each["code"] for each in frame.attrs["findings"]] == ["mixed_column"]


def test_the_advice_on_stray_words_works_as_typed(saved):
    path = saved(column_of([*MEASURED, "oops", "n/k", "tbd"]))
    with pytest.raises(InputError, match=r"missing=\['oops', 'n/k', 'tbd'\]"):
        read_table(path)
    assert read_table(path, missing=["oops", "n/k", "tbd"])["x"].isna().sum() == 3
