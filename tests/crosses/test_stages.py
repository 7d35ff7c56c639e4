"""The stages of a two-way fit, against NUTS on the whole model in whole.stan."""

from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from laws.test_two_way import OPTIONS, tabulated

import binstan
from binstan import engine
from binstan.api.handles import handle
from binstan.inference.run import Posterior

WHOLE = Path(__file__).with_name("whole.stan")
EDGES = [0, 0.55, 0.85, 1.25, 1.9, np.inf]


def whole_posterior(fit):
    model = fit.model
    x, y = (curve.task("nuts").data for curve in model.curves.values())
    included = [x for name in ("curve", "joint") for x in (engine.STAN_DIR / name).iterdir()]
    sources = {f"{x.parent.name}/{x.name}": x.read_text() for x in included}
    program = engine.compile_sources(sources | {WHOLE.name: WHOLE.read_text()}, WHOLE.name)
    x, y = (z | {"edges": z["edges"][:, z["first_piece"] - 1]} for z in (x, y))
    data = {name: np.array([x[name], y[name]]) for name in program.inputs if name in x}
    data |= {name: x[name] for name in "KHM"} | model.task("nuts").data
    samples = engine.sample(
        program, data, seed=1, warmup=300, draws=500, inits=0.5, adapt_delta=0.9
    )
    assert samples.stats["diverging"].mean() < 0.01
    assert array_stats.rhat(np.moveaxis(samples.draws["p"], (0, 1), (2, 3))).max() < 1.05
    found = {name: z.reshape(-1, *z.shape[2:]) for name, z in samples.draws.items()}
    draws = {name: found[name] for name in ("mass", "pile_weight")} | {"log_p": np.log(found["p"])}
    for m, (name, curve) in enumerate(model.curves.items()):
        own = inside_bins(curve, {key: z[:, m] for key, z in found.items() if z.ndim > 1}, m)
        draws |= {f"{name}_{key}": z for key, z in own.items()}
    return with_draws(fit, draws)


def with_draws(fit, draws):
    return handle(fit.table, fit.options, fit.model, Posterior(draws, None, fit.run))


def inside_bins(curve, found, seed):
    """The curve's own generated quantities, at these parameters and shares."""
    task = curve.task("nuts")
    lump = found["alpha"] + 0.5 + task.data["counts"]
    points = np.column_stack(
        [
            found["anchor"],
            found["level"] - task.data["level_mean"],
            found["shape"],
            found["margin_roughness"],
            found["lightness"],
            found["log_odds"] - task.data["odds_mean"],
            np.sqrt(lump) * np.log(found["margin"] * lump.sum(1, keepdims=True) / lump),
        ]
    )
    with engine.density(task.program, task.data | {"free_shares": 1}) as density:
        return task.kept(density.variables(points, seed))


def relation(fit):
    """The median and the width of the central 80% of what depends on both variables."""
    x, y = fit.x, fit.y
    estimates = {
        "correlation": fit.correlation(),
        "rank correlation": fit.rank_correlation(),
        "slope": fit.slope(),
        "elasticity": fit.elasticity(),
        "median ratio": fit.ratio.median(),
        "high ratio": fit.ratio.quantile(0.9),
        "y at a middling x": fit.y_given(*EDGES[2:4]).median(),
        "gap in means": y.mean() - x.mean(),
        "gap in medians": y.median() - x.median(),
        "gap in shares": y.share_below(EDGES[2]) - x.share_below(EDGES[2]),
    }
    draws = pd.DataFrame({name: z.draws.ravel() for name, z in estimates.items()})
    return draws.median(), draws.quantile(0.9) - draws.quantile(0.1)


def test_the_stages_agree_with_the_whole_model_and_unpaired_margins_do_not():
    rng = np.random.default_rng(0)
    values = np.exp(0.65 * rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 500))
    fit = binstan.joint(tabulated(*values.T, EDGES, EDGES), draws=2400, **OPTIONS)
    (middle, width), (exact_middle, exact_width) = relation(fit), relation(whole_posterior(fit))
    # A width has a Monte Carlo error near 5%. The stages may err on the side of caution.
    assert (abs(middle - exact_middle) < 0.5 * exact_width / 2.56).all()
    assert (width / exact_width).between(0.8, 1.5).all(), width / exact_width

    order = rng.permutation(len(fit.draws["mass"]))
    unpaired = {key: z[order] if key.startswith("y_") else z for key, z in fit.draws.items()}
    assert (relation(with_draws(fit, unpaired))[1] / exact_width).max() > 1.5
