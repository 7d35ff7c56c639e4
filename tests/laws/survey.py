"""Run the laws on many cases, and judge how often each holds."""

import matplotlib
import pandas as pd
from laws import checks
from laws.models import MODELS, PROB
from scipy import stats

import binstan
from binstan import engine

# The share of trials in which each law may be breached. Laws 3 to 5 compare random estimates, and a
# family is a `misfit` in 1% of its own tables.
RATES = {"fits": 0, "bounds": 0, "one_distribution": 0, "same_pictures": 0}
RATES |= {"continuity": 0.02, "invariance": 0.02, "convergence": 0.02, "a plain table is ok": 0.03}
RATES |= {f"covers the {x}": round(1 - PROB, 9) for x in ("mean", "q0.1", "q0.5", "q0.9")}
# The slow laws run on every so many cases. These share no factor with the numbers of families.
EVERY = {
    checks.bounds: 1,
    checks.one_distribution: 1,
    checks.continuity: 7,
    checks.invariance: 7,
    checks.same_pictures: 49,
}
CONVERGENCE_EVERY = 13


def outcomes(model, seeds):
    """A row for each law and case: whether the law holds and, if not, how it is breached."""
    matplotlib.use("Agg")
    rows = []
    with engine.sharing_processes():
        for seed in seeds:
            trial = checks.Trial(MODELS[model], MODELS[model].case(seed))
            try:
                rows += [*_of_trial(trial, seed), ("fits", True, "")]
            except binstan.BinstanError as error:
                rows.append(("fits", False, f"{error} For {trial.case}"))
    return pd.DataFrame(rows, columns=["law", "holds", "detail"])


def _of_trial(trial, seed):
    breaches = {law: [*law(trial)] for law, every in EVERY.items() if seed % every == 0}
    if seed % CONVERGENCE_EVERY == 0:
        breaches[checks.convergence] = [*checks.convergence(trial.model, seed)]
    for law, found in breaches.items():
        detail = f"{law.__name__}: {'; '.join(found)}. For {trial.case}" if found else ""
        yield law.__name__, not found, detail
    if checks.is_plain(trial.case):
        detail = "" if trial.is_ok else f"{trial.fit.status}: {trial.fit.notes[0]} For {trial.case}"
        yield "a plain table is ok", trial.is_ok, detail
    if trial.case.population is not None and trial.is_ok:
        for name, is_held in checks.coverage(trial).items():
            yield f"covers the {name}", is_held, ""


def faults(found):
    """The laws whose breaches would have a chance under 0.001, if they came at the allowed rate."""
    for law, holds in found.groupby("law")["holds"]:
        breaches = (~holds).sum()
        if stats.binom.sf(breaches - 1, len(holds), RATES[law]) < 0.001:
            yield f"{law}: breached in {breaches} of {len(holds)} trials"
