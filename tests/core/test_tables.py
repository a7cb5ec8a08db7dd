from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skycount_core.tables import TableError, parse_table


def table(text, *required):
    return parse_table(text if isinstance(text, bytes) else text.encode(), "t.csv", required)


@pytest.mark.parametrize(
    "text",
    [
        "name,total_area\nÅ,1234.5\nB,-2\n",
        "\ufeffName ;Total Area;\r\nÅ;1.234,5;\r\n;;\r\nB;\u22122;\r\n",
        'Survey 2026\r\rTOTAL-AREA\tname\r"1,234.5"\tA\u030a\r-2\tB',
        "sep=;\nname;total_area\nÅ;1\u00a0234,5\nB;-2\nTotal;1232,5\n",
        '```csv\nname, total_area, other\n "Å", 1.2345e3, x\nB, -2.0\n```\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    read = table(text, "name", "total_area")
    assert (read.texts("name"), read.numbers("total_area")) == (["Å", "B"], [1234.5, -2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,c\n1,2\n", "no column named b; it has a, c"),
        ("a,b,b\n1,2,3\n", "more than one column"),
        ("a,b\nx,1\n\nx,12 m\n", "line 4: b is '12 m'"),
        ("a,b\nx,\n", "line 2: b has no number"),
        ("a,b\nx,1e999\n", "not a number"),
        ("a,b\nx,1,5\n", "line 2: more values than columns"),
        ("a;b\nx;1.234\n", "decimals or for thousands"),
        ('a,b\nx,"1,234"\n', "decimals or for thousands"),
        ('b,a\n1,"x\n2,y\n', "line 2: a quotation mark"),
        ("a,b\nÅ,1\n".encode("cp1252"), "line 2: not UTF-8 text, but Windows-1252"),
        *(("a,b\nłos,1\n".encode(code), "UTF-16.*CSV UTF-8") for code in ("utf-16", "utf-16-le", "utf-16-be")),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(text, message):
    with pytest.raises(TableError, match=message):
        read = table(text, "a", "b")
        read.texts("a"), read.numbers("b")


def test_another_column_settles_the_decimal_mark():
    assert table("a;b\n0,5;1.234\n", "a", "b").numbers("b") == [1234]


@pytest.mark.parametrize(
    "written",
    ["2026-04-13T14:05:00", "2026:04:13 14:05:00", "13/04/2026 14:05", "4/13/2026 2:05 PM", "13 Apr 2026 14:05:00,0"],
)
def test_times_are_read_in_their_usual_spellings(written):
    assert table(f"a;b\n1;{written}\n", "b").times("b") == [datetime.fromisoformat("2026-04-13T14:05")]


def test_a_date_that_may_be_day_or_month_first_is_refused():
    with pytest.raises(TableError, match="day or month first"):
        table("a,b\n1,01/02/2026 10:00\n", "b").times("b")


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=8), st.sampled_from([",.", "\t.", ";,"]))
def test_numbers_come_back_as_written(numbers, marks):
    rows = "".join(f"x{marks[0]}{number:.4f}\n".replace(".", marks[1]) for number in numbers)
    assert table(f"a{marks[0]}b\n{rows}", "a", "b").numbers("b") == pytest.approx(numbers, abs=1e-4)
