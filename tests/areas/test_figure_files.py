"""Figures from other files, the Census Bureau's marks, amounts, and margins of quantiles."""

import itertools
import logging

import numpy as np
import pandas as pd
import pytest
from commands import run
from scipy import stats

import binstan
from binstan import InputError, Table, read_table, read_tables
from binstan.tables.figures import Figure

INF = np.inf
RENTS = pd.DataFrame(
    {"GEO_ID": ["0500000US01001", "0500000US01003"], "NAME": ["Ash", "Elm"]}
    | {"Under $500": [60, 5], "$500 to $999": [30, 10], "$1,000 or more": [10, 95]}
)
LAW = stats.lognorm(0.9, scale=40_000)
EDGES = 1000 * np.array([0, 10, 25, 50, 100, 200, 500, INF])
LABELS = [f"${a:,.0f} under ${b:,.0f}" for a, b in itertools.pairwise(EDGES[:-1])] + [
    "$500,000 or more"
]


@pytest.mark.parametrize(
    ("value", "marks", "bound", "side"),
    [
        (3501, {"B25064_001M": -333333333}, 3500, 1),
        (99, {"B25064_001M": -333333333}, 100, -1),
        (2000001, {"B25064_001M": 0, "B25064_001EA": "2,000,000+"}, 2_000_000, 1),
        (99, {"B25064_001EA": "median-"}, 100, -1),
        (3501, {"B25064_001M": 0}, 3501, 0),
    ],
)
def test_the_bureaus_marks_make_a_bound(value, marks, bound, side):
    figures = pd.DataFrame({"GEO_ID": RENTS.GEO_ID, "B25064_001E": value} | marks)
    beside = read_tables(RENTS.merge(figures), known={"median": "B25064_001E"})
    for tables in (beside, read_tables(RENTS, figures=figures)):
        [found] = tables["Ash"].known
        assert (found.value, found.side, found.se) == (bound, side, 0)


def test_a_mark_that_is_given_as_a_number_makes_a_bound():
    known = {"known": {"median": 3501}, "known_se": {"median": -333333333}}
    table = read_table(RENTS, group="Elm", **known)
    assert table.known == read_table(RENTS, group="Elm").replace(**known).known
    fit = binstan.fit(table, method="importance")
    assert fit.median().upper > 1.1 * fit.median().lower > 3000


@pytest.mark.parametrize(
    "figures",
    [
        {"state": ["01", "01", "02"], "county": ["001", "003", "001"]}
        | {"B25064_001E": [450, 1400, 9], "B25064_001M": 16.45},
        {
            "GEOID": [1001, 1003, 2001],
            "variable": "B25064_001",
            "estimate": [450, 1400, 9],
            "moe": 16.45,
        },
        {"town": ["Ash", "Elm", "Oak"], "Median rent": [450, 1400, 9], "standard error": 10},
    ],
)
def test_figures_join_on_any_spelling_of_the_key(figures, tmp_path, caplog):
    pd.DataFrame(figures).to_csv(tmp_path / "median.csv", index=False)
    totals = pd.DataFrame({"GEO_ID": RENTS.GEO_ID[:1], "B25065_001E": 52_000})
    with caplog.at_level(logging.WARNING):
        tables = read_tables(RENTS, figures=[tmp_path / "median.csv", totals])
    assert tables["Elm"].known == (Figure("median", 1400, pytest.approx(10, rel=1e-3), 1),)
    assert [x.mean for x in tables.values()] == [520, None]
    assert "name no table (1)" in caplog.text and "no figure for (1): 0500000US01003" in caplog.text


@pytest.mark.parametrize(
    ("figures", "problem"),
    [
        ({"town": ["Oak"], "median": [450]}, "no key of a DataFrame \\(Oak\\) names a table"),
        ({"town": ["Ash"], "middle": [450]}, "median=COLUMN"),
        ({"town": ["Ash", "Ash"], "median": [450, 460]}, "a second median"),
    ],
)
def test_a_file_of_figures_that_cannot_be_joined_says_why(figures, problem):
    with pytest.raises(InputError, match=problem):
        read_table(RENTS, figures=pd.DataFrame(figures), group="Ash")


def test_the_bureaus_files_as_it_ships_them(shared, tmp_path):
    files = [shared / "states" / f"{x}-2017.csv" for x in ("B19001", "B19013", "B19025")]
    figures = [word for path in files[1:] for word in ("--figures", path)]
    options = [
        "--group",
        "Alabama",
        "--method",
        "importance",
        "--prob",
        0.9,
        "--out",
        tmp_path / "a",
    ]
    assert run("fit", files[0], *figures, *options).status == 0
    fit = binstan.load(tmp_path / "a")
    assert fit.table.mean == pytest.approx(122_171_172_800 / fit.table.counts.sum())
    # With 5% of incomes in heaps, the density between them is that much lower.
    assert 0.9 < 0.95 * (fit.median().upper - fit.median().lower) / (2 * 768) < 1.15


def tax_table(factor):
    counts = np.round(1e6 * np.diff(LAW.cdf(EDGES)))
    means = [
        LAW.expect(lb=a, ub=b, conditional=True) for a, b in itertools.pairwise(EDGES.clip(0, 1e8))
    ]
    amounts = np.round(counts * means / factor)
    return pd.DataFrame({"Income": LABELS, "Number of returns": counts, "Amount": amounts}), means


