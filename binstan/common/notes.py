"""What a reader must know to judge a result. Code goes by a note's topic, never by its words."""

from typing import Literal, NamedTuple

Topic = Literal["priors", "convergence", "fit", "open bins", "model", "table"]


class Note(NamedTuple):
    topic: Topic
    text: str
    quantities: tuple[str, ...] = ()  # those that it concerns, if not the whole result
