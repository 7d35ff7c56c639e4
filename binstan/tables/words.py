"""The words of labels and headers, as data. To add a language, add an entry to LANGUAGES.

Phrases are in lower case and separated by "|". Those under "roles" and "headers" are regular
expressions, matched against text whose punctuation and underscores have become spaces.
"""

from typing import TypedDict


class Language(TypedDict):
    decimal: str
    grammar: dict[str, str]
    numbers: dict[str, int]
    scales: dict[str, float]
    units: dict[str, str]
    months: str
    roles: dict[str, str]
    headers: dict[str, str]


ENGLISH: Language = {
    "decimal": ".",
    "grammar": {
        "to": "to|through|thru",
        "or": "or",
        "and": "and|but",
        "below": "less than|fewer than|lower than|smaller than|younger than|shorter than|under|"
        "below|lt|not including",
        "at_most": "up to|upto|at most|no more than|not more than|not over|not exceeding|le|lte|"
        "up to and including|less than or equal to|maximum|max",
        "above": "more than|greater than|higher than|larger than|older than|longer than|over|"
        "above|exceeding|gt",
        "at_least": "at least|no less than|not less than|ge|gte|greater than or equal to|minimum",
        "or_more": "or more|and more|or over|and over|or above|and above|or older|and older|"
        "or higher|and higher|or greater|and greater|or longer|or larger|and up|and upwards|plus|"
        "or later|and later|or newer",
        "or_less": "or less|and less|or fewer|or under|and under|or below|and below|or younger|"
        "and younger|or lower|and lower|or smaller|or earlier|and earlier",
        "or_loss": "or loss|including loss",
        "from": "from|between",
        "filler": "age|aged|ages|old|of|exactly|inclusive|a|an|per|each|time|times|"
        "person|persons|people|income|only|x",
    },
    "numbers": {
        "never": 0, "none": 0, "zero": 0, "nil": 0, "once": 1, "one": 1, "twice": 2, "two": 2,
        "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10,
    },
    "scales": {
        "k": 1e3, "thousand": 1e3, "thousands": 1e3, "lakh": 1e5, "lakhs": 1e5, "million": 1e6,
        "millions": 1e6, "mil": 1e6, "mn": 1e6, "crore": 1e7, "billion": 1e9, "bn": 1e9,
    },
    "units": {
        "$": "dollar|dollars|usd", "£": "gbp", "€": "eur|euro|euros", "%": "percent",
        "years": "year|years|yr|yrs|y", "months": "month|months", "weeks": "week|weeks",
        "days": "day|days", "hours": "hour|hours|hr|hrs|h", "minutes": "minute|minutes|min|mins",
        "seconds": "second|seconds|sec", "miles": "mile|miles", "acres": "acre|acres",
        "lb": "lb|lbs", "inches": "inch|inches", "feet": "ft|feet",
    },
    "months": "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec",
    "roles": {
        "non-answer": r"(?:(?:do ?n ?t|do not|does ?n ?t) know|dk|refused?|refusal|declined?|"
        r"no (?:answer|response|reply|opinion|data)|(?:prefer|rather) not(?: to)? \w+|"
        r"not (?:applicable|stated|reported|sure|known|answered|asked|specified|available|"
        r"ascertained|recorded|given|computed)|does not apply|"
        r"(?:\w+ )?(?:unknown|not stated)|missing|unsure|unspecified|"
        r"undisclosed|skipped|blank|system|na|n a|nan|null|ref|can ?t say|or|and| )+",
        "total": r"(?:grand |estimate |sub)?totals?(?: \D*)?|\D* total|sum|overall|answered|"
        r"all(?! other| (?:of )?the time| day)(?: \D*)?",
        "statistic": r"(?!.*(?:above|below|than|about) (?:the )?(?:average|mean|median))"
        r"(?:.* )?(?:median|mean|average|avg|gini|mode|std|sd|standard (?:deviation|"
        r"error)|margin of error|percentile|quartile|ratio|percent allocated|sample size|"
        r"unweighted|base)(?: .*)?",
        "note": r"(?:sources?|notes?|footnotes?|copyright|generated|exported|downloaded)(?: .*)?",
        "no income": r"(?:no|nil|without)(?: \w+)* (?:income|earnings)",
        "loss": r"negative (?:income|earnings)",
        "none of": r"no (\w+)(?: or .*| in .*)?",
        "no bound": r"unlimited|no (?:upper )?limit|open",
        "rest": r"more|pan",
    },
    "headers": {
        "lower": r"lower|low|lo|lb|min|minimum|from|left|start",
        "upper": r"upper|high|hi|ub|max|maximum|to|right|end",
        "bound": r"bounds?|edges?|limits?|boundary|bin|class",
        "count": r"counts?|\w?freq\w*|n|nj|num|number|obs|observed|estimates?|tally",
        "counted": r"population|pop|persons|people|households|families|respondents|responses|"
        r"cases|deaths|isolates|no of",
        "value": r"values?",
        "percent": r"%|percent\w*|per cent|pct|pc|perc|shares?|proportions?|prop|fraction|"
        r"relative|probability",
        "mass": r"mass|[afps]?weights?|weighted|wt|wgt|\w+wt|\w+wgt|grams?|retained",
        "margin": r"margins? of error|moe\d*",
        "error": r"standard errors?|std err\w*|se|stderr",
        "cumulative": r"cum|cumul\w*|accumulated|cdf|cf|passing|running",
        "statistic": r"mean|median|average|avg|amount|aggregate|mid|midpoint|width|density|rate|"
        r"ratio|gini|sd|annotation|expected|ci|cv",
        "key": r"id|geoid|fips|code|year|wave|index|order|group|state|county|tract|region|zip|"
        r"period|site|respondent|subject|row",
        "period": r"period|year|time period",
        "base": r"base|bases|sample size|unweighted",
        "age": r"age|ages",
        "thousands": r"thousands|in millions|000s",
    },
}  # fmt: skip

