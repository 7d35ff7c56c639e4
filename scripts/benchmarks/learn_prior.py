"""Learn the constants of the curve model's prior, and write binstan/models/curve/prior.json.

Usage: python scripts/benchmarks/learn_prior.py DATA [--rounds 8] [--without N]
DATA holds the folders populations, awkward, counties and states; see docs/benchmarks.md.
`--without N` leaves out every sixth data set, from the Nth on, so that they can be scored.

Each round fits stan/models/curve.stan to every example under the current constants. The mean curves
then take a Gauss-Newton step towards those that would have given the examples' true answers. The
marginal likelihood would not do: it cannot see inside the open bins, where most of the error lies.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
from prior_examples import KINDS, Example, examples, log_losses, log_slopes_of_ages
from scipy import special, stats

from binstan import engine
from binstan.common.names import Name
from binstan.distributions.named import evaluate
from binstan.inference import infer
from binstan.models.curve import CurveModel, prior
from binstan.models.curve.prior import BULK, KNOTS, Shape
from binstan.tables.figures import is_fraction

OPEN_TOPS = ("from zero", "from a limit", "count")  # which share a curve in part
# How far each group's loadings may differ from 1: next to a limit, the spread does not matter.
GROUPS = dict.fromkeys(["from a limit", "bounded", "people", "count"], 0.3)
GROUPS |= {"from zero": 0.1, "signed": 0.1, "income": 0.1}
GROUP_SD, KIND_SD = 0.3, 0.2
WEIGHTS = {"mean": 4, "gini": 3}  # against a quantile's
FRACTION_UNIT = 0.25  # a miss of a share or a Gini that counts as one of the values' whole spread
TAILS = (np.column_stack([-KNOTS, KNOTS]) - 1).clip(0)  # so that a curve's ends go on as they began
SMOOTH = np.hstack([prior.matern(3, 1), 0.4 * (TAILS - BULK @ TAILS)])
DETAILED = prior.matern(1.2, 0.7)  # incomes have the data


def starting() -> dict[str, Any]:
    """The scales in the first lines are not learned here, but chosen by `--without`."""
    group = {"mean": 0 * KNOTS, "loading": 0 * KNOTS + 1, "level": -0.5, "lumps": -4.3}
    return {
        "process": {
            "usual": [0.62, 2.2, 0, 0.06],
            "bounded": [0.3, 1.36, 0, 0.15],
            "signed": [0.4, 1.36, 0, 0.15],
            "all ages": [0.2, 1.0, 0.2, 0.03],
            "income": [0.2, 1.36, -0.2, 0.12],
        },
        "level_sd": 0.4,
        "level_headroom": 0.7,
        "lumps_sd": 2.0,
        "least_lumps": 0.005,
        "least_firmness": {"usual": 0.5, "people": 10, "all ages": 60},  # ages have no piles
        "firmness_rate": 0.4,
        # The means and sds of log odds. That of incomes is the fullest heap's, and gives 6% at a
        # state's median. The Bureau's quantiles put 3% more of a bracket in its lower half.
        "heaping": {
            "usual": [-6.0, 3.0],
            "bounded": [-4.0, 4.0],
            "income": [-1.2, 0.7],
            "signed": [],
            "people": [],
            "all ages": [],
        },
        "rounding": [-4.0, 4.5],
        "excess_zeros": [-2.0, 1.5],
        "hazard_sd": {"usual": 0.2, "income": 0.05, "signed": 0.1},
        "level_offset": 0.0,
        "kind_sd": 0.5,
        "groups": dict.fromkeys(GROUPS, group),
        "kinds": {name: {"offset": 0 * KNOTS, "level": -0.5} for name in KINDS},
    }


class Fitted(NamedTuple):
    """How one example's answers miss, and how a change of its mean curve would move them."""

    group: str
    kind: str | None
    vote: float
    level: float
    level_miss: float  # from what its edges suggest
    roughness: float
    weights: np.ndarray  # of the answers
    slopes: np.ndarray  # of each estimate in the mean curve at each knot, in posterior sds
    wanted: np.ndarray  # the slopes times the mean curve that would give the true answers


def fitted(example: Example, learned: dict[str, Any]) -> Fitted:
    options = example.options.model_copy(update={"method": "importance"})
    model = CurveModel.of(example.table, options, learned=learned)
    task, group, kind = model.task("importance"), model.facts["group"], model.facts["kind"]
    output = infer(replace(task, kept=dict, suits_nuts=False), options, "", model.bins).draws
    values, shape = model.distribution(task.kept(output)), Shape.of(group, kind, learned)
    stress, level = BULK[:, None] ** 0.125, float(output["level"].mean())
    # The derivative of a posterior mean in the prior's mean is a covariance with the prior's score.
    score = output["shape"] @ np.linalg.pinv(stress * shape.basis) * stress.T
    rows, spread = [], 1.4 * np.median(values.half_mean_difference())
    for name, truth in example.answers.items():
        drawn = evaluate(Name.parsed(name), values)[:, 0]
        low, middle, high = np.quantile(drawn, [0.25, 0.5, 0.75], method="lower")
        if 0 < (sd := (high - low) / 1.349) < np.inf:  # a Pareto tail hardly moves the quartiles
            normal = special.ndtri(stats.rankdata(drawn) / (len(drawn) + 1))
            miss = (truth - middle) / sd
            # The weight turns a miss in sds into one in the population's own spread.
            unit = FRACTION_UNIT if is_fraction(Name.parsed(name)) else spread
            rows.append(
                [
                    WEIGHTS.get(name, 1) * min(2 * sd / unit, 1),
                    miss,
                    *(normal @ score / len(drawn)),
                ]
            )
    weights, misses, slopes = np.split(np.reshape(rows, (-1, 2 + len(KNOTS))), [1, 2], axis=1)
    return Fitted(
        group,
        kind if group in prior.WITH_KINDS and kind in KINDS else None,
        example.vote,
        level,
        level - (model.setup.layout.log_spread or level),
        output["roughness"].mean(),
        weights[:, 0],
        slopes,
        misses[:, 0] + slopes @ (shape.mean + (shape.loading - 1) * level),
    )


