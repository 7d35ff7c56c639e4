"""With a sample file's headings blanked or renamed, advice is right or comes with the right one."""

import csv
import io
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import xlwt
from odf import opendocument
from odf import table as ods
from tables.test_misread import keywords

from binstan import InputError, read_table, read_tables
from binstan.reading.grid import letters
from binstan.reading.labels.grammar import parse_label

FOLDERS = [Path(__file__).with_name(x) for x in ("misread", "unread", "stops")]
SAMPLES = [
    (folder / case["file"], keywords(case["options"]))
    for folder in FOLDERS
    for case in csv.DictReader((folder / "cases.csv").read_text(encoding="utf-8").splitlines())
    if case["file"].endswith(".csv")
]
NAMES = {
    "blank": lambda k: "",
    "renamed": lambda k: f"Field {letters(k)}",
}


def readings(path, options):
    """The tables that the file gives, or those of each remedy; and whether it stopped."""
    try:
        return [list(read_tables(path, **options).values())], False
    except InputError as stop:
        return [
            list(read_tables(path, **options | x.options).values()) for x in stop.remedies
        ], True


def are_same(first, second):
    edges = [np.append(x.lower, x.upper) for x in (first, second)]
    return np.isclose(first.counts.sum(), second.counts.sum()) and np.array_equal(*edges)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("path", "options"), SAMPLES, ids=[path.name for path, _ in SAMPLES])
