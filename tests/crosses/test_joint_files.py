"""Two-way tables as people hold them, and batches of them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run

import binstan
from binstan import InputError
from binstan.reading.crosses import read_crosses

PAIRS = Path(__file__).parents[3] / "shared" / "pairs"
AGES, PAY = ["18-29", "30-49", "50+"], ["Under $20", "$20 to $39", "$40 or more"]
COUNTS = np.array([[30, 12, 3], [20, 41, 25], [9, 30, 44]])
GRID = pd.DataFrame(COUNTS, pd.Index(AGES, name="Age"), PAY)
LONG = GRID.reset_index().melt("Age", var_name="Pay", value_name="count")
LAYOUTS = {
    "grid": (GRID.to_csv(), {}),
    "semicolons and a title": ("Pay by age\n\n" + GRID.to_csv(sep=";"), {}),
    "rows in another order": (GRID[::-1].to_csv(), {}),
    "totals": (
        pd.concat([GRID, GRID.sum().to_frame("Total").T])
        .assign(Total=lambda z: z.sum(axis=1))
        .to_csv(),
        {},
    ),
    "turned": (GRID.T.to_csv(), {"x": "across"}),
    "long": (LONG.to_csv(index=False), {"x": "Age", "y": "Pay"}),
    "respondents": (
        LONG.loc[LONG.index.repeat(LONG["count"]), ["Age", "Pay"]].to_csv(index=False),
        {"x": "Age", "y": "Pay"},
    ),
    "nested headings": (
        pd.DataFrame([COUNTS.ravel()], columns=[f"{a}!!{b}" for a in AGES for b in PAY]).to_csv(
            index=False
        ),
        {},
    ),
}


@pytest.mark.parametrize(
    ("grid", "options"),
    [(GRID.rename_axis("Age \\ Pay"), {}), (GRID.T.rename_axis("Pay\\Age"), {"x": "across"})],
)
def test_a_corner_cell_names_both_variables(grid, options, tmp_path):
    grid.to_csv(tmp_path / "t.csv")
    [table] = read_crosses(tmp_path / "t.csv", **options).values()
    assert (table.cross.x.variable, table.variable) == ("Age", "Pay")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_cells(layout, tmp_path):
    text, options = LAYOUTS[layout]
    (tmp_path / "t.csv").write_text(text)
    [table] = read_crosses(tmp_path / "t.csv", **options).values()
    assert table.cross.counts == pytest.approx(COUNTS)
    assert (table.cross.x.lower.tolist(), table.lower[1:].tolist()) == ([18, 30, 50], [20, 40])


@pytest.mark.parametrize("corner", ["", "cars", "Number of cars", "cars \\ children", "persons"])
@pytest.mark.parametrize("labels", [["0", "1", "2+"], ["0", "1", "2 or more"]])
def test_a_grid_of_counts_by_counts_is_read_as_its_long_form(corner, labels, tmp_path):
    grid = pd.DataFrame(COUNTS, pd.Index(labels, name=corner), labels)
    grid.to_csv(tmp_path / "grid.csv")
    long = grid.rename_axis("a").reset_index().melt("a", var_name="b", value_name="count")
    found, wanted = read_crosses(tmp_path / "grid.csv")[""], read_crosses(long, x="a", y="b")[""]
    assert found.cross.counts.tolist() == wanted.cross.counts.tolist() == COUNTS.tolist()
    assert found.labels == found.cross.x.labels == tuple(labels)


def test_rows_and_columns_that_are_no_bins_are_listed():
    grid = pd.concat([GRID, pd.DataFrame([[1, 2, 4]], ["Not stated"], PAY)]).assign(Refused=2)
    [table] = read_crosses(grid.rename_axis("Age").reset_index()).values()
    assert table.cross.counts == pytest.approx(COUNTS)
    assert {"Not stated", "Refused"} == {x.label for x in table.left_out}


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (LONG[LONG.Age == "50+"].drop(columns="Age"), {}, "No second variable"),
        (GRID.reset_index(), {"mean": 30}, "does not say which variable"),
        (GRID.reset_index(), {"family": "gamma"}, "takes no family"),
        (GRID.rename({"30-49": "25-49"}).reset_index(), {}, "overlap"),
        (
            (100 * GRID.T / GRID.sum(axis=1)).T.round(1).reset_index(),
            {},
            "own percentages|sample size",
        ),
    ],
)
def test_bad_input_is_explained(rows, options, message):
    with pytest.raises(InputError, match=message):
        binstan.joint(rows, **options)


def test_a_batch_is_saved_and_repeats(tmp_path):
    flipped = LONG.assign(count=COUNTS[::-1].T.ravel())
    rows = pd.concat([LONG.assign(town="Ash"), flipped.assign(town="Elm")])
    rows.to_csv(tmp_path / "t.csv", index=False)
    options = ["--by", "town", "--x", "Age", "--y", "Pay", "--ratio-above", 1, "--workers", 1]
    assert run("joint", tmp_path / "t.csv", *options, "--out", tmp_path / "out").status == 0
    found = binstan.load(tmp_path / "out").set_index(["quantity", "group"])
    ranks = found.loc["rank_correlation"]
    assert ranks["upper"]["Elm"] < 0 < ranks["lower"]["Ash"] and "ratio_above_1" in found.index
    assert "Results: identical" in str(binstan.rerun(tmp_path / "out", workers=1))


@pytest.mark.skipif(not PAIRS.is_dir(), reason="needs the Census Bureau's tables")
def test_rent_burden_from_the_bureaus_table():
    fit = binstan.joint(PAIRS / "B25122-2017.csv", group="0400000US01", scale_y=12)
    assert fit.table.cross.counts.shape == (7, 14)
    assert "No cash rent" in " ".join(fit.notes) and fit.table.sample_counts().sum() < 10_000
    burden = fit.ratio.share_above(0.3)
    published = pd.read_csv(PAIRS / "rent-burden.csv")["over_30"][0]
    assert burden.lower < published < burden.upper
