"""Tables added by +, by a crosswalk, and over the keys that --by leaves out."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import binstan
from binstan import InputError, Table, read_table, read_tables

LABELS = ["0-9", "10-19", "20+"]
Z90 = stats.norm.ppf(0.95)
counts = st.lists(st.integers(1, 10**6), min_size=3, max_size=3)


def long(**groups):
    rows = [
        (*key.split("_"), label, count)
        for key, own in groups.items()
        for label, count in zip(LABELS, own, strict=True)
    ]
    keys = ["town", "sex", "tenure"][: len(rows[0]) - 2]
    return pd.DataFrame(rows, columns=[*keys, "age", "count"])


def with_margins(name, estimates, margins):
    frame = pd.DataFrame({"age": LABELS, "count": estimates, "margin of error": margins})
    return read_table(frame).replace(name=name)


@settings(max_examples=30)
@given(st.lists(counts, min_size=2, max_size=4))
def test_samples_add_in_any_order_and_survive_json(each):
    tables = [Table.from_edges([0, 1, 2, np.inf], own) for own in each]
    whole = sum(tables)
    assert whole.sample_counts().tolist() == np.sum(each, axis=0).tolist()
    assert (
        whole == sum(reversed(tables)) == Table.from_dict(json.loads(json.dumps(whole.to_dict())))
    )


def test_margins_add_in_squares_with_one_margin_for_the_zeros():
    first = with_margins("a", [500, 0, 0], [120, 11, 11])
    whole = first + with_margins("b", [300, 200, 0], [90, 80, 17]) + first
    expected = np.array([np.sqrt(2 * 120**2 + 90**2), np.hypot(80, 11), 17]) / Z90
    assert whole.errors[[0, 2]] == pytest.approx(expected[[0, 2]])
    at_once = read_table(
        pd.concat(
            pd.DataFrame({"t": name, "age": LABELS, "count": x.counts, "moe": x.errors * Z90})
            for name, x in [
                ("a", first),
                ("b", with_margins("b", [300, 200, 0], [90, 80, 17])),
                ("c", first),
            ]
        ),
        combine=dict.fromkeys("abc", "all"),
    )
    assert at_once.errors == pytest.approx(expected)
    shares = at_once.counts[:2] / 1500
    assert at_once.deff == pytest.approx(
        np.median(expected[:2] ** 2 / (1500 * shares * (1 - shares)))
    )


def test_unequal_sampling_rates_cost_precision_and_means_are_weighted():
    first = Table.from_edges([0, 1, 2], [600, 300], n=100, mean=1.0, mean_se=0.1)
    whole = first + Table.from_edges([0, 1, 2], [50, 50], n=100, mean=2.0, mean_se=0.2)
    assert whole.sample_counts().sum() == pytest.approx(1 / (0.9**2 / 100 + 0.1**2 / 100))
    assert (whole.mean, whole.mean_se) == pytest.approx((1.1, np.hypot(0.09, 0.02)))


def test_what_cannot_be_added_is_refused():
    table = Table.from_edges([0, 1, 2], [5, 5], unit="$")
    with pytest.raises(InputError, match="cannot be added"):
        table + table.replace(unit="€")
    with pytest.raises(InputError, match="how much of the sum"):
        table + Table.from_edges([0, 1, 2], [0.25, 0.75])
    with pytest.raises(TypeError):
        table + 1


@pytest.mark.parametrize(
    "groups",
    [
        {"Ash_f": [1, 2, 3], "Ash_m": [4, 5, 7]},
        {"Ash_f": [1, 2, 3], "Ash_m": [4, 5, 7], "Ash_Total": [5, 7, 10]},
        {"Ash_Both sexes": [5, 7, 10], "Ash_f": [1, 2, 3], "Ash_m": [4, 5, 7]},
        {"Ash_f": [1, 2, 3], "Ash_m": [4, 5, 7], "Ash_everyone": [5, 7, 10]},
        {
            "Ash_f_own": [1, 0, 1],
            "Ash_f_rent": [0, 2, 2],
            "Ash_f_All": [1, 2, 3],
            "Ash_m_own": [4, 5, 7],
        },
    ],
)
def test_by_adds_over_the_other_keys_and_counts_nobody_twice(groups):
    frame = pd.concat([long(**groups), long(**groups).assign(town="Elm")])
    tables = read_tables(frame, by="town")
    assert {name: x.counts.tolist() for name, x in tables.items()} == {
        "Ash": [5, 7, 10],
        "Elm": [5, 7, 10],
    }
    keys = [name for name in frame if name not in ("age", "count")]
    wide = frame.pivot(index=keys, columns="age", values="count").reset_index()
    assert read_tables(wide, by="town")["Elm"].counts.tolist() == [5, 7, 10]
    assert read_table(frame, by="town", group="Ash", n=11).sample_counts().sum() == pytest.approx(
        11
    )


def test_the_two_sexes_of_the_census(shared):
    path = shared / "states" / "B01001-2017.csv"
    ohio, apart = read_table(path, by="NAME", group="Ohio"), read_tables(path)
    assert len(apart) == 104
    assert ohio.counts.sum() == pd.read_csv(path, index_col="NAME").loc["Ohio", "B01001_001E"]
    assert ohio.counts.tolist() == (apart["Ohio / Male"] + apart["Ohio / Female"]).counts.tolist()


def test_a_crosswalk_with_weights(tmp_path, caplog):
    frame = long(**{"01": [10, 20, 30], "02": [100, 100, 100], "03": [1, 1, 1]})
    path = tmp_path / "areas.csv"
    path.write_text("tract,place,share\n1,North,1\n02,North,0.25\n02,South,0.75\n09,West,1\n")
    areas = read_tables(frame, combine=path)
    assert areas["North"].counts.tolist() == [35, 45, 55]
    assert areas["South"].sample_counts().sum() == pytest.approx(300)  # the same sample
    assert "03" in caplog.text
    with pytest.raises(InputError, match="no table for 09"):
        areas["West"]
    for text, problem in [
        ("01,A,2", "from 0 to 1"),
        ("01,A\n01,A", "again"),
        ("k,a\n7,A", "no key"),
    ]:
        path.write_text(text)
        with pytest.raises(InputError, match=problem):
            read_tables(frame, combine=path)


def test_different_bins_are_populations_at_their_own_sizes(tmp_path):
    laws, sizes = [stats.lognorm(0.5, scale=20), stats.lognorm(0.7, scale=60)], [9e6, 3e6]
    edges = [[0, 10, 15, 25, 40, np.inf], [0, 30, 50, 90, 150, np.inf]]
    first, second = (
        Table.from_edges(cuts, size * np.diff(law.cdf(cuts)), n=n)
        for law, cuts, size, n in zip(laws, edges, sizes, [1e6, 1e7], strict=True)
    )
    fit = binstan.fit(first + second, "lognormal", method="importance", draws=400, theil=True)
    levels = (np.arange(100_000) + 0.5) / 100_000
    x = np.sort(np.concatenate([laws[0].ppf(levels)] * 3 + [laws[1].ppf(levels)]))
    gini = (2 * np.arange(1, len(x) + 1) - len(x) - 1) @ x / len(x) ** 2 / x.mean()
    theil = np.mean(x / x.mean() * np.log(x / x.mean()))
    expected = {"mean": x.mean(), "median": np.median(x), "gini": gini, "theil": theil}
    assert fit.summary()["estimate"][[*expected]].to_dict() == pytest.approx(expected, rel=2e-3)
    assert fit.status == "ok"
    assert binstan.load(fit.save(tmp_path / "run")).summary().equals(fit.summary())
    assert binstan.rerun(tmp_path / "run").identical


def test_new_counts_carry_the_error_of_the_total(shared):
    path = shared / "tables" / "acs_b19001.csv"
    fit = binstan.fit(path, group="Bullock County, Alabama", method="importance", prob=0.9)
    everyone, most = (fit.rebin([0, top]).iloc[0] for top in (np.inf, 150_000))
    assert Z90 * everyone.sd == pytest.approx(239, rel=0.07)
    share = fit.share_below(150_000)
    expected = np.hypot(239 * share.estimate, Z90 * 3688 * share.sd)
    assert Z90 * most.sd == pytest.approx(expected, rel=0.07)
    assert len(fit.rebin("0:100000:1000,inf")) == 101
    with pytest.raises(InputError, match="FIRST:LAST:STEP"):
        fit.rebin("0:10:3")
