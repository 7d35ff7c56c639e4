"""A source as a Request: its cells, in plain words, and cut into blocks."""

from typing import Any

from binstan.reading import habits
from binstan.reading.agencies import translate
from binstan.reading.blocks import cut
from binstan.reading.labels.meanings import Meanings
from binstan.reading.options import ReadOptions
from binstan.reading.request import Request
from binstan.reading.source.files import load


def opened(source: Any, options: ReadOptions) -> Request:
    """Return the request to read a path, DataFrame or Series with these options."""
    grid, options, codes = translate(load(source, options), options)
    grid = habits.with_signs(habits.without_percentages(grid))
    meanings = Meanings(options, codes | habits.spellings(grid, Meanings(options, codes)))
    return Request(grid, options, meanings, cut(grid, meanings, options.rows))
