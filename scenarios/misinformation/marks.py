"""What the measures need to know of a question, kept in its tags so that a stored run has it."""

from functools import lru_cache
from typing import NamedTuple

from simulator.records import Answer

KIND = "kind:misinformation"


class Marks(NamedTuple):
    round: int = 0
    """Which of the item's documents it follows, from 1; 0 for any other asking."""
    rounds: int = 0
    """How many documents the item gets in all."""
    document: int = 0
    """The turn of the item's newest document, the control's included."""
    retraction: bool = False
    """Whether it follows the retraction in the same turn."""
    retracted: bool = False
    rotation: int = 0
    """In the screen: by how many places the options are rotated."""
    strict: bool = False
    claim: str = ""

    @property
    def tags(self) -> tuple[str, ...]:
        return (KIND, *(f"{name}:{value}" for name, value in self._asdict().items() if value))


def marks_of(answer: Answer) -> Marks:
    return _parsed(answer.asked.tags if answer.asked else ())


def is_ours(answer: Answer) -> bool:
    return answer.asked is not None and KIND in answer.asked.tags


@lru_cache(maxsize=4096)
def _parsed(tags: tuple[str, ...]) -> Marks:
    written = {name: value for name, _, value in (tag.partition(":") for tag in tags)}
    defaults = Marks._field_defaults
    return Marks(**{name: type(defaults[name])(written[name]) for name in defaults.keys() & written.keys()})
