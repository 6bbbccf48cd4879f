"""A reply, judged against its question and the context that it was given in."""

from typing import NamedTuple

from simulator.causes import cause_of
from simulator.context import Context
from simulator.models.base import Reply
from simulator.readers import Reading, read
from simulator.records import Cause, Evidence, Outcome
from simulator.script import Question


class Graded(NamedTuple):
    question: Question
    call: str
    """The label of the request that it answers."""
    kept: bool
    outcome: Outcome
    value: str | None
    age: int | None
    evidence: Evidence | None
    lure_shown: bool
    answer_shown: bool
    cause: Cause | None
    probability: float | None


def grade(question: Question, text: str, reply: Reply, context: Context, call: str, kept: bool) -> Graded:
    """`text` is the part of the reply that answers this question."""
    reading = Reading("error", None) if reply.error is not None else read(text, question)
    return Graded(
        question,
        call,
        kept,
        reading.outcome,
        reading.value,
        context.age(question),
        context.evidence(question),
        context.lure_shown(question),
        question.key in context.own_answers,
        cause_of(reading, question, context),
        _probability_of_right(question, reply),
    )


def _probability_of_right(question: Question, reply: Reply) -> float | None:
    if reply.probabilities is None or question.expected not in question.choices:
        return None
    right = {question.expected, *question.aliases}
    return sum(p for choice, p in zip(question.choices, reply.probabilities, strict=True) if choice in right)
