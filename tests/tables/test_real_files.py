"""Fourteen files as their publishers saved them, against a reading made without this package."""

import numpy as np
import pandas as pd
import pytest

from binstan.common.errors import InputError
from binstan.reading import bins_frame, read_cells, read_table, read_tables

DATES = {
    "Feb-50": "2-50", "4-Feb": "2-4", "9-May": "5-9", "10-Jan": "1-10", "Nov-50": "11-50",
    "5-Jan": "1-5", "10-Jun": "6-10",
}  # fmt: skip
READINGS = {
    "acs_b19001.csv": {},
    "pew_religion_income.csv": {},
    "gss_income.csv": {},
    "statcan_age.csv": {},
    "dental_claims.csv": {},
    "flying_bombs.txt": {},
    "acs_s1901_percent.csv": {},
    "destatis_rent.csv": {
        "bins": "2_variable_attribute_label", "count": "value", "by": "3_variable_attribute_label",
    },
    "cps_hinc06.csv": {"count": "Number"},
    "irs_returns.xlsx": {"rows": "11-29", "count": 2},
    "yrbs_texting.csv": {"ignore": "did not drive"},
    "spreadsheet_dates.csv": {"label": DATES, "ignore": "Self-employed or not working"},
    "mic_dilutions.tsv": {"edges": "upper", "blanks": "zero"},
    "sieve_mass.csv": {"edges": "lower"},
}  # fmt: skip


@pytest.fixture
def folder(shared):
    return shared / "tables"


@pytest.mark.parametrize("name", READINGS)
def test_reading_matches_the_reference(folder, name):
    expected = pd.read_csv(folder / "expected.csv", dtype={"group": str}).fillna({"group": ""})
    expected = expected[(expected.file == name) & (expected.role == "bin")]
    tables = read_tables(folder / name, **READINGS[name])
    found = bins_frame(tables)
    if name.startswith("acs"):  # The reference has no GEOIDs.
        names = {key: key.partition(" / ")[2] or table.title for key, table in tables.items()}
        found["group"] = found.group.map(names)
    if name == "mic_dilutions.tsv":  # The reference lists blank rows apart.
        blank = (found.upper < 0.03) | (found.upper > 32)
        assert found["count"][blank].sum() == 0
        found = found[~blank]
    if name != "sieve_mass.csv":  # The reference has three of its samples.
        assert set(found.group) == set(expected.group)
    for group, rows in expected.groupby("group"):
        want = rows.sort_values("lower")[["lower", "upper", "value"]].to_numpy(copy=True)
        if name == "flying_bombs.txt":  # Printed as "5 and over", but the file says 7.
            want[-1, :2] = 7, 8
        if name == "destatis_rent.csv":  # An open bottom is the start of the family's support.
            want[0, 0] = -np.inf
        got = found[found.group == group][["lower", "upper", "count"]].to_numpy()
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cps_hinc06.csv", {}, "Which column holds the counts.*--count"),
        ("irs_returns.xlsx", {}, "Rows 11 .* and 31 .* overlap.*--rows.*11-29.*--count"),
        ("irs_returns.xlsx", {"count": 2}, "overlap.*--rows"),
        ("yrbs_texting.csv", {}, "Row 10.*'did not drive'.*--ignore.*--label"),
        ("spreadsheet_dates.csv", {}, "ranges into dates.*--label Feb-50=2-50"),
        ("mic_dilutions.tsv", {"edges": "upper"}, "Row 2.*blank.*--blanks zero"),
        ("sieve_mass.csv", {}, "--edges lower"),
    ],
)
def test_doubtful_files_stop(folder, name, options, message):
    with pytest.raises(InputError, match=message):
        list(read_tables(folder / name, **options).values())


def test_percentages_and_masses_need_a_sample_size(folder):
    for name, group in [("acs_s1901_percent.csv", "Families"), ("sieve_mass.csv", "Q1")]:
        table = read_table(folder / name, group=group, margins="ignore", **READINGS[name])
        with pytest.raises(InputError, match="--n"):
            table.sample_counts()
        assert table.replace(n=500).sample_counts().sum() == pytest.approx(500)


def test_margins_of_error_give_the_effective_size(folder):
    perry = {"source": folder / "acs_b19001.csv", "group": "Perry County, Alabama"}
    table = read_table(**perry)
    assert table.counts.sum() == 3440
    assert table.sample_counts().sum() == pytest.approx(150, rel=0.05)
    assert "margins of error" in table.describe()
    assert read_table(**perry, margins="ignore").sample_counts().sum() == 3440
    assert read_table(**perry, n=200).sample_counts().sum() == pytest.approx(200)


def test_means_go_with_their_own_counts(folder):
    table = read_table(
        folder / "cps_hinc06.csv", count="Number", group="Asian alone (3)",
        bin_means="Mean Income", mean="Mean Income", mean_se="Standard Error",
    )  # fmt: skip
    assert (table.mean, table.mean_se, table.bin_means[1]) == (91_400, 1_836, 7_576)
    assert np.isnan(table.bin_means[-3])
    assert "thousands" in table.describe()
    families = read_table(
        folder / "acs_s1901_percent.csv", group="Families", mean="Mean income (dollars)", n="Total"
    )
    assert (families.mean, families.n) == (124_663, 83_304_153)


def test_a_label_can_be_mapped_into_another_bin(folder):
    table = read_table(folder / "yrbs_texting.csv", group="male", label="did not drive=0")
    assert table.counts[0] == 2534 + 2159
    assert table.looks_discrete


def test_counties_read_with_no_option(shared):
    path = shared / "counties" / "bins.csv"
    expected = pd.read_csv(path, dtype={"fips": str})
    found = bins_frame(read_tables(path))
    assert found.group.tolist() == expected.fips.tolist()
    np.testing.assert_array_equal(found.iloc[:, 1:], expected.iloc[:, 1:])


def test_wide_files_give_cells(folder):
    cells = read_cells(folder / "pew_religion_income.csv", ["religion"])
    assert len(cells.covariates) == 18 * 9
    assert cells.table.counts[cells.covariates.religion == "Hindu"].sum() == 220
    counties = read_cells(folder / "acs_b19001.csv", ["NAME"])
    perry = counties.covariates.NAME == "Perry County, Alabama"
    assert counties.table.sample_counts()[perry].sum() == pytest.approx(150, rel=0.05)
