"""Files as people save them read as the clean file does, or are refused with cause and remedy."""

import gzip
import json
from datetime import date, time
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fitdoctor.data.features import Features
from fitdoctor.errors import InputError
from fitdoctor.tables import arrow_csv, delimited, limits, rows, source
from fitdoctor.tables.read import read_chunks, read_table
from tests.data import public

CLEAN = "city,price,units\nZürich,1234.5,1200\nOslo,-2.25,35\nNone,3.5,7\nLima,40.0,950\nOslo,8.75,2\n"
TABLE = pd.DataFrame(
    {
        "city": ["Zürich", "Oslo", "None", "Lima", "Oslo"],
        "price": [1234.5, -2.25, 3.5, 40, 8.75],
        "units": [1200, 35, 7, 950, 2],
    }
)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def codes(frame):
    return [finding["code"] for finding in frame.attrs["findings"]]


def column_of(cells):
    return "key;x\n" + "".join(f"k;{cell}\n" for cell in cells)


SAME_TABLE = {
    "clean": (CLEAN, []),
    "tabs": (CLEAN.replace(",", "\t"), []),
    "spaces": (CLEAN.replace(",", "   "), []),
    "padded": (CLEAN.replace(",", " | "), []),
    "decimal commas": (SEMICOLONS, []),
    "thousands": (SEMICOLONS.replace("1234", "1.234").replace("1200", "1.200"), []),
    "utf-16": (CLEAN.encode("utf-16"), []),
    "byte-order mark": (CLEAN.encode("utf-8-sig"), []),
    "windows": (CLEAN.replace("\n", "\r\n").encode("cp1252"), []),
    "old mac": (CLEAN.replace("\n", "\r"), []),
    "gzip": (gzip.compress(CLEAN.encode(), mtime=0), []),
    "blank columns": ("".join(f",{line},,\n" for line in CLEAN.splitlines()), []),
    "rows end with a separator": (CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1), []),
    "titles": ("Sales, by city\nMarch\n\n" + CLEAN, ["skipped_rows"]),
    "padded titles": ("Sales,,\nYear:,2024,\n,,\n" + CLEAN, ["skipped_rows"]),
    "units row": (CLEAN.replace("units\n", "units\n,EUR,pieces\n"), ["skipped_rows"]),
    "one unit": (CLEAN.replace("units\n", "units\n,$,-\n"), ["skipped_rows"]),
    "blank rows": (CLEAN.replace("Lima", ",,\n\nLima"), ["skipped_rows"]),
    "footnote": (CLEAN + "Source: the shop,,\n", ["skipped_rows"]),
    "repeated header": (CLEAN.replace("Lima", "city,price,units\nLima"), ["skipped_rows"]),
    "totals": (CLEAN + "Total,1284.5,2194\n", ["totals_row"]),
    "bare totals": (CLEAN + ",1284.5,2194\n", ["totals_row"]),
    "a total by another name": (CLEAN + "Total sales,256.9,2194\n", ["totals_row"]),
    "statistics": (CLEAN + "Total,1284.5,2194\nMean,256.9,438.8\nSD,546.7,586.2\n", ["totals_row"]),
    "total first": (CLEAN.replace("units\n", "units\nAll cities,1284.5,2194\n"), ["totals_row"]),
    "subtotals": (
        CLEAN.replace("Lima", "Subtotal,1235.75,1242\nLima") + "Subtotal,48.75,952\nBoth in total,1284.5,2194\n",
        ["totals_row"],
    ),
    "spaces and a tab": ("".join(line.replace(",", "\t", 1).replace(",", "  ") + "\n" for line in CLEAN.split()), []),
    "comments": ("# made by me\n# on a rainy Monday\n" + CLEAN.replace(",", " "), ["skipped_rows"]),
    "names in a comment": ("# made by me\n# " + CLEAN.replace(",", " "), ["skipped_rows"]),
    "filtered row names": (
        '"city","price","units"\n' + "".join(f'"{3 * at + 2}",{line}\n' for at, line in enumerate(CLEAN.split()[1:])),
        ["row_names"],
    ),
    "short line": (CLEAN.replace("Lima", "Rome,1\nLima"), ["broken_lines"]),
    "long line": (CLEAN.replace("Lima", "Rome,1,5,2\nLima"), ["broken_lines"]),
    "row names": (
        "".join(f"{at or ''} {line}\n" for at, line in enumerate(CLEAN.replace(",", " ").splitlines())),
        ["row_names"],
    ),
}


