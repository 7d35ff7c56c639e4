"""From a file, a DataFrame or a Table to a result."""

from binstan.api.comparing import compare
from binstan.api.ejecting import eject
from binstan.api.fitting import fit, fit_input
from binstan.api.inputs import Input, origin_of, read_inputs, split_options

__all__ = [
    "Input",
    "compare",
    "eject",
    "fit",
    "fit_input",
    "origin_of",
    "read_inputs",
    "split_options",
]
