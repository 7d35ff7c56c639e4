from itertools import pairwise
from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from binstan.common.errors import InputError
from binstan.reading.labels.grammar import parse_label
from binstan.reading.labels.meanings import role_of, undo_date
from binstan.reading.words import LANGUAGES
from binstan.tables import Table

LABELS = {
    "0 to 25": "[0, 25]", "25–50": "[25, 50]", "1 or 2 times": "[1, 2]",
    "$10,000 to $14,999": "[10000, 14999]", "$1 under $5,000": "[1, 5000)",
    "$50k to less than $200k": "[50000, 200000)", "900 bis unter 1000 €": "[900, 1000)",
    "18.5_to_24.9": "[18.5, 24.9]", "30 -34": "[30, 34]", "-10 to -5": "[-10, -5]",
    "−10 – −5": "[-10, -5]", "-10--5": "[-10, -5]", "Less than $10,000": "[-inf, 10000)",
    "Lt $1000": "[-inf, 1000)", "<=0.25": "[-inf, 0.25]", "≥ 18": "[18, inf]", "5+": "[5, inf]",
    "85 years and over": "[85, inf]", "Aged 4 years and under": "[-inf, 4]",
    "2500 € und mehr": "[2500, inf]", "never": "[0, 0]", "None": "[0, 0]",
    "Once or twice": "[1, 2]", '="5-9"': "[5, 9]",
    "(0, 25]": "(0, 25]", "(1e+03,5e+03]": "(1000, 5000]", "(100,250]": "(100, 250]",
    "(-0.001, 5.0]": "(-0.001, 5]", "[5000, Inf)": "[5000, inf]", "(-Inf,0]": "[-inf, 0]",
    "[1,000, 2,000)": "[1000, 2000)", "]0,5; 1,5]": "(0.5, 1.5]", "$10-20k": "[10000, 20000]",
    "500-1K": "[500, 1000]", "$0.5-1.5M": "[500000, 1500000]", "1-2 m": "[1, 2]",
    "b. $6,001 to $10,000": "[6001, 10000]", "03) 10-19": "[10, 19]",
    "$1-$149 ($1-$7,799)": "[1, 149]", "Estimate!!Total:!!$200,000 or more": "[200000, inf]",
    "Underweight (<18.5)": "[-inf, 18.5)", "Normal: 18.5-24.9": "[18.5, 24.9]",
    "5 (or more)": "[5, inf]", "10 000 – 14 999": "[10000, 14999]", "10 - <20": "[10, 20)",
    "5 < x <= 10": "(5, 10]", "5 ≤ x < 10": "[5, 10)", "between 3 and 7": "[3, 7]",
    "More than 5 up to 10": "(5, 10]", "At least 5 but less than 10": "[5, 10)",
    "über 20 bis 30": "(20, 30]", "ab 65 Jahre": "[65, inf]", "3 or more children": "[3, inf]",
    "15–19 years¹": "[15, 19]", "£20,000-£29,999 a year": "[20000, 29999]",
    "$1 to $9,999 or loss": "[-inf, 9999]", "40 to 49 hours per week": "[40, 49]",
}  # fmt: skip


@pytest.mark.parametrize(("label", "expected"), LABELS.items())
def test_grammar(label, expected):
    span = parse_label(label)
    start, end = "(" if span.low_out else "[", ")" if span.high_out else "]"
    assert f"{start}{span.low:.12g}, {span.high:.12g}{end}" == expected


@pytest.mark.parametrize(
    "label",
    ["did not drive", "20-10", "1 or 5", "6 months to 1 mile", "Wave 2", "2022-05-15", "1-2-3",
     "MIET2300B2399", "White alone (1)", "5 10", "1/2", ""],
)  # fmt: skip
def test_what_is_not_a_bin(label):
    assert parse_label(label) is None


@pytest.mark.parametrize(
    ("role", "labels"),
    {
        "total": ["Total", "....Total", "All ages", "Insgesamt", "Grand Total", "Total:"],
        "non-answer": ["Don’t know/refused", "NA", "", "9. Refused", "Weiß nicht", "Age unknown"],
        "statistic": ["Median age", "Mean income (dollars)", "Margin of error"],
        "date": ["Feb-50", "9-May", "04. Feb", "2020-02-04", "1/5/2020"],
        "unknown": ["did not drive", "Lives rent free", "#DIV/0!", "Other", "Nor"],
    }.items(),
)
def test_roles(role, labels):
    assert {role_of(label) for label in labels} == {role}


