"""Saved runs as the results that users hold."""

import os
from pathlib import Path
from typing import Any

from binstan.api.handles import Comparison, Fit, handle


def load(folder: str | os.PathLike[str]) -> Any:
    """The Fit, RegressionFit or Comparison that was saved here; for a batch, its summary.

    It needs no CmdStan.

    >>> binstan.load(fit.save("run")).quantile(0.9)
    """
    from binstan.runs import loading  # with xarray, which a plain fit never needs

    folder = Path(folder).expanduser()
    with loading.opened(folder) as manifest:
        result: Fit | Comparison
        if manifest["kind"] == "batch":
            return loading.read_summary(folder)
        if manifest["kind"] == "comparison":
            fits = {name: load(loading.inside(folder, at)) for name, at in manifest["fits"].items()}
            result = Comparison(fits, *loading.read_ranking(manifest))
        else:
            data, options, model, posterior, idata = loading.read_fit(folder, manifest)
            result = handle(data, options, model, posterior)
            result.idata = idata
        loading.restore_findings(result, manifest)
        return result
