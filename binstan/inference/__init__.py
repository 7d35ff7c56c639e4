"""The methods of inference, each written once for any Stan program."""

import hashlib

import numpy as np

from binstan.common.options import SamplerOptions
from binstan.engine import Task, progress, sharing_processes
from binstan.inference.importance import importance
from binstan.inference.nuts import nuts
from binstan.inference.optimum import around_optimum
from binstan.inference.run import Posterior, generator
from binstan.tables.bins import Bins


@np.errstate(all="ignore")
def infer(task: Task, options: SamplerOptions, key: str, bins: Bins) -> Posterior:
    """Draws depend on the seed, the table's key and its counts: two tables' are independent."""
    stream = f"{key} {hashlib.sha256(bins.pooled().counts.round(6).tobytes()).hexdigest()[:12]}"
    methods = {"nuts": nuts, "importance": importance}
    method = methods.get(options.method or "nuts", around_optimum)
    with progress.shown("Fitting"), sharing_processes():
        output, optimum, run = method(task, options, generator(options.seed, stream))
    run.stream = stream
    return Posterior(task.kept(output), optimum and task.kept(optimum), run)
