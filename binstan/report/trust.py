"""Whether to trust a result, topic by topic."""

from typing import Literal, NamedTuple

import numpy as np

from binstan.results import explain
from binstan.results.checks import NO_PARTITION
from binstan.results.comparison import Comparison
from binstan.results.custom import CustomFit
from binstan.results.estimates import percent
from binstan.results.fit import Fit
from binstan.results.regression import RegressionFit
from binstan.results.result import METHOD_NAMES, Fitted, Result
from binstan.results.wording import spoken

SENSITIVE = 0.05  # ArviZ's threshold for power scaling


class Finding(NamedTuple):
    topic: str
    verdict: Literal["good", "caution", "problem", "unchecked"]
    text: str


def findings(result: Result) -> list[Finding]:
    """Of a comparison, those of its best model."""
    fit = result.best if isinstance(result, Comparison) else result
    assert isinstance(fit, Fitted)
    return [_convergence(fit), _misfit(fit), _priors(fit), _open_bins(fit)]


def other_notes(result: Result, found: list[Finding]) -> list[str]:
    """The notes that are neither among the findings nor shown with the table."""
    said = " ".join([*(finding.text for finding in found), *result.table.notes])
    return [note for note in result.notes if note not in said]


def _convergence(fit: Fitted) -> Finding:
    run, topic = fit.run, "Convergence"
    if run.problems:
        text = f"Not converged: {'; '.join(run.problems)}. Do not rely on this result."
        return Finding(topic, "problem", text)
    figures = []
    if "diverging" in run.stats:
        figures.append(f"{int(run.stats['diverging'].sum())} divergences")
    if rhats := [e.rhat for e in fit.default_estimates if np.isfinite(e.rhat)]:
        figures.append(f"largest R-hat {max(rhats):.3f}")
    if "khat" in run.figures:
        figures.append(f"Pareto k {run.figures['khat']:.2f}")
    if sizes := [e.ess for e in fit.default_estimates if np.isfinite(e.ess)]:
        figures.append(f"smallest effective sample size {min(sizes):,.0f}")
    method = METHOD_NAMES[run.method]
    if run.method in ("nuts", "importance"):
        return Finding(topic, "good", f"Fitted by {method}: {', '.join(figures) or 'no problem'}.")
    text = f"Fitted by {method}. The intervals rest on a normal approximation at the peak."
    return Finding(topic, "caution", text)


def _misfit(fit: Fitted) -> Finding:
    if isinstance(fit, RegressionFit):
        checked, text = bool(fit.check().checks), fit.check().sentence()
    elif isinstance(fit, CustomFit):
        checked, text = fit.has_check, fit.remarks[0]
    else:
        assert isinstance(fit, Fit)
        checked = fit.has_check
        text = fit.check().sentence("The model") if checked else NO_PARTITION
        # The fit's own note names the family.
        text = next((note for note in fit.notes if note.endswith(text.split(" ", 2)[2])), text)
        if fit.posterior.flexible and not fit.misfit:
            text += " The flexible model follows the table, so this says little about the inside "
            text += "of its bins."
    return Finding("Fit", "problem" if fit.misfit else "good" if checked else "unchecked", text)


def _priors(fit: Fitted) -> Finding:
    topic = "Priors"
    if fit.undetermined:
        return Finding(topic, "problem", fit.undetermined)
    if fit.run.method == "mle":
        return Finding(topic, "good", "Maximum likelihood uses no prior.")
    if not isinstance(fit, Fit):
        text = "Enough bins hold counts to determine the parameters. Sensitivity to the priors "
        return Finding(topic, "unchecked", text + "was not measured.")
    measurable = [e.quantity for e in fit.default_estimates if 0 < e.sd < np.inf]
    answers = [name for name in measurable if name in fit.quantity_draws]
    if not answers:
        return Finding(topic, "unchecked", "No quantity has a finite spread to measure this by.")
    leaning = fit.sensitivity()["prior"][answers]
    measure = f"power-scaling sensitivity up to {leaning.max():.2f}; the threshold is {SENSITIVE}"
    measure += "; shapes inside bins are not measured" * fit.posterior.flexible
    if sensitive := [spoken(name) for name in answers if leaning[name] >= SENSITIVE]:
        text = f"Stronger or weaker priors would move the {_listed(sensitive)} ({measure})."
        return Finding(topic, "caution", text)
    steady = _listed([spoken(name) for name in answers])
    return Finding(topic, "good", f"The priors have little effect on the {steady} ({measure}).")


def _open_bins(fit: Fitted) -> Finding:
    topic = "Open bins"
    assert isinstance(fit, Fit | CustomFit | RegressionFit)
    bins = fit.model.pooled if isinstance(fit, RegressionFit) else fit.bins
    if not (text := explain.open_counts(bins)):
        return Finding(topic, "good", "No count lies in an open bin.")
    many = explain.open_count_share(bins) > 0.2
    if not isinstance(fit, Fit):
        text += " How much the answers rest on that was not measured."
        return Finding(topic, "caution" if many else "unchecked", text)
    notes, part = fit.open_bin_notes, explain.open_share(fit)
    if part and not any("mean" in names for names in notes.values()):
        text += f" {percent(part)} of the mean comes from the top one."
    return Finding(topic, "caution" if notes or many else "good", " ".join([text, *notes]))


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
