"""Short forms, spelled out for the grammar: 1920s, 5'6", 7pm, and letters such as m."""

import re

_HALF = r"([ap])\.?m\b\.?"
_TIME = r"(\d\d?)(?::([0-5]\d))?"
_SPELLINGS = [
    (r"""(?<![\d.,])(\d) ?(?:'|ft\b\.?|feet) ?(\d\d?(?:\.\d+)?)(?![\d,]) ?(?:"|''|in\w*\.?)?""",
     r"\1 feet \2 inches "),
    (r"""(?<=\d) ?(?:"|''|in\b\.?(?! (?!to\b|or\b|and\b)\w))""", " inches "),
    (r"(?<=\d)'(?![\ds])", " feet "),
    (r"\b(\d\d?) ?h ?([0-5]\d)\b(?! ?m)", r"\1:\2"),
    (r"^u\. ?(?=[\d.,]+(?: [^\W\d]+\.?)?$)", "unter "),  # Not the 21st item of a list.
    (rf"^{_TIME}( ?(?:-|to) ?{_TIME} ?{_HALF})", r"\1:\2 ?m\3"),  # The 7 of 7-8pm: ?m.
]  # fmt: skip
# A short word, what it is beside these others in a label or its table, and that company.
_COMPANY = [
    ("m", "million", r"[$£€]|\d ?(?:k|bn?|thousand|million)\b|\d{3}[ ,.']?\d{3}"),
    ("b", "billion", r"[$£€]|\d ?(?:k|m)\b"),
    ("m", "minutes", r"\d ?(?:m?s|secs?|h|hrs?)(?![a-z])"),
    ("m", "months", r"\d ?(?:y|yrs?|years?)(?![a-z])"),
    ("mil", "million", r"\d ?k\b|£|\b(?:to|under|over|than|more)\b"),
    ("mil", "million", r"^(?!.*\b(?:de|a|o|y|hasta|até)\b).*(?<!r)\$"),
    ("mil(?! mil)", "thousand", ""),  # In Spanish and Portuguese.
]


def spell_out(label: str) -> str:
    """A label in lower case, with words in place of short forms."""
    label = decades(in_company(label, label), r"(?:1\d|20)\d")
    for pattern, words in _SPELLINGS:
        label = re.sub(pattern, words, label)
    return _clock(label).strip()


def in_company(label: str, company: str) -> str:
    """The label with what m, b or mil must mean among these labels."""
    for short, word, sign in _COMPANY:
        place = rf"(?<=\d) ?{short}(?![^\W\d]|[²³/.]|2(?!\d?s))"
        if re.search(place, label, re.I) and re.search(sign, company, re.I):
            label = re.sub(place, f" {word} ", label, flags=re.I)
    return label


def decades(label: str, tens: str = r"\d") -> str:
    """The 1920s are 1920 to 1929. `tens` matches the digits before the zero."""
    decade = rf"(?<![\d.,])({tens})0'?s\b"
    label = re.sub(rf"^(?:the )?{decade}$", r"\g<1>0-\g<1>9", label)
    label = re.sub(rf"((?:\ds? ?-|to|after|over) ?){decade}", r"\1\g<2>9", label)
    label = re.sub(rf"{decade}(?= (?:or|and) (?:earlier|less|under|younger))", r"\g<1>9", label)
    return re.sub(decade, r"\g<1>0", label)


def _clock(label: str) -> str:
    """Times with am and pm, on the 24-hour clock. In 11-1pm, 11 is in the morning."""
    times = list(re.finditer(r"(?<![\d.,])(\d\d?)(?::([0-5]\d)?)? ?([ap?])\.?m\b\.?", label))
    hours = [int(x[1]) % 12 + 12 * (x[3] == "p") for x in times]
    if len(times) > 1 and times[0][3] == "?" and hours[0] + 12 <= (hours[1] or 24):
        hours[0] += 12
    for match, hour in reversed(list(zip(times, hours, strict=True))):
        label = f"{label[: match.start()]}{hour}:{match[2] or '00'}{label[match.end() :]}"
    return label
