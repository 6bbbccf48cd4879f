"""The sentences that stories are made of. Only what is understood here can be renamed safely."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

NAME = r"(?![a-z])(?!(?:The|An?|He|She|They|It)\b)[^\W\d_][\w'’-]*"
NOUN = r"[\w'’-]+(?: [\w'’-]+){0,3}?"

_TIME = r"(?i:yesterday|this (?:morning|afternoon|evening))"
_WHO = (
    rf"(?:(?:Then|After that|Afterwards|Following that|{_TIME}),? )?"
    rf"(?:(?P<person>{NAME})(?: and (?P<other>{NAME}))?|(?P<pronoun>(?i:he|she|they)))"
)
_HANDLED = "got|grabbed|took|picked up|fetched|lifted|dropped|discarded|left|put down|set down"
_OBJECT = rf"(?:the|an?) (?P<object>{NOUN})"
_FORMS = tuple(
    re.compile(form + r"\.")
    for form in (
        rf"{_WHO} (?:[a-z]+(?: back)? (?:to|into)|(?:is|are) in) the (?P<destination>(?!.* or ){NOUN})"
        rf"(?: {_TIME})?",
        rf"{_WHO} is (?:not|no longer) in the (?P<place>{NOUN})",
        rf"{_WHO} is either in the (?P<place>{NOUN}) or the (?P<second>{NOUN})",
        rf"{_WHO} (?:gave|handed|passed) {_OBJECT} to (?P<receiver>{NAME})",
        rf"{_WHO} (?:{_HANDLED}) (?!.* (?:to|in|the|and) ){_OBJECT}(?: there)?",
        rf"{_WHO} is (?:an? )?[a-z-]+",
        rf"(?P<general>The (?P<place>{NOUN}) is (?:north|south|east|west) of the (?P<second>{NOUN}))",
        rf"(?P<general>The {NOUN} (?:is|fits) .+|{NAME} are afraid of {NOUN})",
    )
)


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    actors: tuple[str, ...]
    pronoun: str
    """He, she or they, standing for the actors of the statement before."""
    people: tuple[str, ...]
    objects: tuple[str, ...]
    """Those that can be carried."""
    places: tuple[str, ...]
    destination: str
    general: bool
    """About nobody, so that only a label ties it to its story."""


def parse_statement(text: str) -> Statement | None:
    match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if match is None:
        return None
    parts = {name: value for name, value in match.groupdict().items() if value}

    def found(*names: str) -> tuple[str, ...]:
        return tuple(parts[name] for name in names if name in parts)

    return Statement(
        text=text,
        actors=found("person", "other"),
        pronoun=parts.get("pronoun", "").lower(),
        people=found("person", "other", "receiver"),
        objects=found("object"),
        places=found("destination", "place", "second"),
        destination=parts.get("destination", ""),
        general="general" in parts,
    )


def places_visited(person: str, statements: Iterable[Statement]) -> list[str]:
    """In order, with repeats."""
    actors: tuple[str, ...] = ()
    places = []
    for statement in statements:
        actors = actors if statement.pronoun else statement.actors
        if statement.destination and person in actors:
            places.append(statement.destination)
    return places


def earlier_places(visited: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(place for place in visited if place != visited[-1]))
