"""`batch` and `rerun`. Their imports wait, so that a worker can load its own at the same time."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from binstan.common.errors import InputError
from binstan.common.spelling import option

if TYPE_CHECKING:
    import pandas as pd


log = logging.getLogger("binstan")
Folder = str | os.PathLike[str]


def batch(
    tables: Any = None, /, out: Folder | None = None, *, data: Any = None, **options: Any
) -> "pd.DataFrame":
    """Fit every table of a path or DataFrame, or every dataset and model of a TOML spec.

    A list of files is one set of tables. Keywords are those of `fit`; `workers`, `scheduler` and
    `save_draws`; and `pool`, `rank`, `versus`, `decompose` and `segregation`. Returns the rows of
    summary.csv. With `out` the results are kept there, and the same call resumes.

    >>> binstan.batch("data/commute_minutes.csv", family="lognormal", workers=1)
    """
    from binstan.batches.spec import make_plan
    from binstan.batches.workers import start_workers

    if tables is None:  # `data=` then names the tables, and not a program's further data
        tables, data = data, None
    plan = make_plan(tables, options | {"data": data})
    if plan.settings.save_draws and out is None:
        raise InputError(
            f"{option('save_draws', True)} needs a folder for them. Give {option('out')}."
        )
    try:
        with start_workers(plan.settings) as workers:
            from binstan.batches.running import run_plan

            folder = workers.scratch / "batch" if out is None else Path(out).expanduser()
            return run_plan(plan, workers, folder, keep=out is not None)
    except (KeyboardInterrupt, SystemExit):
        if out is not None and Path(out).expanduser().exists():
            log.warning("Stopped. Finished tables are kept in %s: the same command resumes.", out)
        raise
