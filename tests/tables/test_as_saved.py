"""Small made-up tables in the styles of agencies, survey tools and statistics programs."""

import pytest

from binstan.common.errors import InputError
from binstan.reading import read_table, read_tables
from binstan.reading.labels.meanings import undo_date

ONE = {"": "0:10=1 10:inf=2"}
TWO = {"M": "0:10=1 10:inf=2", "F": "0:10=3 10:inf=4"}
THREE = {"": "0:10=4 10:20=9 20:30=2"}


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("age,M,F|0-9,1,3 p|10+,2,4 (e)", {}, TWO),
        ("x,n|Total:,10|M:,3|0-9,1|10+,2|F:,7|0-9,3|10+,4", {}, TWO),
        ("x,n|0-9,1|Subtotal,1|10+,2|Does not apply,5|Total,3", {}, ONE),
        ("x,n|1 (0-9),1|2 (10+),2", {}, ONE),
        ("from,to,n| $-  ,$10,1|$10,Unlimited,2", {}, ONE),
        ("loss,claims,paid|0-9,1,$5|10+,2,$80", {}, {"claims": ONE[""]}),
        ("Answer Choices,Responses,|0-9,33.33%,1|10+,66.67%,2|,Answered,3|,Skipped,7", {}, ONE),
        ("period,age,n|2010-2014,0-9,1|2010-2014,10+,2|2015-2019,0+,2", {"group": "2010-2014"},
         {"2010-2014": ONE[""]}),
        (",,Frequency,Percent|Valid,0,20,40|,1,25,50|,Total,45,90|Missing,99,5,10|Total,,50,100",
         {}, {"": "0:0=20 1:1=25"}),
        ("Number of claims,Number of drivers|0,80|1,9|2,1", {}, {"": "0:0=80 1:1=9 2:2=1"}),
        ("isolates,mic|6,1|31,2", {"edges": "upper"}, {"": "-inf:1=6 1:2=31"}),
        ("x,n|0-,1|10-,2", {"edges": "lower"}, ONE),
        ("x,n|Nil income,2|Negative income,1|$1 or more,3", {}, {"": "-inf:0=1 0:1=2 1:inf=3"}),
        ("x,n|1-person household,1|2-or-more-person household,2", {}, {"": "1:2=1 2:inf=2"}),
        ("x,n|No cars or vans,1|1 car or van,2|2 or more cars or vans,3", {},
         {"": "0:1=1 1:2=2 2:inf=3"}),
        ("x,n|Built 2000 or later,1|Built 1999 or earlier,2", {}, {"": "-inf:2000=2 2000:inf=1"}),
        ("s,0-9,10+|M,1,2|s,0-19,20+|F,3,4", {"rows": "3-"}, {"F": "0:20=3 20:inf=4"}),
        ("s,0-9,10+|M,1,2|s,0-19,20+|F,3,4", {"rows": "1-2"}, {"M": ONE[""]}),
        ("s,0-9,10+|M,1,2|s,0-9,10+|F,3,4", {}, TWO),
    ],
)  # fmt: skip
def test_ordinary_files(write, brief, text, options, expected):
    tables = read_tables(write(text), **options)
    assert {name: brief(table) for name, table in tables.items()} == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("     Var1 Freq\n1  (0,10]    4\n2 (10,20]    9\n3 (20,30]    2", THREE),
        ("\n (0,10] (10,20] (20,30] \n      4       9       2 ", THREE),
        ("# A tibble: 3 x 2\n  bin         n\n  <fct>   <int>\n1 [0,10)      4\n2 [10,20)     9\n"
         "3 [20,30]     2", THREE),
        ('"bin" "n"\n"1" "0 to 10" 4\n"2" "10 to 20" 9\n"3" "20 to 30" 2', THREE),
        ('"lower"\t"upper"\t"n"\n"1"\t0\t10\t4\n"2"\t10\t20\t9\n"3"\t20\t30\t2', THREE),
        ("   lower  upper  count\n0      0     10      4\n1     10     20      9\n"
         "2     20     30      2", THREE),
        ("   age |   Freq.   Percent\n-------+------------------\n   0-9 |       1     33.33\n"
         "   10+ |       2     66.67\n-------+------------------\n Total |       3    100.00", ONE),
        ("       |     Sex\n   age |    M      F\n-------+------------\n   0-9 |    1      3\n"
         "   10+ |    2      4", TWO),
        ("A survey in 2020\n\nage      n\n0-9      1\n10+      2\n\nSource: wave 3", ONE),
        ("age    number\n0-9     1 250\n10+       900", {"": "0:10=1250 10:inf=900"}),
    ],
)  # fmt: skip
def test_what_programs_print(tmp_path, brief, text, expected):
    (tmp_path / "out.txt").write_text(text + "\n")
    tables = read_tables(tmp_path / "out.txt")
    assert {name: brief(table) for name, table in tables.items()} == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age     M    F|0-9          3|10-19   1    4|20+     2    5", "Row 2, column 2.*blank"),
        ("x,n|0-9,1|10-19,2|Pensioners,<5", "'Pensioners' holds counts"),
        ("x,n|0-9,1|10-19,2|Pensioners,7 e", "'Pensioners' holds counts"),
        ("s,Infants,1-9,10+|M,5 e,1,2", "'Infants' holds counts"),
        ("x,n|0-9,1|10-19,2|Above average,7", "'Above average' holds counts"),
        ("x,n|0-9,1|10-19,2|All other,7", "'All other' holds counts"),
        ("x,n|M:,30|0-9,1|10+,2|F:,7|0-9,3|10+,4", "add up to 3, but"),
        (",size,count|0,small,4|1,medium,3|2,large,1", "No column or row has bin labels"),
        ("age,n|20,3|30,2|40,1", "hole.*--edges"),
        ("loss,paid|0-9,$5|10+,$80", "money"),
        ("x,pweight|0-9,1.5|0-9,0.5|10+,1", "--weights"),
        ("x,n|<10,4|<20,9", "overlap.*--cumulative"),
        ("x,n|0-,1|10-,2", "--edges lower"),
        ("x,n|20-29,8|30-39,2|>40,5", "--label '>40=40\\+'"),
    ],
)
def test_stops(write, text, message):
    with pytest.raises(InputError, match=message):
        list(read_tables(write(text)).values())


