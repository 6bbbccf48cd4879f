"""A number, in digits or words."""

import re
from collections.abc import Iterator
from decimal import Decimal

from simulator.readers.clauses import clauses
from simulator.readers.english import NEGATIONS, is_unsure, words
from simulator.readers.reading import UNREADABLE, UNSURE, Reading, judge
from simulator.readers.tokens import Tokens, lexicon, phrase_tokens
from simulator.script import Question

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_SMALL.split())}
_WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_SCALES = {"hundred": 100, "thousand": 1000, "million": 1_000_000}
_DIGITS = re.compile(r"-?\d{1,24}(?:\.\d{1,24})?")
_THINGS = words("objects object items item things")
_BOUNDS = words("than least")


def read_number(reply: str, question: Question) -> Reading:
    labels = set(_numbers(phrase_tokens(question.text)))  # as in "story 3"
    found: set[Decimal] = set()
    unsure = False
    for clause in clauses(reply, question, lexicon(())):
        tokens = clause.tokens
        concludes = "answer" in clause.head or "=" in tokens
        if found and not concludes and (clause.verb is not None or not clause.joint):
            continue
        if is_unsure(tokens):
            unsure = True
        elif clause.on_subject or concludes:
            if "=" in tokens:
                tokens = tokens[len(tokens) - tokens[::-1].index("=") :]
            stated = {n for before, n in _numbers(tokens) if not before or (before, n) not in labels}
            found = stated if concludes and stated else found | stated
    if len(found) != 1:
        return UNSURE if unsure else UNREADABLE
    return judge(f"{found.pop().normalize():f}", question, _meaning)


def _meaning(answer: str) -> Decimal | str:
    return next((number for _, number in _numbers(phrase_tokens(answer))), answer)


def _numbers(tokens: Tokens) -> Iterator[tuple[str, Decimal]]:
    """Each number that is stated, with the word before it."""
    at, negated = 0, False
    while at < len(tokens):
        before, token, start = tokens[at - 1] if at else "", tokens[at], at
        at += 1
        no_things = token == "no" and not _THINGS.isdisjoint(tokens[at : at + 1])
        if no_things or token in ("none", "nothing") or (negated and token in ("any", "anything")):
            yield before, Decimal(0)
        elif token in NEGATIONS or token in _BOUNDS:
            negated = True
        elif not negated and (token in _WORDS or token in _SCALES or _DIGITS.fullmatch(token)):
            number, at = _compound(tokens, start)
            yield before, number


def _compound(tokens: Tokens, start: int) -> tuple[Decimal, int]:
    """Read "twenty-one" or "two hundred and five" whole, and say where it ends."""
    total = group = Decimal(0)
    room, end = 100, start  # the next word must be worth less than `room`
    for at, token in enumerate(tokens[start : start + 16], start):
        if at == start and _DIGITS.fullmatch(token):
            group, room = Decimal(token), 0
        elif _WORDS.get(token, room) < room:
            group, room = group + _WORDS[token], 10 if _WORDS[token] >= 20 else 0
        elif token == "hundred":
            group, room = (group or 1) * Decimal(100), 100
        elif token in _SCALES:
            total, group, room = total + (group or 1) * _SCALES[token], Decimal(0), 100
        elif token == "and" and room == 100:
            continue
        else:
            break
        end = at + 1
    return total + group, end
