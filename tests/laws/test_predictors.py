"""The laws on bracketed predictors. scripts/benchmarks/bracketed.py measures their calibration."""

import numpy as np
import pytest
from laws.predictors import SHAPES, labelled, random_survey
from scipy import stats

SLOPE = "b[log(bracket(x))]"
CASES = [(seed, shape) for seed, shape in enumerate(SHAPES)]


def assert_same(fit, other, within=0.25):
    """Two runs of 2,000 effective draws differ by about 0.04 sd."""
    first, second = (x.summary().loc[SLOPE] for x in (fit, other))
    assert abs(first["estimate"] - second["estimate"]) < within * first["sd"]
    assert second["sd"] == pytest.approx(first["sd"], rel=0.15)


@pytest.mark.parametrize(("seed", "shape"), CASES)
def test_units_order_and_seed_change_nothing(seed, shape):
    survey = random_survey(seed, 2000, 3 + seed, shape)
    rows = survey.rows.assign(x=labelled(1000 * survey.x, 1000 * survey.edges))
    assert_same(survey.fit(), survey.fit(rows.sample(frac=1, random_state=seed), seed=2))


@pytest.mark.parametrize(("seed", "shape"), CASES)
def test_one_answer_in_4000_changes_little(seed, shape):
    survey = random_survey(seed, 4000, 3 + seed, shape)
    x = np.append(survey.x.max(), survey.x[1:])
    assert_same(survey.fit(), survey.fit(survey.rows.assign(x=labelled(x, survey.edges))))


@pytest.mark.parametrize(("seed", "shape"), CASES)
def test_much_data_in_fine_brackets_gives_the_slope_within_its_bounds(seed, shape):
    survey = random_survey(seed, 50_000, 12, shape)
    fit = survey.fit(survey.rows.value_counts().reset_index(), count="count")
    found, truth = fit.summary().loc[SLOPE], survey.slopes[SLOPE]
    assert abs(found["estimate"] - truth) < stats.norm.ppf(0.9995) * found["sd"] < 0.15 * truth
    assert not fit.out_of_bounds and fit.status == "ok"
