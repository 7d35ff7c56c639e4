"""The methods of inference, each written once for any Model."""

import hashlib

import numpy as np

from binstan.engine import progress
from binstan.inference.importance import importance
from binstan.inference.nuts import nuts
from binstan.inference.optimum import around_optimum
from binstan.inference.run import Posterior, generator
from binstan.models.base import Model
from binstan.options import SamplerOptions


@np.errstate(all="ignore")
def infer(model: Model, options: SamplerOptions, key: str) -> Posterior:
    """Draws depend on the seed, the table's key and its counts: two tables' are independent."""
    stream = (
        f"{key} {hashlib.sha256(model.bins.pooled().counts.round(6).tobytes()).hexdigest()[:12]}"
    )
    methods = {"nuts": nuts, "importance": importance}
    method = methods.get(options.method or "nuts", around_optimum)
    with progress.shown("Fitting"):
        output, optimum, run = method(model, options, generator(options.seed, stream))
    run.stream = stream
    run.problems += model.problems(output)
    return Posterior(model.kept(output), optimum and model.kept(optimum), run)
