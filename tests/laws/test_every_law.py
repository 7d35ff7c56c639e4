"""The quick set of laws. scripts/benchmarks/laws.py runs the long one."""

import pytest
from laws import survey
from laws.models import MODELS

SEEDS = {"curve": [range(60), range(60, 120)], "family": [range(60)]}


@pytest.mark.parametrize(
    ("model", "seeds"), [(x, seeds) for x in MODELS for seeds in SEEDS.get(x, [range(10)])], ids=str
)
def test_the_laws_hold_on_random_tables(model, seeds):
    outcomes = survey.outcomes(model, seeds)
    assert set(outcomes["law"]) == set(survey.RATES)
    assert not [*survey.faults(outcomes)], "\n".join(filter(None, outcomes["detail"]))
