"""The units that labels can have, by the name that `Table.unit` gives them."""

CURRENCIES = {"$": ".", "£": ".", "¥": ".", "₹": ".", "€": ""}  # With their usual decimal mark.
SYMBOLS = ("%", "kg", "g", "mg", "km", "m", "cm", "mm", "μm", "m2", "ha", "ml", "°c", "°f", "°")
_TIMES = ("years", "months", "weeks", "hours", "minutes", "seconds")
# A table in any of these units holds measurements. Days are as often counted as measured.
MEASURED = frozenset([*CURRENCIES, *SYMBOLS, *_TIMES, "miles", "acres", "lb", "inches", "feet"])
