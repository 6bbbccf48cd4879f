"""The questions of the 20 tasks, and the kinds of answer that they take."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from scenarios.babi.statements import NOUN, Statement

TASKS = range(1, 21)
LABELLED = frozenset({4, 15, 16, 17, 18, 19})
"""Their stories contradict each other whatever the people are called, so each needs a label."""


@dataclass(frozen=True, slots=True)
class Kind:
    """A kind of answer."""

    name: str
    reader: str
    spelling: str = NOUN
    """A pattern that every answer matches."""
    max_tokens: int = 8
    renamed: bool = False


PLACE = Kind("a place", "place")
PERSON = Kind("a person in the story", "word", renamed=True)
OBJECT = Kind("an object in the story", "word", renamed=True)
ANIMAL = Kind("an animal", "word")
COLOUR = Kind("a colour", "word")
MOTIVE = Kind("a motive", "word")
YES_NO = Kind("yes, no or maybe", "yes_no", "yes|no|maybe")
NUMBER = Kind("a number", "number", r"none|zero|one|two|three|four|five|six|seven|eight|nine|ten|\d+")
SET = Kind("objects in the story, or nothing", "set", rf"{NOUN}(?:,{NOUN})*", max_tokens=24, renamed=True)
PATH = Kind("a path such as s,e", "path", "[nsew](?:,[nsew])*", max_tokens=16)
NOTHING = "nothing"

WHERE_IS = (1, 11, 12, 13)
_IS_IN = (6, 9, 10)
# Tasks 15 and 20 write the name in lower case.
_PERSON = r"(?P<person>[^\W\d_][\w'’-]*)"
_OTHER = r"(?P<other>[^\W\d_][\w'’-]*)"
_OBJECT = rf"the (?P<object>{NOUN})"
_COMPASS = "(?:north|south|east|west) of"
_FORMS = (
    (WHERE_IS, PLACE, rf"Where is {_PERSON}"),
    ((2,), PLACE, rf"Where is {_OBJECT}"),
    ((3,), PLACE, rf"Where was {_OBJECT} before the {NOUN}"),
    ((4,), PLACE, rf"What is (?:{_COMPASS} the {NOUN}|the {NOUN} {_COMPASS})"),
    ((5,), OBJECT, rf"What did {_PERSON} give to {_OTHER}"),
    ((5,), PERSON, rf"Who (?:gave|received) {_OBJECT}(?: to {_OTHER})?"),
    ((5,), PERSON, rf"Who did {_OTHER} give {_OBJECT} to"),
    (_IS_IN, YES_NO, rf"Is {_PERSON} in the {NOUN}"),
    ((7,), NUMBER, rf"How many objects is {_PERSON} carrying"),
    ((8,), SET, rf"What is {_PERSON} carrying"),
    ((14,), PLACE, rf"Where was {_PERSON} before the {NOUN}"),
    ((15,), ANIMAL, rf"What is {_PERSON} afraid of"),
    ((16,), COLOUR, rf"What colou?r is {_PERSON}"),
    ((17,), YES_NO, rf"Is the {NOUN} (?:above|below|to the (?:left|right) of) the {NOUN}"),
    ((18,), YES_NO, rf"(?:Does the {NOUN} fit in(?:side)?|Is the {NOUN} bigger than) the {NOUN}"),
    ((19,), PATH, rf"How do you go from the {NOUN} to the {NOUN}"),
    ((20,), PLACE, rf"Where will {_PERSON} go"),
    ((20,), MOTIVE, rf"Why did {_PERSON} (?:go to the {NOUN}|get {_OBJECT})"),
)
_PATTERNS = tuple((tasks, kind, re.compile(form + r"\?", re.IGNORECASE)) for tasks, kind, form in _FORMS)
_IRREGULAR = {
    "mouse": "mice",
    "wolf": "wolves",
    "goose": "geese",
    "fox": "foxes",
    "gray": "grey",
    "grey": "gray",
}


@dataclass(frozen=True, slots=True)
class Form:
    tasks: tuple[int, ...]
    """All that ask it."""
    kind: Kind
    match: re.Match[str]
    """Its groups are the people and the object that the question names, the subject first."""


def parse_question(text: str) -> Form | None:
    for tasks, kind, pattern in _PATTERNS:
        if match := pattern.fullmatch(text):
            return Form(tasks, kind, match)
    return None


def tell_apart(tasks: tuple[int, ...], statements: Sequence[Statement]) -> int:
    """Tasks that ask the same question differ in their statements."""
    if tasks == WHERE_IS:
        if pronouns := {statement.pronoun for statement in statements} - {""}:
            return 13 if "they" in pronouns else 11
        return 12 if any(len(statement.actors) > 1 for statement in statements) else 1
    if tasks == _IS_IN:
        hedged = [statement for statement in statements if statement.places and not statement.destination]
        if hedged:
            return 10 if any(len(statement.places) > 1 for statement in hedged) else 9
    return tasks[0]


def other_spellings(kind: Kind, answer: str) -> tuple[str, ...]:
    """Task 15 says "afraid of wolves" and answers "wolf"."""
    if kind in (ANIMAL, COLOUR) and answer in _IRREGULAR:
        return (_IRREGULAR[answer],)
    return (answer + "s",) if kind is ANIMAL and answer not in ("sheep", "deer", "fish") else ()