@pytest.mark.parametrize(
    ("labels", "edges"),
    [
        ("0-4|5-9", [0, 5, 10]),
        ("1-5|6-10|More than 10", [1, 6, 11, inf]),
        ("$6,000 or less|$6,001 to $10,000|Over $10,000", [-inf, 6000, 10000, inf]),
        ("6000 or less|6001 to 10000|10001+", [-inf, 6000, 10000, inf]),
        ("Under $5,000|$5,001-$10,000", [-inf, 5000, 10000]),
        ("<18.5|18.5-24.9|25-29.9", [-inf, 18.5, 25, 30]),
        ("0-5.0|5.1-10.0", [0, 5, 10]),
        ("11-20 years|21-30 years", [11, 21, 31]),
        ("Aged 4 years and under|Aged 5 to 9 years", [-inf, 5, 10]),
        ("$10-19k|$20-29k|$30k+", [10000, 20000, 30000, inf]),
        ("<$10k|$10-20k|>$20k", [-inf, 10000, 20000, inf]),
        ("$0|$1-$10,000|$10,001 or more", [0, 1, 10000, inf]),
        ("never|1 or 2 times|3 or 4 times|5+", [0, 1, 3, 5, inf]),
        ("No bedroom|1 bedroom|2 or more bedrooms", [0, 1, 2, inf]),
        ("0-500|500-1.000|1.000+", [0, 500, 1000, inf]),
    ],
)
def test_edges_come_from_the_whole_table(labels, edges):
    labels = labels.split("|")
    table = Table.from_labels(labels[::-1], range(len(labels), 0, -1))
    assert [*table.lower, table.upper[-1]] == edges
    assert table.upper[:-1].tolist() == edges[1:-1]
    assert table.counts.tolist() == list(range(1, len(labels) + 1))


@pytest.mark.parametrize(
    ("labels", "closed", "first", "last"),
    [
        ("never|1 or 2|3 or 4|5+", None, [0, 1, 3, 5], [0, 2, 4, inf]),
        ("<3|3-5|>5", None, [-inf, 3, 6], [2, 5, inf]),
        ("(-0.001, 5.0]|(5.0, 10.0]", None, [0, 6], [5, 10]),
        ("[0, 2)|[2, Inf)", None, [0, 2], [1, inf]),
        ("0-2|2-4|4+", "left", [0, 2, 4], [1, 3, inf]),
        ("0-2|2-4|4+", "right", [0, 3, 5], [2, 4, inf]),
    ],
)
def test_whole_number_reading(labels, closed, first, last):
    table = Table.from_labels(labels.split("|"), [1] * len(first), closed=closed)
    assert [ends.tolist() for ends in table.integer_bounds()] == [first, last]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("0-9|20-29", "hole between '0-9' and '20-29'.*--blanks zero"),
        ("0-1|1-2|3-4", "hole"),
        ("Under 18|19-25", "hole"),
        ("0-9|0-19", "overlap"),
        ("<10|<20", "overlap"),
        ("Less than 6 months|1-2 kg", "same unit"),
        ("0-4|5-9|10 vagy több", "'10 vagy több'"),
        ("0-4|5-9|Lives rent free", "'Lives rent free'"),
    ],
)
def test_labels_that_make_no_table(labels, message):
    labels = labels.split("|")
    with pytest.raises(InputError, match=message):
        Table.from_labels(labels, [5] * len(labels))