@pytest.mark.parametrize(("content", "reported"), SAME_TABLE.values(), ids=SAME_TABLE)
def test_saved_forms_equal_the_clean_table(saved, content, reported):
    frame = read_table(saved(content))
    pd.testing.assert_frame_equal(frame, TABLE)
    assert codes(frame) == reported


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["$1,200.50", "-$3.00", "($4.25)"], {}, [1200.5, -3, -4.25]),
        (["1 200,5 €", "−3 €"], {}, [1200.5, -3]),
        (["12,34,567.5", "1'000"], {}, [1234567.5, 1000]),
        (["12.5%", "7 %", "0", "45"], {}, [12.5, 7, 0, 45]),
        (["$(1,200.00)", "$ -", "$ 3.50"], {}, [-1200, 0, 3.5]),
        (["1 200,50 Kč", "(3,25) Kč"], {}, [1200.5, -3.25]),
        (["Rs. 50", "Rs. 1,00,000"], {}, [50, 100_000]),
        (["1.5D+02", "-2.0D-01"], {}, [150, -0.2]),
        (["'0.5'", "'7'"], {}, [0.5, 7]),
        (["01", "02", "10"], {}, [1, 2, 10]),
        (["2010-11", "2011-12"], {}, ["2010-11", "2011-12"]),
        (["19950101", "19950201"], {}, [19950101, 19950201]),
        (["EU", "NA", "AS", ""], {}, ["EU", "NA", "AS", None]),
        (["EU", "NA", "AS"], {"missing": "NA"}, ["EU", None, "AS"]),
        (["F", "NA", "M"], {}, ["F", None, "M"]),
        (["1.234", "5"], {"decimal": ","}, [1234, 5]),
        (["1.234", "5"], {"decimal": "."}, [1.234, 5]),
        (["1,234", "1,234,567"], {}, [1234, 1234567]),
        (["-200", "-200,0", "2,5", "?", "-"], {"missing": ["-200"]}, [None, None, 2.5, None, None]),
        (["-200.0", "2.5", "oops"], {"missing": ["-200", "oops"]}, [None, 2.5, None]),
        (["TRUE", "false"], {}, [True, False]),
        (["true", "", "false"], {}, [True, None, False]),
        ([" fire ", "None", "-"], {}, ["fire", "None", "-"]),
        (["0", "1", "3+"] * 8, {}, ["0", "1", "3+"] * 8),
        (["1" * 25, "1" * 24 + "2"], {}, ["1" * 25, "1" * 24 + "2"]),
        (["18.00.00", "00.30.15"], {}, [pd.Timedelta(hours=18), pd.Timedelta(seconds=1815)]),
        (["18:00", "12:05 AM"], {}, [pd.Timedelta(hours=18), pd.Timedelta(minutes=5)]),
    ],
)
def test_cells(saved, cells, options, expected):
    assert [None if pd.isna(x) else x for x in read_table(saved(column_of(cells)), **options)["x"]] == expected


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["2024-02-01", "2024-03-04"], {}),
        (["2024/2/1", "2024/3/4"], {}),
        (["01.02.2024", "04.03.24"], {}),
        (["01/02/2024", "04/03/2024"], {"dates": "day-first"}),
        (["2/1/24", "3/4/24 12:00 AM"], {"dates": "month-first"}),
        (["01-Feb-24", "Monday, March 4th, 2024"], {}),
    ],
)
def test_dates(saved, cells, options):
    assert list(read_table(saved(column_of(cells)), **options)["x"]) == list(pd.to_datetime(["20240201", "20240304"]))


