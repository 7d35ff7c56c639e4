"""Which categories of each term keep their reference level, so that no column is redundant."""

from collections.abc import Collection, Sequence
from itertools import combinations

from binstan.models.regression.formula import Term
from binstan.models.regression.syntax import Node

# A product of parts, each with whether all its levels have a column. Numbers always do.
Block = dict[Node, bool]


def blocks(terms: Sequence[Term], categories: Collection[Node]) -> list[Block]:
    """A term spans one piece for each subset of its categories, coded without their references.

    It gets the pieces that no other term has yet. The intercept and plain numbers keep their own.
    """
    taken = {term.members for term in terms if term.members.isdisjoint(categories)}
    coded = []
    for term in _contained_first(terms, categories):
        *lesser, whole = _pieces(term, categories)
        pieces = [*(piece for piece in lesser if frozenset(piece) not in taken), whole]
        taken.update(map(frozenset, pieces))
        coded += _merged(pieces)
    return coded


def _contained_first(terms: Sequence[Term], categories: Collection[Node]) -> list[Term]:
    """As written, except that a category's main effect moves ahead of its interactions."""
    ordered = []
    for term in terms:
        numbers = term.members.difference(categories)
        contained = [other for other in terms if numbers < other.members < term.members]
        ordered += [*sorted(contained, key=lambda other: len(other.parts)), term]
    return list(dict.fromkeys(ordered))


def _pieces(term: Term, categories: Collection[Node]) -> list[Block]:
    categorical = [part for part in term.parts if part in categories]
    numbers = {part: True for part in term.parts if part not in categorical}
    lesser = [
        chosen for size in range(len(categorical)) for chosen in combinations(categorical, size)
    ]
    whole = {part: part in numbers for part in term.parts}
    return [*(dict.fromkeys(chosen, False) | numbers for chosen in lesser), whole]


def _merged(pieces: list[Block]) -> list[Block]:
    """A piece, and the same times a category without its reference, are it times all levels."""
    for short, long in combinations(range(len(pieces)), 2):
        extra = pieces[long].items() - pieces[short].items()
        if len(extra) == 1 and len(pieces[long]) == len(pieces[short]) + 1:
            ((part, is_full),) = extra
            if not is_full:
                pieces[long] = pieces[long] | {part: True}
                return _merged(pieces[:short] + pieces[short + 1 :])
    return pieces
