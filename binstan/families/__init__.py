"""The families: parameters, support, default priors, starting values and distribution functions."""

from binstan.families.bins import Bins, Limit
from binstan.families.catalog import FAMILIES, Family, Parameter, family_named
from binstan.families.laws import Law
from binstan.families.priors import Prior

__all__ = ["FAMILIES", "Bins", "Family", "Law", "Limit", "Parameter", "Prior", "family_named"]