def mean_curves(fits: list[Fitted], levels: dict[str, float]) -> dict[str, np.ndarray]:
    """A robust regression of the misses on the slopes. Each curve has a smooth prior."""
    sds = {"open top": 0.7} | dict.fromkeys(GROUPS, GROUP_SD) | dict.fromkeys(KINDS, KIND_SD)
    sds |= {f"{group} loading": sd for group, sd in GROUPS.items()} | {"open top loading": 0.4}
    roots = {name: sd * SMOOTH for name, sd in sds.items()} | {"income": DETAILED}
    rows = []
    for x in fits:
        terms = {"open top": x.group in OPEN_TOPS, x.group: 1, x.kind: 1}
        terms[f"{x.group} loading"] = x.level - levels[x.group]
        terms["open top loading"] = (x.level - levels["from zero"]) * (x.group in OPEN_TOPS)
        rows.append(np.hstack([terms.get(name, 0) * x.slopes @ r for name, r in roots.items()]))
    design, wanted = np.vstack(rows), np.concatenate([x.wanted for x in fits])
    votes = np.concatenate([x.vote * x.weights for x in fits])
    found = np.zeros(design.shape[1])
    for _ in range(8):
        weighted = design.T * (votes / np.hypot(wanted - design @ found, 0.7))
        found = np.linalg.solve(weighted @ design + np.eye(len(found)), weighted @ wanted)
    parts = zip(
        roots.items(),
        np.split(found, np.cumsum([r.shape[1] for r in roots.values()])[:-1]),
        strict=True,
    )
    return {name: root @ part for (name, root), part in parts}


def improved(learned: dict[str, Any], fits: list[Fitted]) -> dict[str, Any]:
    fits = [x for x in fits if x.group in GROUPS]
    by_group = {name: [x for x in fits if x.group == name] for name in GROUPS}
    levels = {name: np.median([x.level for x in some]) for name, some in by_group.items()}
    curves, groups = mean_curves(fits, levels), {}
    for name, some in by_group.items():
        mean = np.average([x.roughness for x in some], weights=[min(x.vote, 1) for x in some])
        own, shared = curves[f"{name} loading"], curves["open top loading"] * (name in OPEN_TOPS)
        centring = own * levels[name] + shared * levels["from zero"]
        groups[name] = {
            "mean": curves[name] + curves["open top"] * (name in OPEN_TOPS) - centring,
            "loading": 1 + own + shared,
            "level": levels[name],
            "lumps": learned["groups"][name]["lumps"] + learned["lumps_sd"] * mean,
        }
    by_kind = {
        name: np.array([x.level for x in fits if x.kind == name] or [-1.0]) for name in KINDS
    }
    return learned | {
        "level_offset": np.median([x.level_miss for x in fits]),
        "kind_sd": np.concatenate([x - x.mean() for x in by_kind.values()]).std(),
        "groups": learned["groups"] | groups,
        "kinds": {name: {"offset": curves[name], "level": by_kind[name].mean()} for name in KINDS},
    }


def all_ages(data: Path) -> dict[str, Any]:
    """One country's own curve. Children are spread evenly, whatever the level."""
    curve, loading = log_slopes_of_ages(data, KNOTS), np.interp(KNOTS, [-2, -1], [0, 1])
    level = BULK @ curve
    return {"mean": curve - loading * level, "loading": loading, "level": level, "lumps": -5.0}


def moved(old: Any, new: Any, rate: float) -> Any:
    """Part of the way, in every constant."""
    if isinstance(new, dict):
        return {name: moved(old[name], x, rate) for name, x in new.items()}
    return np.add(old, rate * np.subtract(new, old))


def fit_all(found: list[Example], learned: dict[str, Any]) -> list[Fitted]:
    def some(start: int) -> list[Fitted]:
        with engine.sharing_processes(), np.errstate(all="ignore"):
            return [fitted(x, learned) for x in found[start::cores]]

    cores = joblib.cpu_count()
    parts = joblib.Parallel(cores)(map(joblib.delayed(some), range(cores)))
    return [parts[k % cores][k // cores] for k in range(len(found))]


def as_json(learned: dict[str, Any]) -> str:
    plain = json.loads(json.dumps(learned, default=list), parse_float=lambda x: round(float(x), 4))
    return json.dumps(plain, indent=1).replace("\n     ", " ").replace("\n    ]", " ]") + "\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--without", type=int, choices=range(6))
    arguments = parser.parse_args()
    found, losses = examples(arguments.data), log_losses(arguments.data)
    if arguments.without is not None:
        sources = sorted({x.source for x in found} - {"counties", "states"})
        found = [x for x in found if x.source not in sources[arguments.without :: 6]]
    learned = starting() | {"log_loss": [losses.mean(), losses.std()]}
    learned["groups"]["all ages"] = all_ages(arguments.data)
    for number in range(arguments.rounds):  # later rounds are averaged, as each has its own noise
        learned = moved(
            learned, improved(learned, fit_all(found, learned)), min(2 / (number + 1), 1)
        )
    Path(prior.__file__).with_name("prior.json").write_text(as_json(learned))