GERMAN: Language = {
    "decimal": ",",
    "grammar": {
        "to": "bis|bis einschließlich",
        "or": "oder",
        "and": "und",
        "below": "unter|weniger als|kleiner als|jünger als",
        "at_most": "bis zu|höchstens|maximal",
        "above": "über|ueber|mehr als|größer als|älter als",
        "at_least": "ab|mindestens",
        "or_more": "und mehr|oder mehr|u. mehr|und älter|oder älter|und darüber|und höher",
        "or_less": "und weniger|oder weniger|und jünger|oder jünger|und darunter",
        "from": "von|zwischen",
        "filler": "alter|alt|mal|pro|je|im|genau|personen",
    },
    "numbers": {
        "nie": 0, "niemals": 0, "keine": 0, "kein": 0, "einmal": 1, "zweimal": 2, "dreimal": 3,
        "zwei": 2, "drei": 3, "vier": 4, "fünf": 5,
    },
    "scales": {"tsd": 1e3, "tausend": 1e3, "mio": 1e6, "mill": 1e6, "millionen": 1e6, "mrd": 1e9},
    "units": {
        "%": "prozent", "years": "jahr|jahre|jahren|jährige", "months": "monat|monate|monaten",
        "weeks": "woche|wochen", "days": "tag|tage|tagen", "hours": "stunde|stunden",
        "minutes": "minuten",
    },
    "months": "jan|feb|mär|mrz|apr|mai|jun|jul|aug|sep|okt|nov|dez",
    "roles": {
        "non-answer": r"(?:weiss nicht|(?:keine|ohne) (?:angaben?|antwort)|k ?a|unbekannt|"
        r"verweigert|trifft nicht zu|nicht zutreffend|fehlend|oder| )+",
        "total": r"(?:\D* )?(?:insgesamt|gesamt|zusammen|summe|gesamtergebnis)|"
        r"alle(?! anderen| übrigen)(?: \D*)?",
        "statistic": r"(?:.* )?(?:durchschnitt\w*|mittelwert|standardabweichung)(?: .*)?",
        "note": r"(?:quelle|anmerkung\w*|hinweis\w*|stand)(?: .*)?",
        "no income": r"(?:kein|ohne)(?: \w+)* \w*einkommen",
        "loss": r"negatives einkommen",
        "none of": r"(?:keine?|ohne) (\w+)",
        "no bound": r"unbegrenzt|offen",
        "rest": r"und grösser",
    },
    "headers": {
        "lower": r"von|untergrenze|untere",
        "upper": r"bis|obergrenze|obere",
        "bound": r"grenze|klasse",
        "count": r"anzahl|häufigkeit",
        "counted": r"personen|haushalte|einwohner|bevölkerung|fälle",
        "value": r"werte?",
        "percent": r"prozent|anteile?",
        "mass": r"masse|gewicht|gewichtet",
        "error": r"standardfehler",
        "cumulative": r"kumul\w*",
        "statistic": r"mittelwert|durchschnitt\w*|betrag|klassenmitte",
        "key": r"jahr|schlüssel|ags|nr",
        "period": r"zeitraum|jahr",
        "base": r"basis|fallzahl",
        "age": r"alter|altersgruppen?|altersjahre?",
        "thousands": r"tausend|in 1 ?000",
    },
}  # fmt: skip

LANGUAGES = (ENGLISH, GERMAN)

# What every language writes alike.
SIGNS = {
    "<=": "at_most", "=<": "at_most", "≤": "at_most", "<": "below", ">=": "at_least",
    "=>": "at_least", "≥": "at_least", ">": "above", "+": "or_more", "-": "to", "~": "to",
    "..": "to", "&": "and", "/": "filler", ",": "filler", ".": "filler",
}  # fmt: skip
CURRENCIES = {"$": ".", "£": ".", "¥": ".", "₹": ".", "€": ""}  # With their usual decimal mark.
SYMBOL_UNITS = (
    "%",
    "kg",
    "g",
    "mg",
    "km",
    "m",
    "cm",
    "mm",
    "μm",
    "m2",
    "ha",
    "ml",
    "°c",
    "°f",
    "°",
)

# A table in any of these units holds measurements. Days are as often counted as measured.
MEASURED_UNITS = frozenset(
    {*CURRENCIES, *SYMBOL_UNITS, *(unit for words in LANGUAGES for unit in words["units"])}
) - {"days"}

VALID = ("valid", "gültig")  # What SPSS writes beside the values that are not missing.

# Cells that stand for no number. Agencies also write a dash for zero, so none is read silently.
BLANKS = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "<na>", "-", "--", "\u2013", "\u2014"])
SUPPRESSED = r"[-.*/#:x…†]+|[(\[]\w{1,3}[)\]]|[a-z]|np|n\.[apd]\.?|suppressed|<=? ?\d\d?"
