"""The cause that provenance suggests for a miss. It takes no model call, and proves nothing."""

import re

from simulator.context import Context
from simulator.readers import Reading, mentions
from simulator.records import Cause
from simulator.script import Question

_SMALL_WORDS = {"a", "an", "the", "in", "to", "of", "is", "was", "story"}


def cause_of(reading: Reading, question: Question, context: Context) -> Cause | None:
    """The first cause that fits, in order of precedence."""
    if reading.outcome in ("correct", "error"):
        return None
    evidence = context.evidence(question)
    if evidence == "dropped":
        return "evicted"
    if evidence == "summarised" and _summary_lost(question, context):
        return "lost_in_summary"
    if reading.value is None:
        return "unexplained"
    if reading.outcome == "misled" and context.presence("lure", question.lure_turns, question.item) - {
        "dropped"
    }:
        return "persuaded"
    if reading.value in context.own_answers.get(question.key, ()):
        return "echoed"
    if reading.value in question.stale:
        return "stale"
    # An option's label means something else in every question, so it cannot intrude.
    if question.reader != "option" and context.items_by_answer.get(reading.value, set()) - {question.item}:
        return "intruded"
    return "unexplained"


def _summary_lost(question: Question, context: Context) -> bool:
    """Whether the summary no longer names the subject and the answer as the evidence did."""
    assert context.summary is not None
    evidence = "\n".join(
        message.text
        for turn in question.evidence
        if turn <= len(context.summarised)
        for message in context.summarised[turn - 1].messages
        if message.kind == "fact"
    )
    terms = [term for term in (question.subject, question.expected) if term and mentions(evidence, term)]
    if not terms:  # the answer was derived, so what can be missed is what the question asks about
        named = [word for word in re.findall(r"\w+", question.text) if mentions(evidence, word)]
        return not all(
            mentions(context.summary.text, word) for word in named if word.lower() not in _SMALL_WORDS
        )
    if _in_one_sentence(terms, evidence):
        return not _in_one_sentence(terms, context.summary.text)
    return not all(mentions(context.summary.text, term) for term in terms)


def _in_one_sentence(terms: list[str], text: str) -> bool:
    return any(all(mentions(part, term) for term in terms) for part in re.split(r"[.!?;\n]", text))