MONTHS = pd.date_range("1960-01-01", periods=520, freq="MS", unit="us")


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize(
    "spelling", ["%Y-%m", "%YM%m", "%b-%y", "%b %Y", "%B %Y", "%m/%Y", "%m.%Y", "%d%b%Y", "%d%b%y:00:00:00", "%d.%m.%y"]
)
def test_months_and_two_digit_years(saved, monkeypatch, spelling, fast):
    if fast:
        monkeypatch.setattr(delimited, "FAST_FROM_BYTES", 0)
    assert list(read_table(saved(column_of(MONTHS.strftime(spelling))))["x"]) == list(MONTHS)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1995-Q1", "1995Q2", "Q4 1995"], ["1995-01-01", "1995-04-01", "1995-10-01"]),
        (["01.1995", "-", "11.1995"], ["1995-01-01", None, "1995-11-01"]),
        (["1-Mar-30", "1-Mar-55", "1-Mar-80", "1-Mar-01"], ["1930-03-01", "1955-03-01", "1980-03-01", "2001-03-01"]),
        (["01.03.1921", "01.03.24"], ["1921-03-01", "1924-03-01"]),
    ],
)
def test_periods_and_centuries(saved, cells, expected):
    assert list(read_table(saved(column_of(cells)))["x"]) == list(pd.to_datetime(expected))


def test_whole_numbers_are_dates_only_if_the_name_says_so(saved):
    names = "SaleDate,due_date,sales_to_date,bad_date\n"
    frame = read_table(saved(names + "19950131,36526,36526,19950131\n,36527,36527,19950231\n"))
    assert list(frame["SaleDate"]) == [pd.Timestamp("1995-01-31"), pd.NaT]
    assert list(frame["due_date"]) == list(pd.to_datetime(["2000-01-01", "2000-01-02"]))
    assert [dtype.kind for dtype in frame.dtypes[2:]] == ["i", "i"]
    assert codes(frame) == ["dates", "dates"]


@pytest.mark.parametrize("spelling", ["{} kg", "{} m2", "{}km/h", "{} °C", "${}M", "{} sq ft"])
def test_numbers_with_one_unit(saved, spelling):
    values = [at + 0.5 for at in range(20)]
    frame = read_table(saved(column_of(map(spelling.format, values))))
    assert (list(frame["x"]), codes(frame)) == (values, ["units"])


@pytest.mark.parametrize(
    ("spellings", "reported"),
    [
        (["A{}"], []),
        (["Group {}"], []),
        (["{}A"], ["mixed_column"]),
        (["{} kg", "{} lb"], ["mixed_column"]),
        (["${}.5M", "${}K"], ["mixed_column"]),
        (["ca. {}"], ["mixed_column"]),
    ],
)
def test_codes_and_mixed_units_stay_text(saved, spellings, reported):
    cells = [spelling.format(at) for at in range(1, 20) for spelling in spellings]
    frame = read_table(saved(column_of(cells)))
    assert (list(frame["x"]), codes(frame)) == (cells, reported)


@pytest.mark.parametrize("fast", [False, True])
def test_codes_that_differ_in_leading_zeros_stay_apart(saved, monkeypatch, fast):
    if fast:
        monkeypatch.setattr(delimited, "FAST_FROM_BYTES", 0)
    frame = read_table(saved(column_of(["01", "1", "001"] * 3)))
    assert list(Features.of(frame).levels[1]) == ["01", "1", "001"]
    assert codes(frame) == ["mixed_column"]


def test_subtotals_among_dates_and_a_total_with_an_average(saved):
    days = "2023-01-01,3\n2023-02-01,4\nTotal 2023,7\n2024-01-01,5\n2024-02-01,6\nTotal 2024,11\n"
    frame = read_table(saved("day,sold\n" + days))
    assert (list(frame["day"].dt.year), list(frame["sold"])) == ([2023, 2023, 2024, 2024], [3, 4, 5, 6])
    assert "line 4, line 7" in frame.attrs["findings"][0]["message"]
    lands = "".join(f"r{at},{at},0.{at},{2 * at}\n" for at in range(1, 7))
    assert len(read_table(saved("land,a,share,b\n" + lands + "World,21,0.35,42\n"))) == 6


