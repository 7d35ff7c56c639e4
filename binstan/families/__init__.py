"""The families: parameters, support, default priors, starting values and distribution functions."""

from binstan.families.catalog import FAMILIES, Family, Parameter, family_named
from binstan.families.laws import Law
from binstan.families.priors import Prior

__all__ = ["FAMILIES", "Family", "Law", "Parameter", "Prior", "family_named"]