def test_no_wrong_reading_is_suggested_without_the_right_one(tmp_path, path, options, name):
    [right, *_], *_ = readings(path, options)[0]
    text = path.read_text(encoding="utf-8")
    separator = max(",;\t", key=text.partition("\n")[0].count)
    first, *rest = csv.reader(io.StringIO(text), delimiter=separator)
    # A heading that is a bin is part of the data.
    first = [x if parse_label(x) else NAMES[name](k) for k, x in enumerate(first)]
    with (changed := tmp_path / path.name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([first, *rest])
    found, has_stopped = readings(changed, {})
    if has_stopped and found:
        assert len(found) <= 2
        assert any(are_same(table, right) for tables in found for table in tables)


@pytest.mark.parametrize(
    "text",
    [
        "town,rate_0_14,rate_15_64,rate_65_plus|Ash,12,40,300",
        "age,Deaths per 1000|0-14,12|15-64,40|65+,300",
        "age,Cases per 100k|0-14,12|15-64,40|65+,300",
        "age,Revenue ($)|0-14,12|15-64,40|65+,300",
        "age,Cases/100k|0-14,12|15-64,40|65+,300",
        "age,Pressure (mmHg)|0-14,12|15-64,40|65+,300",
        "age,Men|,($)|0-14,12|15-64,40|65+,300",
        "age,ASMR|0-14,12|15-64,40|65+,300",
        "age,Sales|0-14,12|15-64,40|65+,300",
    ],
)
def test_rates_and_money_are_counts_only_if_the_user_says_so(write, text):
    with pytest.raises(InputError, match="not counts") as stop:
        read_table(write(text))
    table = read_table(write(text), **stop.value.remedies[0].options)
    assert table.counts.tolist() == [12, 40, 300]


def test_a_size_in_a_heading_makes_shares_of_numbers_that_sum_to_100(write):
    text = "age,Men (n=250),Women (N = 1200)|18-24,20,300|25-44,50,600|45+,30,300"
    men, women = read_tables(write(text)).values()
    assert men.sample_counts().tolist() == [50, 125, 75]
    assert women.sample_counts().tolist() == [300, 600, 300]


@pytest.mark.parametrize(
    ("headings", "rows", "measure"),
    [
        ("Men (250)", "20|50|30", "percentages"),
        ("Men,Women", "20,25|50,45|30,30", "percentages"),
        ("fi", "20|50|30", "counts"),
        ("Men,Women", "20,25|50,45|30,90", "counts"),
        ("Number of men,Number of women", "20,25|50,45|30,30", "counts"),
    ],
)
def test_a_sum_of_100_is_no_sample_size_where_that_would_be_chance(write, headings, rows, measure):
    lines = map(",".join, zip(["18-24", "25-44", "45+"], rows.split("|"), strict=True))
    first, *_ = read_tables(write("|".join([f"age,{headings}", *lines]))).values()
    assert first.measure == measure


@pytest.mark.parametrize(
    "text",
    [
        "age,% (n)|18-24,20.0 (50)|25-44,50.0 (125)|45+,30.0 (75)|Total,100 (250)",
        "age,Men|18-24,20% (n=50)|25-44,50% (n=125)|45+,30% (n=75)",
    ],
)
def test_counts_may_stand_in_brackets_after_their_percentages(write, text):
    assert read_table(write(text)).sample_counts().tolist() == [50, 125, 75]


def test_bases_in_brackets_are_no_counts(write):
    with pytest.raises(InputError, match="No column holds counts"):
        read_table(write("age,% (n)|18-24,20.0 (310)|25-44,50.0 (125)|45+,30.0 (275)"))


@pytest.mark.parametrize(
    ("text", "values", "total"),
    [
        ("shops,tills|40,0|25,1|12,2|8,3|2,4", [0, 1, 2, 3, 4], 87),
        ("orders,cut|479,0|365,0.2|41,0.5|30,0.4|22,0.3|9,0.1", np.arange(6) / 10, 946),
        ("x,times|1,6|2,3|2.3,1|3,2|5,3|12,2", [1, 2, 2.3, 3, 5, 12], 17),
        ("x,times|12,1|15,3|16,4|18,2|21,5|22,2", [12, 15, 16, 18, 21, 22], 17),
        ("stars,films,rel|1,61,6.1|2,114,11.4|3,554,55.4|4,271,27.1", [1, 2, 3, 4], 1000),
    ],
)
def test_a_tally_is_the_first_suggestion(write, text, values, total):
    with pytest.raises(InputError) as stop:
        read_table(write(text))
    table = read_table(write(text), **stop.value.remedies[0].options)
    assert table.lower == pytest.approx(values)
    assert table.upper == pytest.approx(values)
    assert table.counts.sum() == total


@pytest.mark.parametrize("marks", ["(1),(2),(3)", "(a),(b),(c)", "($000),(no.),(no.)"])
def test_a_row_in_brackets_does_not_replace_the_headings(write, marks):
    text = f"Income,Men,Women|{marks}|0-9999,120,35|10000-19999,200,50|20000+,80,20"
    tables = read_tables(write(text))
    assert [name.split()[0] for name in tables] == ["Men", "Women"]
    assert [x.counts.sum() for x in tables.values()] == [400, 105]


def test_numbers_in_equal_steps_are_exact_only_if_the_user_says_so(write):
    path = write("ms,calls|0,5|100,61|200,40|300,12|400,3")
    with pytest.raises(InputError) as stop:
        read_table(path)
    assert read_table(path, **stop.value.remedies[0].options).upper[0] == 100
    with pytest.raises(InputError, match="The counts may be in column 2"):
        read_table(path, bins="ms")
    exact = read_table(path, bins="ms", count="calls")
    assert (exact.upper[0], exact.counts.sum()) == (0, 121)


def test_minus_is_not_dropped_as_an_unknown_word(write):
    path = write("change,n|minus 1-5,12|0,20|1-5,4")
    with pytest.raises(InputError, match="minus 1-5"):
        read_table(path)
    assert read_table(path, label="minus 1-5=-5 to -1").lower[0] == -5


def test_raw_measurements_may_lie_beyond_a_limit(write):
    table = read_table(write("lead|<0.5|1.2|>10|0.8|<0.5"))
    assert table.upper.tolist() == [0.5, 0.8, 1.2, np.inf]
    assert table.counts.tolist() == [2, 1, 1, 1]


def test_an_unknown_comparative_is_no_single_value(write):
    with pytest.raises(InputError, match="'30 or slower' holds counts"):
        read_table(write("t,n|0-9,4|10-29,5|30 or slower,2|60 or slower,1"))


@pytest.mark.parametrize(
    ("text", "bins"),
    [
        ("x,n|-20 a -10%,1|-10 a 0%,2|0 a 10%,3", "-20:-10=1 -10:0=2 0:10=3"),
        ("x,n|Under 1 km²,1|1 to 10 km²,2|10 km² and over,3", "-inf:1=1 1:10=2 10:inf=3"),
        ("x,n|unter 30 Minuten,1|30 Minuten oder länger,2", "-inf:30=1 30:inf=2"),
        ("size,lakes,area_km2|0-4,9,1.5|5-9,8,52.1|10+,4,70.3", "0:5=9 5:10=8 10:inf=4"),
        ("t,n|-9.9 to -5.0,3|-4.9 to 0.0,8|0.1 to +5.0,5", "-10:-5=3 -5:0=8 0:5=5"),
        ("size,Rural,Share|1,2,3|1,120,60|2,60,30|3+,20,10", "1:2=120 2:3=60 3:inf=20"),
        ("site,sign,lead|A,<,0.5|B,,0.7|C,<,0.5|D,>,9", "-inf:0.5=2 0.7:0.7=1 9:inf=1"),
        ("from,,to,n|0,<,10,4|10,<,20,9|20,<,50,2", "0:10=4 10:20=9 20:50=2"),
        ("k,age,Men|1,0-4,9|2,5-9,8|3,10+,4", "0:5=9 5:10=8 10:inf=4"),
    ],
)
def test_signs_units_and_row_numbers(write, brief, text, bins):
    assert brief(read_table(write(text))) == bins


def test_percentiles_may_be_fractions(write):
    table = read_table(write("Percentile,Income|0.1,70|0.5,400|0.9,950|0.99,2500|1,9000"))
    assert table.counts == pytest.approx([10, 40, 40, 9, 1])


def test_a_label_at_the_end_of_the_bins_is_offered_as_their_open_top(write, brief):
    path = write("town,pop_00_14,pop_15_59,pop_60_89,pop_90_p|Ash,15,50,30,5")
    with pytest.raises(InputError) as stop:
        read_table(path)
    (remedy,) = stop.value.remedies
    assert brief(read_table(path, **remedy.options)) == "0:15=15 15:60=50 60:90=30 90:inf=5"


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_subtotals_are_not_added_to_their_parts(write, order):
    rows = ["A,10,20,30", "B,21,35,47", "North,31,55,77", "C,13,25,7", "D,40,41,42", "E,1,0,2"]
    rows += ["South,54,66,51", "F,3,3,3"]
    table = read_table(write("|".join(["area,0-9,10-19,20+", *rows[order]])), by="none")
    assert table.counts.tolist() == [88, 124, 131]


def test_two_ways_to_divide_the_same_people_are_not_added(write):
    rows = "Men,48,160,40|Women,52,170,50|Urban,70,220,60|Rural,30,110,30"
    table = read_table(write(f"group,0-14,15-64,65+|{rows}"), by="none")
    assert table.counts.tolist() == [100, 330, 90]


def test_an_ods_cell_with_a_currency_is_no_count(tmp_path):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), ods.Table(name="pay")
    for label, pay in [("0-9", 1200), ("10+", 1850)]:
        sheet.addElement(row := ods.TableRow())
        row.addElement(ods.TableCell(valuetype="string", stringvalue=label))
        row.addElement(ods.TableCell(valuetype="currency", currency="EUR", value=pay))
    book.spreadsheet.addElement(sheet)
    book.save(tmp_path / "t.ods")
    with pytest.raises(InputError, match="money, not counts"):
        read_table(tmp_path / "t.ods")