@pytest.mark.parametrize(
    "labels", [["Total knee", "Hip", "Wrist"], ["All", "Some"], [*map("k{}".format, range(58)), "SD", "SE"]]
)
@pytest.mark.parametrize("seed", range(5))
def test_data_that_looks_like_totals_is_kept(saved, labels, seed):
    table = pd.DataFrame(np.random.default_rng(seed).integers(-1, 3, (60, 2)), columns=["a", "b"])
    table.insert(0, "kind", np.resize(labels, 60))
    pd.testing.assert_frame_equal(read_table(saved(table.to_csv(index=False))), table)


def test_parquet_s_words_are_never_missing(saved):
    table = pd.DataFrame({"word": ["NA", "null", "Europe", None], "number": ["1.5", "NA", "2.5", None]})
    frame = read_table(saved(table.to_parquet()))
    pd.testing.assert_frame_equal(frame, table.assign(number=[1.5, np.nan, 2.5, np.nan]))


def test_one_column_settles_another(saved):
    frame = read_table(saved("a;b;c;d\n1.234;0,5;01/02/2024;13/02/2024\n2.000;1;01/03/2024;01/01/2024\n"))
    assert list(frame["a"]) == [1234, 2000]
    assert list(frame["c"].dt.month) == [2, 3]
    assert frame.attrs["conventions"] == {"decimal": ",", "dates": "day-first", "header": True}


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a,b\n1.234,2.345\n3.456,4.567\n", {}, {"a": [1.234, 3.456], "b": [2.345, 4.567]}),
        ("1,a\n2,b\n", {}, {"0": [1, 2], "1": ["a", "b"]}),
        ("1,a\n2,b\n", {"header": True}, {"1": [2], "a": ["b"]}),
        ("y,n\ny,y\nn,n\n", {}, {"0": list("yyn"), "1": list("nyn")}),
        ("0,1\n0.5,7.5\n0.6,7.25\n", {}, {"0": [0.5, 0.6], "1": [7.5, 7.25]}),
        ("land,2019,2020\nA,1,2\nB,3,4\n", {}, {"land": ["A", "B"], "2019": [1, 3], "2020": [2, 4]}),
        ("land,Jan-95,Feb-95\nA,1,2\nB,3,4\n", {}, {"land": ["A", "B"], "Jan-95": [1, 3], "Feb-95": [2, 4]}),
        ("# a b\n1 2 3\n4 5 6\n", {}, {"0": [1, 4], "1": [2, 5], "2": [3, 6]}),
        ("# a b\n1 2 3\n4 5 6\n", {"header": True}, {"#": [1, 4], "a": [2, 5], "b": [3, 6]}),
        ('1.5   8\t"a b"\n2.5   4\t"c"\n', {}, {"0": [1.5, 2.5], "1": [8, 4], "2": ["a b", "c"]}),
        ("1 200 300\t7\n2 100 000\t8\n", {}, {"0": [1_200_300, 2_100_000], "1": [7, 8]}),
        (" a ,a,a_2,\n1,2,3,4\n", {}, {"a": [1], "a_3": [2], "a_2": [3], "3": [4]}),
        ("w,cost\n12 kg,€5\n", {}, {"w": ["12 kg"], "cost": [5]}),
        ("x\n1,5\n2,25\n", {}, {"x": [1.5, 2.25]}),
        ("city\nNew York\nSan Jose\n", {}, {"city": ["New York", "San Jose"]}),
        ('a,b\n1,"x,\ny"\n2,z\n', {}, {"a": [1, 2], "b": ["x,\ny", "z"]}),
        ("a,b\n1,Total\n2,x\n3,Total\n", {}, {"a": [1, 2, 3], "b": ["Total", "x", "Total"]}),
    ],
)
def test_names_and_shapes(saved, content, options, expected):
    assert read_table(saved(content), **options).to_dict("list") == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (column_of(["1.234", "5"]), {}, r"'x' holds '1.234' on line 2, which may be 1.234 or 1234.*decimal="),
        (column_of(["01/02/2024"] * 2), {}, "2024-02-01 or 2024-01-02.*dates='day-first'"),
        (column_of([1, 2, "oops", 4]), {}, "'x' holds 'oops' on line 4.*missing="),
        (column_of(["1.5", "2.5", "3,5"]), {}, "'3,5' on line 4"),
        (column_of(["2024-01-01", "2024-02-30", "2024-03-01"]), {}, "line 3, which is not a date"),
        (column_of(["3%", "0.04"]), {}, "'0.04' on line 3, among percentages: it may be 0.04% or 4%"),
        (column_of(["$1", "€2"]), {}, "mixes"),
        ('a,b\n1,"x\n2,y\n3,z\n', {}, "Line 2 has a quote"),
        ("a,b\n1,5,2\n2,5,3\n7,5,1\n", {}, "Line 2 has 3 cells"),
        ("", {}, "empty"),
        ("a,b\n", {}, "no rows"),
        ('[{"a": 1, "b": 2}]', {}, "JSON"),
        (bytes(range(256)), {}, "not a text file"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], {}, "cut short"),
        (b"PK\x03\x04\0broken", {}, "workbook"),
        (b"PAR1\0broken", {}, "damaged"),
        (CLEAN, {"encoding": "klingon"}, "encoding="),
        (CLEAN, {"sheet": "one"}, "sheet="),
        (CLEAN, {"decimal": ";"}, "decimal="),
        pytest.param("a," * 100_000 + "a\n", {}, "limit is 100,000", id="columns"),
    ],
)
def test_refusals(saved, content, options, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(content), **options)


