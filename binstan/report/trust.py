"""Whether to trust a result, topic by topic."""

from typing import Literal, NamedTuple

import numpy as np

from binstan.common.text import percent
from binstan.results import open_bins
from binstan.results.fit import FitResult
from binstan.results.result import METHOD_NAMES, Result
from binstan.results.wording import spoken

SENSITIVE = 0.05  # ArviZ's threshold for power scaling
Verdict = Literal["good", "caution", "problem", "unchecked"]


class Finding(NamedTuple):
    topic: str
    verdict: Verdict
    text: str


def findings(result: Result) -> list[Finding]:
    """Of a comparison, those of its best model."""
    fit = result.main_fit
    return [_convergence(fit), _misfit(fit), _priors(fit), _open_bins(fit)]


def other_notes(result: Result) -> list[str]:
    """The notes that are neither among the findings nor shown with the table."""
    return [note.text for note in result.remarks if note.topic == "model"]


def _convergence(fit: FitResult) -> Finding:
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


def _misfit(fit: FitResult) -> Finding:
    if fit.misfit or not fit.has_check:
        return Finding("Fit", "problem" if fit.misfit else "unchecked", fit.verdict)
    if fit.distribution and fit.check().is_saturated:
        return Finding("Fit", "unchecked", fit.verdict)
    follows = " It follows the table, so this says little about the inside of its bins."
    return Finding("Fit", "good", fit.verdict + follows * fit.follows_table)


def _priors(fit: FitResult) -> Finding:
    topic = "Priors"
    if fit.undetermined:
        return Finding(topic, "problem", fit.undetermined)
    if fit.run.method == "mle":
        return Finding(topic, "good", "Maximum likelihood uses no prior.")
    has_answers = fit.distribution or fit.kind == "regression"
    if not has_answers or fit.log_prior is None:
        text = "Enough bins hold counts to determine the parameters. Sensitivity to the priors "
        return Finding(topic, "unchecked", text + "was not measured.")
    measurable = [e.quantity for e in fit.default_estimates if 0 < e.sd < np.inf]
    answers = [name for name in measurable if name in fit.quantity_draws or not fit.distribution]
    if not answers:
        return Finding(topic, "unchecked", "No quantity has a finite spread to measure this by.")
    leaning = fit.sensitivity()["prior"][answers]
    measure = f"power-scaling sensitivity up to {leaning.max():.2f}; the threshold is {SENSITIVE}"
    measure += "; shapes inside bins are not measured" * fit.follows_table
    if sensitive := [spoken(name) for name in answers if leaning[name] >= SENSITIVE]:
        text = f"Stronger or weaker priors would move the {_listed(sensitive)} ({measure})."
        return Finding(topic, "caution", text)
    steady = _listed([spoken(name) for name in answers])
    return Finding(topic, "good", f"The priors have little effect on the {steady} ({measure}).")


def _open_bins(fit: FitResult) -> Finding:
    topic = "Open bins"
    if fit.kind == "joint":
        texts = [note.text for note in fit.open_bin_notes]
        return Finding(
            topic,
            "caution" if texts else "good",
            " ".join(texts) or "Little of the covariance comes from open bins.",
        )
    bins = fit.bins.pooled()
    if not (text := open_bins.counts_sentence(bins)):
        return Finding(topic, "good", "No count lies in an open bin.")
    many, notes = open_bins.share_of_counts(bins) > open_bins.MANY, fit.open_bin_notes
    if not fit.distribution:
        text += " How much the answers rest on that was not measured."
        return Finding(topic, "caution" if many else "unchecked", text)
    if fit.open_share and not any("mean" in note.quantities for note in notes):
        text += f" The top one holds {percent(fit.open_share)} of the sum of all values."
    verdict: Verdict = "caution" if notes or many or fit.open_share > open_bins.MANY else "good"
    return Finding(topic, verdict, " ".join([text, *(note.text for note in notes)]))


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