def test_a_wide_block_is_not_read_under_the_bins_of_the_one_above(write):
    with pytest.raises(InputError, match="Row 3 starts a table with other bins"):
        read_tables(write("s,0-9,10+|M,1,2|s,0-19,20+|F,3,4"), bins="across")


def test_a_suppressed_count_under_an_unknown_label_is_listed(write):
    table = read_table(write("x,n|0-9,1|10-19,2|Pensioners,(D)"))
    assert [row.label for row in table.left_out] == ["Pensioners"]


@pytest.mark.parametrize(
    "text",
    [
        "x,Leeds|0-9,20|10+,80|Unweighted base,1200",
        "x,Leeds|0-9,20|10+,80||Figures are percentages.",
        "Age (% of people),Leeds|0-9,20|10+,80",
        "Town (%),0-9,10+|Leeds,20,80",
        "town,pct_0_9,pct_10_plus|Leeds,20,80",
        "town,0-9 %,10+ %|Leeds,20,80",
        "unit,age,OBS_VALUE|PC,Y_LT10,20|PC,Y_GE10,80",
    ],
)
def test_percentages_are_recognised_wherever_the_file_says_so(write, text):
    assert read_table(write(text)).measure == "percentages"


@pytest.mark.parametrize(
    "text", ["x,n,%|0-9,20,20|10+,80,80", "x,Leeds|0-9,20|10+,80|Base,100", "x (%),n|0-9,2|10+,8"]
)
def test_counts_stay_counts(write, text):
    assert read_table(write(text)).measure == "counts"


def test_dates_of_a_workbook_suggest_their_ranges():
    assert [undo_date(x) for x in ("2024-09-05", "1950-02-01")] == ["5-9", "2-50"]
