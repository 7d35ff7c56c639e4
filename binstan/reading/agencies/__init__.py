"""The codes and conventions of agencies. Each agency is a data file in this folder."""

import re

from binstan.reading import effect
from binstan.reading.agencies.variables import with_labels
from binstan.reading.labels.meanings import Meanings
from binstan.reading.request import Request
from binstan.reading.words import AGENCIES


def translate(request: Request) -> Request:
    """The request, with what the agency or tool behind its file is known to mean."""
    grid, options = request[:2]
    top = {text for column in grid.columns for text in column.distinct(slice(grid.top))}
    codes: dict[str, str] = {}
    for agency in AGENCIES.values():
        if any(map(re.compile(agency["signature"]).fullmatch, top)):
            codes |= agency["codes"]
            if "tables" in agency:
                effect.had("variables")
                grid, unread = with_labels(request, agency)
                codes |= unread
    implied = {k: v for k, v in grid.about.options.items() if not getattr(options, k)}
    options = options.model_copy(update=implied)
    return request._replace(grid=grid, options=options, meanings=Meanings(options, codes))
