"""Quantities of the values before truncation."""

from typing import Any

import numpy as np

from binstan.models.base import HasTails, needs_family_for_tails
from binstan.results.asking import with_quantities
from binstan.results.estimates import Estimate
from binstan.results.quantities import requested
from binstan.results.summarised import Summarised


@np.errstate(all="ignore")
def untruncated_estimates(
    fit: Summarised, prob: float | None, extra: dict[str, Any]
) -> list[Estimate]:
    if not isinstance(fit.model, HasTails):
        raise needs_family_for_tails()
    values = fit.model.untruncated(fit.draws)
    best = fit.model.untruncated(fit.optimum) if fit.optimum else None
    return [
        Estimate.of(
            name,
            of(values).reshape(fit.run.chains, -1),
            fit.options.prob if prob is None else prob,
            float(of(best)[0, 0]) if best else None,
        )
        for name, of in requested(
            with_quantities(fit.options, extra), values, fit.table.columns
        ).items()
    ]
