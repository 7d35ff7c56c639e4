"""A large pool is evaluated in blocks of tables, which must add up to the whole."""

import numpy as np
import pandas as pd
import pytest
from made_up_groups import lognormals, of

import binstan
from binstan import Table, engine
from binstan.common.options import FitOptions
from binstan.inference.blocks import BlockedDensity
from binstan.pooling.collection import Collection
from binstan.pooling.pool import Pool
from binstan.pooling.sampling import _stan_data
from binstan.pooling.terms import Terms


def test_blocks_add_up_to_the_density_of_the_whole_set():
    """The tables have 3 to 6 bins, and their groups span the blocks."""
    rng, every = np.random.default_rng(0), range(25)
    edges = [[0, *[10, 20, 35, 60, 100][: 2 + k % 4], np.inf] for k in every]
    tables = [
        Table.from_edges(x, rng.poisson(20, len(x) - 1), name=str(k)) for k, x in enumerate(edges)
    ]
    collection, _ = Collection.of(lambda: tables, [], FitOptions(continuous=True))
    rows = pd.DataFrame({"x": rng.normal(size=25), "kind": rng.choice([*"abc"], 25)})
    data_of = _stan_data(collection, Terms.of("~ x + (1 | kind)", rows))

    with engine.density(engine.builtin("pool"), data_of(every)) as density:
        point = rng.normal(0, 0.3, (1, len(density.names)))
        (log_p, gradient), draws = density.gradient(point), density.variables(point)
        density.load(data_of(every[:0]))
        blocked = BlockedDensity(density, [data_of(every[k : k + 7]) for k in every[::7]])
        shared, own = np.split(np.arange(point.size), [-5 * 25])
        in_blocks = np.split(own.reshape(5, 25), every[7::7], axis=1)  # Stan lists by columns
        order = np.concatenate([shared, *(x.ravel() for x in in_blocks)])
        found_log_p, found_gradient = blocked.gradient(point[:, order])
        found = blocked.variables(point[:, order])

    assert found_log_p == pytest.approx(log_p, rel=1e-12)
    assert found_gradient == pytest.approx(gradient[:, order], rel=1e-8, abs=1e-8)
    for name in draws.keys() - {"share"}:  # which is random
        assert found[name] == pytest.approx(draws[name])


def test_a_pool_in_blocks_gives_the_same_answers(monkeypatch):
    monkeypatch.setattr("binstan.batches.pooling._run", lambda given, *_: Pool.of(*given))
    rows, options = lognormals(30, 30)[0], {"by": "table", "count": "count", "workers": 1}
    whole = of(binstan.batch(rows, pool="~ 1", **options), "median")
    monkeypatch.setattr("binstan.pooling.sampling.BLOCK", 16)
    blocked = of(binstan.batch(rows, pool="~ 1", **options), "median")
    assert {*blocked["status"]} == {"ok"}
    # Each side has some 300 effective draws, which alone move an estimate by 0.1 sd.
    assert 0 < ((blocked["estimate"] - whole["estimate"]).abs() / whole["sd"]).mean() < 0.25
    assert (blocked["sd"] / whole["sd"]).median() == pytest.approx(1, abs=0.15)
