"""A quick set of the laws of pools. scripts/benchmarks/pool_laws.py runs a long one."""

import pytest
from laws import pools

BY_CHANCE = ("the effect is held", "medians held")  # whose rates only the long set can judge


@pytest.mark.parametrize("seed", range(6))
def test_a_random_pool_obeys_the_laws(seed):
    found = pools.outcomes(seed)
    assert [law for law, holds in found.items() if not holds and law not in BY_CHANCE] == []
