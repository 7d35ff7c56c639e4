"""The units that labels can have, by the name that `Table.unit` gives them."""

# With their usual decimal mark.
CURRENCIES = {"$": ".", "£": ".", "¥": ".", "₹": ".", "€": "", "R$": ","}
_DAY = 86_400
# In seconds and in metres. A year has 365.25 days, and a month is a twelfth of it.
_TIMES = {
    "ns": 1e-9, "μs": 1e-6, "ms": 1e-3, "seconds": 1, "minutes": 60, "hours": 3600, "days": _DAY,
    "weeks": 7 * _DAY, "months": 365.25 / 12 * _DAY, "years": 365.25 * _DAY,
}  # fmt: skip
_LENGTHS = {
    "μm": 1e-6, "mm": 1e-3, "cm": 0.01, "m": 1, "km": 1000,
    "inches": 0.0254, "feet": 0.3048, "yards": 0.9144, "miles": 1609.344,
}  # fmt: skip
_OTHERS = (
    "%", "kg", "g", "mg", "lb", "oz", "tonnes", "m2", "sq ft", "ha", "acres", "ml", "litres", "cc",
    "m3", "°c", "°f", "°", "mph", "km/h", "m/s", "knots", "kw", "kwh", "hp", "kcal", "db", "hz",
    "km2", "cm2", "mm2", "mmhg", "mg/dl", "mmol/l", "ppm", "mpg",
)  # fmt: skip
UNITS = (*CURRENCIES, *_TIMES, *_LENGTHS, *_OTHERS)
# A table in any of these units holds measurements. Days are as often counted as measured.
MEASURED = frozenset(UNITS) - {"days"}
SIGNED = frozenset(["°c", "°f"])  # in which values under zero are usual


def ratio(unit: str, other: str) -> float | None:
    """How many of `other` make one `unit`; None if they measure different things."""
    sizes = next((x for x in (_TIMES, _LENGTHS) if unit in x and other in x), None)
    return sizes[unit] / sizes[other] if sizes else None
