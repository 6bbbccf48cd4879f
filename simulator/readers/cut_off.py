"""A reply that the token limit cut off may not have come to its answer."""

import re

from simulator.readers.reading import UNREADABLE, Reading
from simulator.script import Question

# In the unfinished sentence, these say that the answer so far was not the last word.
_GOING_ON = re.compile(r"\b(?:then|before|until|later|afterwards|but|or)\b")


def unless_unfinished(reading: Reading, reply: str, question: Question) -> Reading:
    *finished, unfinished = re.split(r"[.!?\n]", reply.lower())
    if reading.value is None or (value := reading.value.lower()) not in unfinished:
        return reading
    known = (*question.choices, *question.vocabulary, *question.stale)
    if reading.outcome == "wrong" and reading.value not in known:
        return UNREADABLE  # "Based on the information" names no wrong place
    stated_before = any(value in sentence for sentence in finished)
    return UNREADABLE if not stated_before and _GOING_ON.search(unfinished.partition(value)[2]) else reading