@pytest.mark.parametrize(
    ("labels", "edges", "unit"),
    [
        ("Moins d'un an|De 1 an à moins de 5 ans|5 ans et plus", [-inf, 1, 5, inf], "years"),
        ("Moins de 1 000 €|De 1 000 à 1 999 €|2 000 € ou plus", [-inf, 1000, 2000, inf], "€"),
        ("menos de 5 años|de 5 a 9 años|10 y más años", [-inf, 5, 10, inf], "years"),
        ("Menos de 1.000|De 1.000 a 1.999|2.000 o más", [-inf, 1000, 2000, inf], ""),
        ("Até 1 salário|Mais de 1 a 2 salários|Mais de 2 salários", [-inf, 1, 2, inf], ""),
        ("fino a 14 anni|15-64 anni|65 anni e più", [-inf, 15, 65, inf], "years"),
        ("Jonger dan 15 jaar|15 tot 25 jaar|25 jaar of ouder", [-inf, 15, 25, inf], "years"),
        ("u. 18|18 - u. 25|25 b.u. 65|65 u.ä.", [-inf, 18, 25, 65, inf], ""),
        ("Hasta $5 mil|$5 mil - $10 mil", [-inf, 5e3, 1e4], "$"),
        ("até R$ 2 mil|mais de R$ 2 mil", [-inf, 2e3, inf], "R$"),
        ("Under $1 mil|$1-5 mil", [-inf, 1e6, 5e6], "$"),
        ("1K-10K|10K-1M|1M-1B|1B+", [1e3, 1e4, 1e6, 1e9, inf], ""),
        ("<30s|30s-1m|1m-5m|>5m", [-inf, 0.5, 1, 5, inf], "minutes"),
        ("<500m|500m-1km|1-5km|5km+", [-inf, 0.5, 1, 5, inf], "km"),
        ("0-6m|6m-1y|1-5y", [0, 6, 12, 60], "months"),
        ("Less than 6 months|6-11 months|1-2 years|3-4 years", [-inf, 0.5, 1, 3, 5], "years"),
        ("0-6 days|7-27 days|28 days-11 months", [0, 7, 28, 365.25], "days"),
        ("1 year 6 months - 2 years|2-3 years", [1.5, 2, 3], "years"),
        ("5 ft 0 in - 5 ft 5 in|5'6-5'11", [60, 66, 72], "inches"),
        ("Under 5'|5'0\"-5'5\"|5'6\"-5'11\"|6' or more", [-inf, 5, 5.5, 6, inf], "feet"),
        ("06:00-06:59|07:00-07:29|07:30-07:59", [6, 7, 7.5, 8], "hours"),
        ("12:00 a.m. to 4:59 a.m.|5:00 a.m. to 11:59 p.m.", [0, 5, 24], "hours"),
        ("Before 7am|7-11am|11-1pm|1-6pm|6pm-12am", [-inf, 7, 11, 13, 18, 24], "hours"),
        ("1940s or earlier|1950's|1960s-1970s|1980s or later", [-inf, 1950, 1960, 1980, inf], ""),
        ("-20|20-59|+60", [-inf, 20, 60, inf], ""),
        ("-1|0|1-2", [-1, 0, 1, 3], ""),
    ],
)
def test_languages_units_and_short_forms(labels, edges, unit):
    labels = labels.split("|")
    table = Table.from_labels(labels, range(1, len(labels) + 1))
    assert ([*table.lower, table.upper[-1]], table.unit) == (edges, unit)
    assert table.upper[:-1].tolist() == edges[1:-1]
    assert table.counts.tolist() == list(range(1, len(labels) + 1))


@given(st.lists(st.integers(1, 40), min_size=3, max_size=7, unique=True), st.data())
def test_the_unit_of_each_number_does_not_matter(quarters, data):
    def write(x):
        return data.draw(st.sampled_from([f"{x * 15} min", f"{x / 4:g} hours", f"{x * 900} s"]))

    cuts = sorted(quarters)
    labels = [f"{write(a)} to under {write(b)}" for a, b in pairwise(cuts)]
    table = Table.from_labels(labels, range(1, len(cuts)))
    per_quarter = {"minutes": 15, "hours": 0.25, "seconds": 900}[table.unit]
    assert [*table.lower, table.upper[-1]] == pytest.approx([x * per_quarter for x in cuts])
    assert table.counts.tolist() == list(range(1, len(cuts)))


@pytest.mark.parametrize("code", LANGUAGES)
def test_every_language_knows_its_months(code):
    months = LANGUAGES[code]["months"]
    assert len(months) == 12
    for number, names in enumerate(months, 1):
        assert {undo_date(f"{name}-40") for name in names.split("|")} == {f"{number}-40"}