def test_bad_bytes_after_the_sample(saved, monkeypatch):
    monkeypatch.setattr(source, "SAMPLE_BYTES", 1000)
    path = saved(b"a,b\n" + b"1,x\n" * 5000 + b"2,\xe9\n")
    with pytest.raises(InputError, match="encoding="):
        read_table(path)
    assert read_table(path, encoding="cp1252")["b"].iloc[-1] == "é"


def test_size_limits(saved, monkeypatch):
    monkeypatch.setattr(limits, "HARMLESS_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks"):
        read_table(saved(gzip.compress(b"0,0\n" * 2_000_000)))
    monkeypatch.setattr(limits, "memory_bytes", lambda: 100)
    with pytest.raises(InputError, match="memory"):
        read_table(saved(CLEAN))


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize(
    "late",
    [
        "1,2.5,a",
        "1.5,,",
        "1.000,2.5,a",
        "9007199254740993,1,a",
        "1,2.5",
        "1,2.5,a,b",
        ",,",
        "n,x,s",
        "oops,2.5,a",
        "-,2.5, a ",
        '1,2.5, "a"',
        '1,2.5,"a\nb"',
        '1,2.5,"a\n2,3.5,b',
        '1,2.5,"a',
        "Total,9,",
    ],
)
@pytest.mark.parametrize("rows_after", [0, 3])
def test_fast_equals_general(saved, monkeypatch, separator, late, rows_after):
    lines = ["Title", "", "n,x,s", *(f"{at},{at / 4},k{at % 3}" for at in range(300)), late, *["7,1.5,z"] * rows_after]
    path = saved("\n".join(lines).replace(",", separator) + "\n")

    def outcome():
        try:
            frame = read_table(path)
        except InputError as error:
            return str(error)
        return frame.to_csv(), frame.attrs

    general = outcome()
    monkeypatch.setattr(delimited, "FAST_FROM_BYTES", 0)
    monkeypatch.setattr(arrow_csv, "BLOCK_BYTES", 500)
    assert outcome() == general


def test_a_file_with_more_rows_than_its_size_suggests(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "FAST_FROM_BYTES", 0)
    monkeypatch.setattr(arrow_csv, "BLOCK_BYTES", 500)
    table = pd.DataFrame({"a": np.arange(3000) % 7 + 0.5, "b": [" x", "é\u00a0", "y"] * 1000})
    table.to_csv(tmp_path / "packed.csv.gz", index=False)
    assert read_table(tmp_path / "packed.csv.gz").to_dict("list") == {"a": list(table.a), "b": ["x", "é", "y"] * 1000}


