"""An option that has no effect is an error."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.labels.meanings import key_of
from binstan.reading.options import ReadOptions, listed

_NEEDS = {
    "label": "no label of the bins is among those that it explains",
    "variables": "the file has no codes of the Census Bureau",
    "separator": "the source is not delimited text",
    "encoding": "the source is not text",
    "edges": "two columns give each bin both its ends",
    "margin_level": "the file has no margins of error",
}
_used = ContextVar[set[str] | None]("used", default=None)


@contextmanager
def required(options: ReadOptions) -> Iterator[None]:
    """The outermost block checks, so that an option need only apply to one of several files."""
    if _used.get() is not None:
        yield
        return
    token = _used.set(used := set[str]())
    try:
        yield
    finally:
        _used.reset(token)
    for text in [x for x in listed(options.ignore) if f"ignore {key_of(x)}" not in used][:1]:
        raise InputError(
            f"{option('ignore', text)} has no effect: no bin or value has that label. Leave it "
            f"out, or choose rows by their numbers with {option('rows')}."
        )
    for name in [x for x in _NEEDS if getattr(options, x) and x not in used][:1]:
        raise InputError(f"{option(name)} has no effect: {_NEEDS[name]}. Leave it out.")


def had(*names: str, ignored: Iterable[str] = ()) -> None:
    """Note that these options had an effect, and that these labels were ignored."""
    if (used := _used.get()) is not None:
        used.update(names, (f"ignore {key_of(x)}" for x in ignored))
