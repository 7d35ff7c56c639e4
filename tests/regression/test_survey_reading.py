"""Weights, strata and clusters as they are read, against the textbook's variance of a total."""

import numpy as np
import pandas as pd
import pytest

from binstan import InputError, Table, read_table, read_tables
from binstan.reading import read_cells, read_respondents

LABELS = ["0-9", "10-19", "20+"]


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "stratum": rng.choice(["a", "b", "c"], 300),
            "psu": rng.integers(1, 6, 300),
            "w": rng.uniform(1, 9, 300).round(2),
            "sex": rng.choice(["f", "m"], 300),
            "hours": rng.choice([*LABELS, "Refused"], 300),
        }
    )


def textbook(people, units, inside=True):
    """The covariance of the weighted totals of the bins, with replacement."""
    totals = pd.get_dummies(people.hours)[LABELS].mul(people.w * inside, axis=0)
    by_unit = totals.groupby([people.stratum, units]).sum()
    return sum(len(own) * own.cov().to_numpy() for _, own in by_unit.groupby(level=0))


@pytest.mark.parametrize("cluster", [None, "psu"])
def test_variance_of_totals(people, cluster):
    design = {"weights": "w", "strata": "stratum", "cluster": cluster}
    units = people.psu if cluster else people.index
    table = read_table(people, **design)
    assert table.survey.variance(np.diag(table.counts)) == pytest.approx(textbook(people, units))

    women = read_tables(people, by="sex", **design)["f"]
    expected = textbook(people, units, people.sex == "f")
    assert women.survey.variance(np.diag(women.counts)) == pytest.approx(expected)

    cells = read_cells(people, ["sex"], **design).table
    by_bin = cells.counts[:, None] * (np.array(cells.labels)[:, None] == LABELS)
    assert cells.survey.variance(by_bin) == pytest.approx(textbook(people, units))


def test_a_design_survives_saving_and_any_order_of_rows(people):
    design = {"weights": "w", "strata": "stratum", "cluster": "psu"}
    table = read_table(people, **design)
    assert Table.from_dict(table.to_dict()) == table == read_table(people[::-1], **design)
    assert table.replace(deff=2).survey is None


def test_clusters_of_equal_values_count_as_one_respondent_each():
    people = pd.DataFrame({"psu": np.arange(600) // 10, "hours": np.repeat(LABELS, 200)})
    assert read_table(people, cluster="psu").sample_counts().sum() == pytest.approx(59)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": "sex"}, "1 degrees of freedom"),
        ({"cluster": "psu", "deff": 2}, "Keep one"),
        ({"cluster": "psu", "count": "w", "by": "sex,psu,stratum"}, "one row a respondent"),
        ({"strata": "area"}, "no column 'area'"),
    ],
)
def test_bad_designs(people, options, message):
    with pytest.raises(InputError, match=message):
        read_table(people, bins="hours", **options)


def test_a_missing_cluster_is_named(people):
    people.loc[4, "psu"] = None
    with pytest.raises(InputError, match="Row 5 has no value"):
        read_table(people, cluster="psu")


@pytest.mark.parametrize("covariates", [None, ["psu"]])
@pytest.mark.parametrize("by", [None, "sex"])
def test_each_respondent_has_the_row_of_their_answer(people, covariates, by):
    found = read_respondents(people, covariates, bins="hours", count="none", by=by)
    labels = np.full(len(people), "Refused", object)
    for name, data in found.inputs.items():
        positions, rows = found.places(name)
        labels[positions] = np.array(getattr(data, "table", data).labels)[rows]
    assert list(labels) == list(people.hours)


@pytest.mark.parametrize("bins", [None, "hours"])
def test_the_outcome_is_no_covariate(people, bins):
    with pytest.raises(InputError, match="outcome"):
        read_cells(people, ["hours"], bins=bins, count="none")