def test_a_total_that_its_parts_exceed_stops_their_sum(write):
    rows = "Total,100,330|Men,48,160|Women,52,170|Urban,70,220|Rural,30,110"
    with pytest.raises(InputError, match="add up to 860, more than their 'Total' of 430"):
        read_table(write(f"group,0-14,15+|{rows}"), by="none")


def test_an_average_and_the_subtotal_of_one_part_are_not_added(write):
    rows = "A,10,50,20|B,20,60,10|North,30,110,30|C,30,100,25|South,30,100,25|Average,20,70,18"
    table = read_table(write(f"area,0-14,15-64,65+|{rows}"), by="none")
    assert table.counts.tolist() == [60, 210, 55]


@pytest.mark.parametrize(
    "text",
    ["Ages (n=250)|age,Men|{}", "age,Men [N=250]|{}", "age,Men|{}|Base: all men (n=250)"],
)
def test_a_size_may_stand_in_a_title_or_a_note(write, text):
    table = read_table(write(text.format("18-24,20|25-44,50|45+,30")))
    assert table.sample_counts().tolist() == [50, 125, 75]


@pytest.mark.parametrize("code", ['"$"#,##0', "#,##0\\ [$€-407]"])
def test_cells_that_show_a_currency_are_no_counts(tmp_path, code):
    book = openpyxl.Workbook()
    for row in [("age", "Men"), ("0-9", 1200), ("10+", 1850)]:
        book.active.append(row)
    book.active["B2"].number_format = book.active["B3"].number_format = code
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="money, not counts"):
        read_table(tmp_path / "t.xlsx")