@pytest.mark.parametrize("factor", [1, 1e3, 1e6])
def test_amounts_are_found_in_any_unit(factor):
    frame, means = tax_table(factor)
    frame.insert(2, "Tax amount", frame["Amount"] // 7)
    assert read_table(frame).bin_means == pytest.approx(means, rel=2e-3)
    assert read_table(frame, bin_totals="none").bin_means is None
    named = read_table(frame.rename(columns={"Amount": "AGI"}), bin_totals="AGI")
    assert named.bin_means == pytest.approx(means, rel=2e-3)


def test_amounts_that_do_not_fit_their_brackets_are_never_dropped_in_silence():
    frame, _ = tax_table(7)
    assert any("'Amount' are not used" in note for note in read_table(frame).notes)
    with pytest.raises(InputError, match="bin_totals.*would give"):
        read_table(frame, bin_totals="Amount")
    family = binstan.fit(tax_table(1)[0], "lognormal", method="map")
    assert any("amounts are not used" in note for note in family.notes)


def test_amounts_give_the_top_share_of_a_tail_that_no_count_shows():
    frame, _ = tax_table(1000)
    frame.loc[6, "Amount"] *= 4
    top, bare = (
        binstan.fit(frame, method="importance", bin_totals=x).top_share(0.01)
        for x in (None, "none")
    )
    cut, extra = LAW.ppf(0.99), frame.Amount[6] * 3000 / 4 / 1e6
    truth = (LAW.expect(lb=cut, ub=1e8) + extra) / (LAW.mean() + extra)
    assert bare.upper < top.lower < truth < top.upper


def test_amounts_beside_each_bracket_of_a_wide_file():
    frame = pd.DataFrame({"Comune": ["Alta", "Bassa"]})
    for label, count, amount in [("da 0 a 12000", 410, 2_460_000), ("oltre 12000", 38, 1_900_000)]:
        frame[f"Reddito {label} euro - Frequenza"] = count
        frame[f"Reddito {label} euro - Ammontare in euro"] = amount
    assert read_tables(frame)["Bassa"].bin_means.tolist() == [6000, 50_000]


def test_the_irs_table_uses_its_amounts(shared):
    given = {"rows": "11-29", "count": 2, "method": "importance"}
    fit = binstan.fit(shared / "tables" / "irs_returns.xlsx", **given)
    assert fit.mean().estimate == pytest.approx(91_999, rel=1e-4) and fit.status == "ok"
    assert (top := fit.mean_between(1e7, INF)).lower < 32_546_215 < top.upper
    register = binstan.fit(fit.table, independent="bin_means", method="importance")
    assert register.mean_between(1e7, INF).estimate == pytest.approx(32_546_215, rel=0.01)


@pytest.mark.parametrize(("heading", "given"), [("bracketavg", None), ("avg", "avg")])
def test_thresholds_with_the_averages_of_their_brackets(heading, given):
    frame = pd.DataFrame(
        {"p": [0, 0.2, 0.5, 0.8], "thr": [0, 9, 21, 43], heading: [5, 14.5, 30.5, 81]}
    )
    table = read_table(frame, n=3000, bin_means=given)
    assert table.upper.tolist() == [9, 21, 43, INF]
    assert table.bin_means.tolist() == [5, 14.5, 30.5, 81] and not table.known


def test_thresholds_with_top_shares():
    frame = pd.DataFrame({"p": [0.2, 0.5, 0.9], "thr": [9, 21, 60], "topsh": [0.97, 0.82, 0.35]})
    assert [x.name for x in read_table(frame, n=3000).known] == [
        f"top_share_{p}" for p in (0.8, 0.5, 0.1)
    ]


@pytest.mark.parametrize("kind", ["quantiles", "shares"])
def test_margins_give_the_sample_size_of_a_table_without_bins(kind):
    samples = np.sort(LAW.rvs((1000, 2000), random_state=1), axis=1)
    if kind == "quantiles":
        names, found = ["P10", "P25", "P50", "P90"], samples[:, [200, 500, 1000, 1800]]
    else:
        names = [f"Share of quintile {k}" for k in range(1, 6)]
        found = samples.reshape(1000, 5, -1).sum(2) / samples.sum(1, keepdims=True)
    frame = pd.DataFrame({"area": ["A"]})
    for name, x in zip(names, found.T, strict=True):
        frame[name], frame[f"{name} margin of error"] = x.mean(), 1.645 * x.std()
    assert read_table(frame).sample_counts().sum() == pytest.approx(2000, rel=0.15)


def test_a_sum_of_sparse_tables_does_not_depend_on_how_it_is_made():
    rng, rows = np.random.default_rng(1), {"tract": list("abcdef")}
    for label in ("0-9", "10-19", "20-39", "40+"):
        counts = rng.integers(20, 90, 6) * (rng.random(6) < 0.5)
        rows |= {label: counts, f"{label} moe": np.where(counts, 4 * np.sqrt(counts), 40).round()}
    frame = pd.DataFrame(rows)
    whole = read_table(frame, combine=dict.fromkeys("abcdef", "all"))
    tables = [Table.from_dict(x.to_dict()) for x in read_tables(frame).values()]
    for order in (tables, tables[::-1], [tables[0] + tables[3], sum(tables[4:]), *tables[1:3]]):
        assert sum(order).sample_counts() == pytest.approx(whole.sample_counts())
