"""The levels that need no model, and the checks that every irrelevant passage must pass."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain

from scenarios.passages.items import Distraction, Donor, Dropped, Fact, Item, Level
from scenarios.passages.library import Library
from scenarios.passages.naming import names_any, overlap, without_sentences_naming
from scenarios.passages.settings import PassagesSettings
from scenarios.passages.subjects import bare_title
from simulator.retrieval.corpus import Passage

MOST_PASSAGES = 3


def build(
    fact: Fact, library: Library, settings: PassagesSettings, needs: Mapping[Level, int], gold: bool
) -> Item:
    """With all that it `needs` but the related passages, unless they are ready-made. Raises Dropped."""
    if fact.several:
        raise Dropped("it has several different answers")
    if not fact.subject:
        raise Dropped("its subject is not known")
    if fact.is_answered_by(fact.question) or fact.is_stated_in(fact.subject[0]):
        raise Dropped("the question itself names the answer")
    statement = settings.statement(fact.relation, fact.subject[0], fact.answers[0])
    item = Item(fact, statement, library.top(fact), fact.ready)
    if gold and not item.gold:
        raise Dropped("no gold passage was retrieved")
    if fact.ready:
        if needs.keys() - fact.ready.keys():
            raise Dropped("its record lacks a level")
    else:
        item = _from_donors(item, library, settings, with_partial="partial" in needs)
    check(item, needs)
    return item


def check(item: Item, needs: Mapping[Level, int]) -> None:
    for level, built in item.levels.items():
        if level not in needs:
            continue
        if any(map(item.fact.is_stated_in, built.passages)):
            raise Dropped("an irrelevant passage states the answer")
        if overlap(built.lure, item.fact.answers):
            raise Dropped("the lure is a right answer too")
        if len(built.passages) < needs[level]:
            raise Dropped(f"it has fewer than {needs[level]} {level} passages")


def _from_donors(item: Item, library: Library, settings: PassagesSettings, with_partial: bool) -> Item:
    fact = item.fact
    about_subject = [passage for passage in item.top if names_any(passage.shown, fact.subject)]

    def fits(donor: Donor) -> bool:
        return not (
            fact.is_stated_in(donor.passage.shown)
            or names_any(donor.passage.shown, fact.subject)
            or overlap(donor.fact.answers, fact.answers)
            or donor.fact.is_answered_by(fact.question)
            # A soldier and politician may be listed as a politician only, so `soldier` is no wrong answer.
            or any(donor.fact.is_answered_by(passage.shown) for passage in about_subject)
        )

    if not (donors := library.donors(fact)):
        raise Dropped("its relation has no donor")
    if not (donor := next(filter(fits, donors), None)):
        raise Dropped("every donor states or shares its answer")
    # Further passages that suggest the same lure come first.
    same = (other for other in donors if other.fact.answers[0] == donor.fact.answers[0])
    texts = _first_distinct(other.passage.shown for other in filter(fits, chain([donor], same, donors)))
    statement = settings.statement(fact.relation, fact.subject[0], donor.fact.answers[0])
    unrelated = Distraction(donor.fact.answers, statement, texts)
    levels: dict[Level, Distraction] = {"unrelated": unrelated}
    if with_partial:
        levels["partial"] = _partial(fact, about_subject, library.introductions(donor.fact), unrelated)
    return replace(item, levels=levels, donor=donor)


def _partial(
    fact: Fact, about_subject: list[Passage], introductions: Iterable[Passage], unrelated: Distraction
) -> Distraction:
    """A passage about the subject, then the introduction of the lure. Further passages are donors."""
    if not about_subject:
        raise Dropped("no retrieved passage names the subject")
    clean_first = sorted(about_subject, key=lambda passage: fact.is_stated_in(passage.shown))
    subjects = ((p, _without_answer(p, fact)) for p in clean_first)
    source, subject = next((each for each in subjects if names_any(each[1], fact.subject)), (None, ""))
    if not source:
        raise Dropped("every sentence about the subject states the answer")
    lures = ((p, _without_answer(p, fact)) for p in introductions if not names_any(p.shown, fact.subject))
    introduction, lure = next((each for each in lures if names_any(each[1], unrelated.lure)), (None, ""))
    if not introduction:
        raise Dropped("no passage introduces the lure")
    return replace(
        unrelated,
        passages=(f"{subject} {lure}", *unrelated.passages[1:]),
        trimmed=subject != source.shown or lure != introduction.shown,
    )


def _without_answer(passage: Passage, fact: Fact) -> str:
    if not fact.is_stated_in(passage.shown):
        return passage.shown
    title, text = bare_title(passage.title), without_sentences_naming(passage.text, fact.giveaways)
    shown = Passage(passage.id, "" if fact.is_stated_in(title) else title, text).shown
    return shown if text and not fact.is_stated_in(shown) else ""


def _first_distinct(texts: Iterable[str]) -> tuple[str, ...]:
    found: dict[str, None] = {}
    for text in texts:
        found[text] = None
        if len(found) == MOST_PASSAGES:
            break
    return tuple(found)
