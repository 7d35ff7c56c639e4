"""The quick set of laws. scripts/benchmarks/laws.py runs the long one."""

import pytest
from laws import survey
from laws.models import MODELS

TABLES = {"curve": 60, "family": 60, "mixture": 10, "regression": 10, "curve regression": 4}


@pytest.mark.parametrize("model", MODELS)
def test_the_laws_hold_on_random_tables(model):
    outcomes = survey.outcomes(model, range(TABLES[model]))
    assert set(outcomes["law"]) == set(survey.RATES)
    assert not [*survey.faults(outcomes)], "\n".join(filter(None, outcomes["detail"]))