def test_the_percentages_of_an_xls_file_keep_their_factor(tmp_path):
    book, percent = xlwt.Workbook(), xlwt.easyxf(num_format_str="0.0%")
    sheet = book.add_sheet("rates")
    for column, heading in enumerate(["lower", "upper", "count"], 1):
        sheet.write(2, column, heading)
    for row, (low, high) in enumerate([(0, 0.025), (0.025, 0.1)], 3):
        sheet.write(row, 1, low, percent)
        sheet.write(row, 2, high, percent)
        sheet.write(row, 3, 10 * row)
    book.save(tmp_path / "t.xls")
    table = read_table(tmp_path / "t.xls")
    assert (table.upper.tolist(), table.counts.tolist()) == ([2.5, 10], [30, 40])


@pytest.mark.parametrize(
    "title",
    ["Table 2: Death rates, by age", "Percent who own a car by age", "Median pay by age group"],
)
def test_a_title_may_show_that_the_numbers_are_no_counts(write, title):
    with pytest.raises(InputError, match="not counts"):
        read_tables(write(f"{title}|Age,Men,Women|18-29,86,96|30-49,93,95|50+,58,83"))


def test_a_title_may_describe_the_bins_as_averages(write):
    text = "Stations by average rainfall|Rainfall,Coast,Inland|0-9,86,96|10-49,93,95|50+,58,83"
    assert read_tables(write(text))["Coast"].counts.sum() == 237


@pytest.mark.parametrize("name", ["Per 100k", "rate_per_100k"])
def test_a_row_of_rates_is_refused_and_the_counts_beside_it_are_read(write, name):
    tables = read_tables(write(f"measure,0-17,18-44,45+|Cases,120,340,280|{name},60,127,112"))
    assert tables["Cases"].counts.sum() == 740
    with pytest.raises(InputError, match="rates, not counts"):
        tables[name]


def test_shares_of_a_thousand_are_no_thousand_answers(write):
    table = read_table(write("Ages (per 1000 persons)|Age,Rural|0-14,310|15-59,600|60+,90"), n=50)
    assert table.measure == "weights"


@pytest.mark.parametrize("heading", ["Change", "Payroll ($1000)"])
def test_changes_and_amounts_beside_counts_are_no_tables(write, heading):
    text = f"size,Then,Now,{heading}|1-4,400,420,20|5-9,900,960,60|10+,700,710,10"
    assert [*read_tables(write(text))] == ["Then", "Now"]


def test_numbers_exceeding_thresholds_are_offered_as_running_totals(write):
    path = write("Claims exceeding,Number|1000,500|5000,210|10000,95|50000,18")
    with pytest.raises(InputError) as stop:
        read_table(path)
    assert read_table(path, **stop.value.remedies[0].options).counts.sum() == 500


def test_half_of_a_table_in_panels_is_not_suggested(write):
    path = write("Age,Count,Age,Count|0-9,50,30-39,80|10-19,60,40-49,70|20-29,75,50+,55")
    with pytest.raises(InputError, match="panels") as stop:
        read_table(path)
    assert not stop.value.remedies
    assert read_table(path, bins="C").counts.tolist() == [80, 70, 55]


def test_errors_in_brackets_do_not_make_spaces_the_separator(write):
    text = "Age,Men|Under 25,12 (3)|25-44,38 (4)|45-64,33 (4)|65+,17 (3)|Errors are in brackets."
    with pytest.raises(InputError, match="Row 2|No column holds counts"):
        read_table(write(text))


def test_a_change_of_unit_does_not_lengthen_the_last_range(write):
    table = read_table(write("stay,n|1-2 weeks,5|2-4 weeks,3|1-3 months,2|3-12 months,2|>1 year,4"))
    assert table.lower[-1] == pytest.approx(12 if table.unit == "months" else 365.25 / 7)


def test_dilutions_are_offered_as_the_ends_of_their_bins(write):
    path = write("drug,≤0.25,0.5,1,2,4,≥8,MIC50,MIC90|A,40,22,15,10,8,25,0.5,8")
    with pytest.raises(InputError) as stop:
        read_table(path)
    assert read_table(path, **stop.value.remedies[0].options).upper[:2].tolist() == [0.25, 0.5]


def test_confidence_intervals_are_not_offered_as_bins(write):
    with pytest.raises(InputError) as stop:
        read_table(write("Age,Prevalence|18-29,4 (2-6)|30-44,9 (7-11)|45+,18 (15-21)"))
    assert not stop.value.remedies
