"""The report of a batch."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from binstan.report.pages import destination, publish, render


def write_batch(
    summary: pd.DataFrame, manifest: Mapping[str, Any], path: str | PathLike[str]
) -> Path:
    return publish(render("batch.html", summary=summary), destination(path))
