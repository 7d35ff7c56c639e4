"""What maximum likelihood adds to a fit: exact intervals of its parameters, and the AIC."""

from dataclasses import replace

import numpy as np
from scipy import special

from binstan.common.notes import Note
from binstan.models.coordinates import bounded, coordinates_of, unbounded
from binstan.results.estimates import Estimate
from binstan.results.summarised import Summarised


def likelihood_notes(fit: Summarised) -> list[Note]:
    figures = fit.run.figures
    if "log_likelihood" not in figures:
        return []
    text = f"Log likelihood {figures['log_likelihood']:,.2f}, without the multinomial constant"
    text += f"; AIC {figures['aic']:,.2f}." if "aic" in figures else "."
    if fit.table.survey:
        text += " It ignores the survey's design, so it suits no likelihood-ratio test."
    return [Note("model", text)]


def with_wald_intervals(fit: Summarised, estimates: list[Estimate]) -> list[Estimate]:
    """The estimate plus or minus z standard errors, on the parameter's unbounded scale.

    There the draws have exactly the covariance of the estimate, so only their order is random.
    """
    # A run that an earlier release saved has no such figure, and keeps its own intervals.
    coordinates = coordinates_of(fit.model, fit.draws) if "aic" in fit.run.figures else None
    if coordinates is None:
        return estimates

    def exact(estimate: Estimate) -> Estimate:
        bounds = coordinates.bounded[coordinates.names[estimate.quantity]]
        reach = special.ndtri(0.5 + estimate.prob / 2) * unbounded(estimate.draws, bounds).std(
            ddof=1
        )
        centre = unbounded(np.array([estimate.estimate]), bounds)
        lower, upper = bounded(centre + reach * np.array([-1, 1]), bounds).tolist()
        return replace(estimate, lower=lower, upper=upper)

    return [exact(e) if e.quantity in coordinates.names else e for e in estimates]