def test_a_row_of_dashes_below_the_header(saved):
    frame = read_table(saved("a,b,c\n-,,--\n" + "1,x,2\n" * 5))
    assert (list(frame["a"]), codes(frame)) == ([1] * 5, ["skipped_rows"])


def test_workbook(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in (["Report"], [], ["x", "day", "at"], *[[1.234, date(2024, 2, 1), time(18)]] * 3, ["Total"]):
        sheet.append([None, *row])
    book.save(tmp_path / "book.xlsx")
    frame = read_table(tmp_path / "book.xlsx")
    assert frame.to_dict("records") == [{"x": 1.234, "day": pd.Timestamp("20240201"), "at": pd.Timedelta("18h")}] * 3
    assert "sheet" in codes(frame)
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read_table(tmp_path / "book.xlsx", sheet="data")
    sheet["XFD1048576"] = 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="XFD1048576"):
        read_table(tmp_path / "book.xlsx")


def test_parquet(tmp_path):
    path = tmp_path / "table.parquet"
    TABLE.astype({"city": "category"}).set_axis([5, 3, 9, 1, 2]).to_parquet(path)
    pd.testing.assert_frame_equal(read_table(path), TABLE)
    assert list(next(read_chunks(path, texts=["units"]))["units"]) == ["1200", "35", "7", "950", "2"]
    pq.write_table(pa.table({"x": [Decimal("1.10")], "day": [date(2024, 2, 1)], "list": [[1]]}), path)
    assert read_table(path).to_dict("records") == [{"x": 1.1, "day": pd.Timestamp("20240201")}]


def test_chunks_keep_every_row_and_the_model_s_types(saved, monkeypatch):
    monkeypatch.setattr(rows, "CELLS_PER_BATCH", 60)
    path = saved("code;x;extra\n" + "".join(f"007;{at},5;1.234\n" for at in range(50)) + ";;\nTotal;1;\n")
    chunks = list(read_chunks(path, numbers=["x"], texts=["code"]))
    frame = pd.concat(chunks)
    assert [len(chunk) for chunk in chunks] == [20, 20, 12]
    assert list(frame.index) == list(range(52))
    assert set(frame["code"][:50]) == {"007"}
    np.testing.assert_array_equal(frame["x"], [*np.arange(50) + 0.5, np.nan, 1])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\noops,1\n", "'x' holds 'oops' on line 2"),
        ("x,y\n1,2\n3\n4,5\n", "Line 3"),
        ("x,y\n1,2\n3\n", "Line 3"),
        ("x,y\n1,2,3\n", "Line 2"),
        ("x;y\n1.234;1\n", "decimal="),
    ],
)
def test_chunks_refuse(saved, content, message):
    with pytest.raises(InputError, match=message):
        list(read_chunks(saved(content), numbers=["x", "y"]))


@pytest.mark.parametrize(
    ("content", "expected"),
    [("x;day\n1.234;01/02/2024\n", [1234, "20240201"]), ("x;day\n1.5;01/13/2024\n", [1.5, "20240113"])],
)
def test_fallback_counts_only_where_the_file_is_ambiguous(saved, content, expected):
    fallback = {"decimal": ",", "dates": "day-first", "header": True}
    (frame,) = read_chunks(saved(content), numbers=["x"], date_columns=["day"], fallback=fallback)
    assert list(frame.iloc[0]) == [expected[0], pd.Timestamp(expected[1])]


@pytest.mark.parametrize(
    ("content", "model", "expected"),
    [
        ("1.5,a\n", {"numbers": ["0"], "texts": ["1"], "fallback": {"header": False}}, {"0": [1.5], "1": ["a"]}),
        ("0,1\n", {"numbers": ["0", "1"], "fallback": {"header": False}}, {"0": [0], "1": [1]}),
        ("a,b,c\n1,,\n", {"numbers": ["a"]}, {"a": [1]}),
        ("a,b,c\n,x,\n", {"texts": ["b"]}, {"b": ["x"]}),
        ("a\n1\n", {"texts": ["a"]}, {"a": ["1"]}),
    ],
)
def test_chunks_of_one_row(saved, content, model, expected):
    (frame,) = read_chunks(saved(content), **model)
    assert frame[list(expected)].to_dict("list") == expected


