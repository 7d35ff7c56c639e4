"""Quantities that a method is asked for by keywords, such as share_below=20000."""

from typing import Any

from binstan.common.errors import InputError
from binstan.common.options import FitOptions, validated
from binstan.results.quantities import QUANTITY_OPTIONS


def with_quantities(options: FitOptions, extra: dict[str, Any]) -> FitOptions:
    for name in sorted(extra.keys() - set(QUANTITY_OPTIONS)):
        raise InputError(f"{name!r} is no quantity. They are {', '.join(QUANTITY_OPTIONS)}.")
    return validated(FitOptions, options.model_dump() | extra)
