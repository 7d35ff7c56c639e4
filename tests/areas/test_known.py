"""Published figures: how they are read, and what the draws make of them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import binstan
from binstan import InputError, Table, read_table, read_tables
from binstan.common.names import Name
from binstan.distributions import Piecewise
from binstan.distributions.named import evaluate
from binstan.models.curve.contradictions import require_possible
from binstan.tables.bins import Bins, Limit
from binstan.tables.figures import Figure

EDGES = np.array([0, 10, 20, 35, 50, 75, 100, 150, np.inf]) * 1000
LAW = stats.burr(3.2, 0.5, scale=75_000)
VALUES = LAW.ppf((np.arange(200_000) + 0.5) / 200_000)
TABLE = Table.from_edges(EDGES, np.histogram(VALUES, EDGES)[0], n=3000)
QUICK = {"method": "importance", "draws": 400, "kind": "income"}
# LAW has no heaps, which would thin the density at its median as they do that of real incomes.
UNHEAPED = QUICK | {"kind": "money", "draws": 2000}
NAMES = [
    "median", "sd", "gini", "theil", "q0.95", "share_below_15000", "share_above_120000",
    "top_share_0.05", "tvar_0.9", "bottom_share_0.4", "group_share_0.2_0.6", "group_mean_0_0.2",
    "mean_between_20000_60000", "layer_40000_200000", "quantile_ratio_0.9_0.1",
    "poverty_gap_25000", "share_below_0.6*median", "poverty_gap_0.5*mean", "count_30000_60000",
]  # fmt: skip


def of_values(name, x):
    """Straight from the definitions, for sorted values."""
    (kind, numbers, of), n = Name.parsed(name), len(x)
    unit = {"": 1, "mean": x.mean(), "median": np.median(x)}[of]
    a, b = np.multiply([*numbers, 0, 0][:2], unit)

    def part(low, high):
        return x[round(low * n) : round(high * n)]

    return {
        "median": lambda: np.median(x),
        "sd": x.std,
        "gini": lambda: (2 * np.arange(n) + 1 - n) @ x / n**2 / x.mean(),
        "theil": lambda: np.mean(x / x.mean() * np.log(x / x.mean())),
        "q": lambda: np.quantile(x, a),
        "share_below": lambda: np.mean(x < a),
        "share_above": lambda: np.mean(x > a),
        "top_share": lambda: part(1 - a, 1).sum() / x.sum(),
        "tvar": lambda: part(a, 1).mean(),
        "bottom_share": lambda: part(0, a).sum() / x.sum(),
        "group_share": lambda: part(a, b).sum() / x.sum(),
        "group_mean": lambda: part(a, b).mean(),
        "mean_between": lambda: x[(x >= a) & (x <= b)].mean(),
        "layer": lambda: np.mean(x.clip(a, b) - a),
        "quantile_ratio": lambda: np.quantile(x, a) / np.quantile(x, b),
        "poverty_gap": lambda: np.mean((1 - x / a).clip(0)),
        "count": lambda: np.sum((x >= a) & (x < b)),
    }[kind]()


def drawn(fit, name):
    """From the draws themselves: a summary would show the figure as it was given."""
    total = fit.table.counts.sum() if name.startswith("count") else 1
    with np.errstate(all="ignore"):
        return total * evaluate(Name.parsed(name), fit.distribution)[:, 0]


def test_every_quantity_is_as_defined():
    nodes = LAW.ppf(np.linspace(0, 1, 200_001).clip(2.5e-6, 1 - 2.5e-6))[None]
    values = Piecewise(nodes, np.full((1, 200_000), 5e-6), np.zeros((1, 200_000)), False)
    with np.errstate(all="ignore"):
        found = {name: evaluate(Name.parsed(name), values).item() for name in NAMES[:-1]}
    assert found == pytest.approx({name: of_values(name, VALUES) for name in found}, rel=5e-3)
    assert [str(Name.parsed(name)) for name in NAMES] == NAMES


@pytest.mark.parametrize("names", [NAMES[k::5] for k in range(5)], ids=lambda names: names[0])
def test_every_kind_of_figure_is_met_within_its_sampling_error(names):
    known = {name: float(f"{of_values(name, VALUES):.6g}") for name in names}
    fit = binstan.fit(TABLE, known=known, **QUICK | {"draws": 1000})
    levels = np.sort(np.random.default_rng(1).random((1000, 3000)), axis=1)
    samples, replicas = LAW.ppf(levels), fit.distribution.quantile(levels)
    assert fit.status == "ok"
    for name, value in known.items():
        scale = 200_000 / 3000 if name.startswith("count") else 1
        spread = stats.iqr([scale * of_values(name, x) for x in samples])
        found = drawn(fit, name)
        assert 0.05 < np.mean(found < value) < 0.95, name
        # The tail may be heavier than LAW's, and then samples stray further from their population.
        errors = np.array([scale * of_values(name, x) for x in replicas]) - found
        # With a tail index under 4, the population's sd rests on values that few samples hold.
        widest = np.inf if name == "sd" else 1.5 * stats.iqr(errors)
        assert spread / 1.5 < stats.iqr(found) < widest, name


def test_an_independent_figure_is_exact_to_its_last_digit_or_has_its_error(tmp_path):
    fit = binstan.fit(TABLE, known={"gini": "0.42"}, independent="gini", **QUICK)
    assert np.quantile(drawn(fit, "gini"), [0.025, 0.975]) == pytest.approx(
        [0.415, 0.425], abs=0.002
    )
    assert binstan.load(fit.save(tmp_path / "run")).gini().estimate == 0.42
    assert binstan.rerun(tmp_path / "run").identical

    before = binstan.fit(TABLE, **UNHEAPED).median()
    value, se = before.estimate + 1500, before.sd
    known = {"known": {"median": value}, "known_se": {"median": se}, "independent": "median"}
    after = binstan.fit(TABLE, **known, **UNHEAPED).median()
    assert after.estimate == pytest.approx(before.estimate + 750, abs=0.2 * se)  # two equal normals
    assert after.sd == pytest.approx(se / np.sqrt(2), rel=0.15)


def test_a_standard_error_does_not_count_the_sample_twice():
    se = 0.5 / np.sqrt(3000) / LAW.pdf(LAW.median())
    known = {"known": {"median": round(LAW.median())}, "known_se": {"median": se}}
    assert binstan.fit(TABLE, **known, **UNHEAPED).median().sd == pytest.approx(se, rel=0.1)


def test_a_top_code_is_a_bound():
    free = drawn(binstan.fit(TABLE, **QUICK | {"draws": 4000}), "q0.99")
    for known, bound in [("200,000+", 200_000), (250_001, 250_000)]:
        given = {"known": {"q0.99": known}, "independent": "q0.99", "draws": 4000}
        found = drawn(binstan.fit(TABLE, **QUICK | given), "q0.99")
        assert np.quantile(found, 0.02) > 0.99 * bound
        assert np.median(found) == pytest.approx(np.median(free[free > bound]), abs=free.std() / 4)


def test_figures_from_columns():
    frame = pd.DataFrame(
        {
            "area": ["Ash", "Elm", "Oak"],
            "0-9": 10,
            "10-19": 20,
            "20+": 10,
            "mid": ["15.5", "", "20+"],
            "mid moe": [1.645, None, None],
            "top": ["22.10", "19.00", "-666666666"],
            "sum": [640, 600, None],
        }
    )
    known = {"median": "mid", "top_share_0.1": "top", "total": "sum"}
    tables = read_tables(frame, known=known, known_se={"median": "mid moe"})
    assert tables["Ash"].known == (
        Figure("median", 15.5, pytest.approx(1, rel=1e-3), 0.1),
        Figure("top_share_0.1", 0.221, 0, pytest.approx(1e-4)),
    )
    assert [x.mean for x in tables.values()] == [16, 15, None]
    assert [x.name for x in tables["Elm"].known] == ["top_share_0.1"]
    assert tables["Oak"].known == (Figure("median", 20, 0, 0.1, side=1),)
    doubled = read_table(frame.drop(columns="mid moe"), known=known, group="Ash", scale=2)
    assert (doubled.upper[0], doubled.mean, [x.value for x in doubled.known]) == (
        20,
        32,
        [31, 0.221],
    )


@pytest.mark.parametrize(
    ("known", "problem"),
    [
        ({"median": 90_000, "gini": 0.1}, "median 90,000, where they allow.*gini 0.1"),
        ({"share_below_15000": 0.5}, "share_below_15000 0.5"),
        ({"top_share_0.1": 0.11}, "top_share_0.1"),
        ({"q0.52": 56_000, "median": 58_000}, "contradict each other"),
        ({"top_share_0.2": 0.45, "bottom_share_0.8": 0.5}, "do not add up"),
        ({"medain": 5}, "Did you mean 'median'"),
        ({"gini": 140}, "cannot be"),
        ({"mean": 60_000, "total": 5}, "Give one"),
    ],
)
def test_a_contradiction_is_an_error_that_names_the_figures(known, problem):
    with pytest.raises(InputError, match=problem):
        binstan.fit(TABLE, known=known)


def test_figures_that_are_impossible_only_together_are_not_ok():
    fit = binstan.fit(TABLE, known={"gini": "0.42", "mean": 150_000}, **QUICK)
    assert fit.status == "misfit" and "mean 150,000" in fit.notes[0]


def test_figures_of_signed_values_across_a_knot_at_zero():
    edges = np.array([-np.inf, -10, 0, 10, 20, np.inf])
    table = Table.from_edges(edges, np.diff(stats.norm.cdf(edges, 2.5, 11)), n=1000)
    known = {"median": "2.500", "sd": "11.000"}
    fit = binstan.fit(table, known=known, method="importance", draws=20_000)
    assert fit.status == "ok"
    assert np.median(drawn(fit, "sd")) == pytest.approx(11, abs=0.1)
    # By the quartiles, since a few draws with a far value would decide a standard deviation.
    assert stats.iqr(drawn(fit, "sd"), scale="normal") == pytest.approx(11 / np.sqrt(2000), rel=0.3)


def test_a_family_takes_no_figures():
    with pytest.raises(InputError, match="flexible"):
        binstan.fit(TABLE, "gamma", known={"median": 55_000})


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.floats(0.2, 2), st.integers(2, 12))
def test_the_figures_of_the_values_behind_a_table_never_contradict_it(seed, sigma, size):
    x = np.sort(np.random.default_rng(seed).lognormal(10.7, sigma, 2000))
    edges = [0, *np.geomspace(15_000, 120_000, size), np.inf]
    table = Table.from_edges(edges, np.histogram(x, edges)[0])
    figures = [Figure(name, of_values(name, x)) for name in NAMES[:-1]]
    require_possible(figures, Bins.of(table, False, Limit(0.0), Limit(np.inf)))


DECILES = LAW.ppf(np.arange(1, 10) / 10).round()


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"percentile": range(10, 100, 10), "income": DECILES}),
        pd.DataFrame({"quantile": np.arange(1, 10) / 10, "value": DECILES}),
        pd.DataFrame({"decile": range(1, 11), "upper limit": [*DECILES, None]}),
        pd.DataFrame({"group": [f"D{k}" for k in range(1, 10)], "income": DECILES}),
        pd.DataFrame(
            [["Utopia", *DECILES]], columns=["country", *(f"P{k}0" for k in range(1, 10))]
        ),
    ],
)
def test_deciles_are_a_table(frame):
    table = read_table(frame, n=500)
    assert table.upper[:-1].tolist() == DECILES.tolist()
    assert table.sample_counts() == pytest.approx(50)


def test_a_file_with_bins_and_quantiles_keeps_its_bins():
    frame = pd.DataFrame({"lower": [0, 10], "upper": [10, 20], "x": [30, 10], "P25": 4, "P75": 10})
    table = read_table(frame, count="x", known={"q0.25": "P25", "q0.75": "P75"})
    assert table.counts.tolist() == [30, 10] and len(table.known) == 2


def test_shares_alone_have_the_error_of_their_sample(tmp_path):
    shares = 100 * VALUES.reshape(5, -1).sum(1) / VALUES.sum()
    labels = [f"{x} quintile" for x in ("Lowest", "Second", "Third", "Fourth", "Highest")]
    frame = pd.DataFrame({"group": labels, "share": shares.round(2)})
    with pytest.raises(InputError, match="sample size"):
        binstan.fit(frame)
    fit = binstan.fit(frame, n=2000, mean=VALUES.mean(), **QUICK)
    samples = np.sort(LAW.rvs((300, 2000), random_state=1), axis=1)
    for name in ("gini", "top_share_0.2", "bottom_share_0.2"):
        sd = np.std([of_values(name, x) for x in samples])
        assert np.median(drawn(fit, name)) == pytest.approx(of_values(name, VALUES), abs=sd)
        assert drawn(fit, name).std() == pytest.approx(sd, rel=0.35)
    assert fit.median().estimate == pytest.approx(LAW.median(), rel=0.02)
    assert fit.status == "ok"


def test_everything_that_is_published_gives_the_gini(shared):
    def read(table):
        return pd.read_csv(shared / "states" / f"{table}-2017.csv", index_col="GEO_ID")

    others = [read(x).filter(regex=r"_\d+E$") for x in ("B19025", "B19080", "B19082")]
    known = {"total": "B19025_001E", "top_share_0.05": "B19082_006E"}
    known |= {f"q{p}": f"B19080_00{k}E" for k, p in enumerate([0.2, 0.4, 0.6, 0.8, 0.95], 1)}
    known |= {f"group_share_{k / 5:g}_{(k + 1) / 5:g}": f"B19082_00{k + 1}E" for k in range(5)}
    frame, key = pd.concat([read("B19001"), *others], axis=1).copy().reset_index(), "0400000US11"
    fit = binstan.fit(frame, group=key, known=known, **QUICK)  # whose 95th percentile is top-coded
    assert fit.gini().estimate == pytest.approx(read("B19083").loc[key, "B19083_001E"], rel=0.0025)
    assert fit.status == "ok"
