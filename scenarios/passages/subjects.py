"""A question's subject and relation, where the data does not give them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from scenarios.passages.items import Fact
from scenarios.passages.naming import Names, distinct, names_any
from simulator.retrieval.corpus import Passage

SLOT = "[X]"


def common_template(questions: Sequence[str]) -> str:
    """The whole words that all questions begin and end with."""
    if len(set(questions)) < 2:
        return ""
    start = re.sub(r"\S*$", "", _common_start(questions))
    end = re.sub(r"^\w*", "", _common_start([question[::-1] for question in questions])[::-1])
    return f"{start}{SLOT}{end}" if start else ""


def _common_start(texts: Sequence[str]) -> str:
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in shared)


def subject_by_template(question: str, template: str) -> Names:
    start, slot, end = template.partition(SLOT)
    if not slot or not question.startswith(start) or not question.endswith(end):
        return ()
    return distinct([question[len(start) : len(question) - len(end)]])


def bare_title(title: str) -> str:
    """Without what tells namesakes apart, as in `John Barnes (monk)`."""
    return re.sub(r"\s*\([^()]*\)$", "", title)


def completed(fact: Fact, top: Sequence[Passage]) -> Fact:
    """The subject is the longest retrieved title in the question, or else its longest capitalised name."""
    if fact.subject:
        return fact
    titles = [title for p in top if names_any(fact.question, (title := bare_title(p.title),))]
    capitalised = re.findall(r"(?<= )[A-ZÀ-ÞĀ-Ž][\w.-]*(?: [A-ZÀ-ÞĀ-Ž][\w.-]*)*", fact.question)
    return replace(fact, subject=distinct([max([*titles, *capitalised], key=len, default="")]))


def relation_of(fact: Fact) -> str:
    """Failing a named one, the question's wording around its subject, which like questions share."""
    if fact.relation or not fact.subject:
        return fact.relation
    return fact.question.casefold().replace(fact.subject[0].casefold(), SLOT)


def question_word(fact: Fact) -> str:
    """The loosest likeness: at least the answers of two such questions are of one kind."""
    found = re.search(r"\b(?:who|when|where|how \w+|(?:what|which) \w{4,})\b", fact.question.casefold())
    return found[0] if found else ""
