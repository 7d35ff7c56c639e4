"""`joint`: one two-way table as a fit, and several as a batch."""

from typing import Any

from binstan.batches.calls import Folder, batch
from binstan.batches.options import BatchOptions


def joint(table: Any, /, out: Folder | None = None, **options: Any) -> Any:
    """The relation behind a two-way table, in a path or a DataFrame.

    `x` and `y` name its columns as `bins` does. Also takes `x_kind`, `scale_x`, `x_margin`,
    `x_known`, `given_x` and the same for y; `ratio_quantile`, `ratio_above` and `ratio_below`; and
    the keywords of `fit` for reading, for the method and for quantities.

    One table gives a JointFit, which `out` saves. Several give a batch's summary, as `batch` does.

    >>> binstan.joint("data/rent_by_income.csv", scale_y=12, ratio_above=0.3)
    """
    from binstan import api

    options = options | {"two_way": True}
    running = {name: options.pop(name) for name in BatchOptions.model_fields if name in options}
    reading, fitting = api.split_options(options)
    inputs = api.read_inputs(table, reading, None)
    if len(inputs) > 1:
        return batch(table, out, **options, **running)
    result = api.fit_input(next(iter(inputs.values())), fitting)
    result.origin = api.origin_of(table, reading)
    if out is not None:
        result.save(out)
    return result