@pytest.mark.parametrize("folder", ["tables", "as-saved"])
def test_public_files_match_their_manifest(folder):
    for entry in json.loads(public(f"{folder}/manifest.json").read_text(encoding="utf-8")):
        path = public(f"{folder}/{entry['file']}")
        frame = read_table(path, missing=["-200"] if "-200" in entry["notable"] else [])
        target = frame[str(entry["target"])]
        assert frame.shape == (entry["rows"], entry["cols"]), path
        assert target.isna().sum() == entry["missing_target"], path
        if "target_mean" in entry:
            assert target.mean() == pytest.approx(entry["target_mean"], abs=1e-5), path
        if "class_counts" in entry:
            assert target.astype(str).value_counts().to_dict() == entry["class_counts"], path
        if folder == "tables":
            plain = pd.read_csv(path, parse_dates=list(frame.select_dtypes("datetime")))
            pd.testing.assert_frame_equal(frame.select_dtypes("number"), plain.select_dtypes("number"))


def test_the_forest_fire_file_s_broken_line_is_reported():
    findings = read_table(public("as-saved/Algerian_forest_fires_dataset_UPDATE.csv")).attrs["findings"]
    assert ["line 171" in each["message"] for each in findings if each["code"] == "broken_lines"] == [True]


def test_a_first_row_is_judged_against_all_of_the_sample(saved):
    in_order = "".join(f"{kind}x,{kind}y,{'ef'[row % 2]}\n" for kind in "abcd" for row in range(25))
    with_gaps = "M,?,?\n" + "".join(f"M,{row},{row / 2}\n" for row in range(9))
    indexed = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2))).to_csv()
    assert [len(read_table(saved(text))) for text in (in_order, with_gaps, indexed)] == [100, 10, 30]


def test_an_offset_of_one_digit_is_a_time_zone(saved):
    table = read_table(saved("at,y\n2024/01/13 3:04:05 PM GMT+1,1\n2024/01/14 1:00:00 AM GMT-3:30,2\n"))
    assert table["at"].tolist() == [pd.Timestamp("2024-01-13 14:04:05Z"), pd.Timestamp("2024-01-14 04:30Z")]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("late", "message"),
    [
        ([], "'oops' on line 903"),
        (["", ""], "'oops' on line 905"),
        (['1,"a', 'b",c'], "'oops' on line 905"),
        (["1,a"], "Line 603 has 2 cells"),
        (['1,a,"b'], "Line 603 has a quote"),
    ],
)
def test_streamed_chunks_know_their_lines(saved, monkeypatch, newline, late, message):
    monkeypatch.setattr(delimited, "FAST_FROM_BYTES", 0)
    monkeypatch.setattr(arrow_csv, "BLOCK_BYTES", 500)
    lines = ["Title", "n,s,t", *["1,a,b"] * 600, *late, *["2,a,b"] * 300, "oops,a,b"]
    with pytest.raises(InputError, match=message):
        list(read_chunks(saved(newline.join(lines)), numbers=["n"]))


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1252", "Zürich €"), ("shift_jis", "東京"), ("iso2022_jp", "東京"), ("utf-8-sig", "é")]
)
def test_large_files_in_other_encodings(saved, monkeypatch, encoding, word):
    monkeypatch.setattr(delimited, "FAST_FROM_BYTES", 0)
    table = pd.DataFrame({"city": [word, "Oslo"] * 150, "x": np.arange(300) / 8})
    path = saved(table.to_csv(index=False).encode(encoding))
    pd.testing.assert_frame_equal(read_table(path, encoding=encoding), table)
    pd.testing.assert_frame_equal(pd.concat(read_chunks(path, encoding=encoding)), table)
