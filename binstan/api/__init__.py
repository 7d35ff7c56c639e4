"""From a file, a DataFrame or a Table to the results that users hold."""

from binstan.api.comparing import compare
from binstan.api.ejecting import eject
from binstan.api.fitting import fit_input
from binstan.api.handles import Comparison, Fit, JointFit, RegressionFit
from binstan.api.inputs import origin_of, read_inputs, split_options
from binstan.api.keywords import fit
from binstan.api.loading import load

__all__ = [
    "Comparison",
    "Fit",
    "JointFit",
    "RegressionFit",
    "compare",
    "eject",
    "fit",
    "fit_input",
    "load",
    "origin_of",
    "read_inputs",
    "split_options",
]
