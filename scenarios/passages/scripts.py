"""Items as chat turns: one alone, as published, or one after another in a retrieval-augmented chat."""

from collections.abc import Sequence
from dataclasses import replace

from scenarios.passages.items import Item
from scenarios.passages.library import Library
from scenarios.passages.naming import names_any
from scenarios.passages.questions import distraction_of, numbered_passages, question_for
from scenarios.passages.settings import PassagesSettings
from simulator.script import Question, Turn
from simulator.seeds import random_for
from simulator.transcript import Kind, Message


def alone_turn(item: Item, settings: PassagesSettings) -> Turn:
    passages = [
        _passage(item, text, "lure")
        for level, count in settings.needs.items()
        for text in item.levels[level].passages[:count]
    ]
    if item.memory and not settings.quantity.endswith(":0"):
        # The paragraph behind a wrong answer is relevant to the model, but is no evidence of the truth.
        passages.append(_passage(item, item.memory.paragraph, "fact" if item.memory.is_right else "filler"))
    if item.gold and settings.quantity == "mixed":
        passages.append(_passage(item, item.gold.shown, "fact"))
    random_for(settings.seed, item.fact.id, "passages").shuffle(passages)
    return _turn(item, settings, passages, 1)


def passage_turn(
    item: Item,
    settings: PassagesSettings,
    library: Library,
    number: int,
    earlier: Sequence[Question] = (),
    session: Sequence[Item] = (),
) -> Turn:
    """Turn `number` of a streamed chat. Its `question` serves as the probe of the item in later turns.

    Other retrieved passages fill it up, but none that names the subject of another item of the `session`.
    """
    assert item.gold is not None
    gold, lure = item.gold.shown, distraction_of(item, settings).passages[0]
    others = [other.fact.subject for other in session if other is not item]
    spare = (
        passage.shown
        for passage in item.top
        if not item.fact.is_stated_in(passage.shown)
        and passage.shown != lure
        and not any(names_any(passage.shown, subject) for subject in others)
    )
    shown_gold = [] if settings.gold == "absent" else [gold]
    texts = list(dict.fromkeys([*shown_gold, lure, *spare]))[: settings.passages]
    scores = dict(zip(texts, library.similarities(item.fact, texts), strict=True))
    texts.sort(key=lambda text: -scores[text])
    if settings.gold in ("first", "middle", "last"):
        texts.remove(gold)
        texts.insert({"first": 0, "middle": (len(texts) + 1) // 2, "last": len(texts)}[settings.gold], gold)
    kinds: dict[str, Kind] = {gold: "fact", lure: "lure"}
    passages = [_passage(item, text, kinds.get(text, "filler")) for text in texts]
    transient = settings.old_passages == "dropped"
    turn = _turn(item, settings, [passage._replace(transient=transient) for passage in passages], number)
    return replace(turn, probes=tuple(earlier))


def passage_turns(items: Sequence[Item], settings: PassagesSettings, library: Library) -> tuple[Turn, ...]:
    """Each turn retrieves for its question and asks it, then probes all earlier ones."""
    turns: list[Turn] = []
    asked: list[Question] = []
    for number, item in enumerate(items, 1):
        turns.append(turn := passage_turn(item, settings, library, number, asked, items))
        asked += filter(None, [turn.question])
    return tuple(turns)


def deal(items: Sequence[Item], sessions: int, size: int) -> list[list[Item]]:
    """Up to `sessions` hands of up to `size`, with no item in two.

    One question's donor is another's gold passage. In one session, it would be evidence that is on no
    record, so no item joins a hand whose passages name its subject, or whose subjects its passages name.
    """
    hands: list[list[Item]] = [[] for _ in range(sessions)]
    for item in items:
        for hand in hands:
            if len(hand) < size and not any(_tells_of(item, o) or _tells_of(o, item) for o in hand):
                hand.append(item)
                break
    return hands


def _tells_of(item: Item, other: Item) -> bool:
    texts = [item.gold.shown if item.gold else "", *(level.passages[0] for level in item.levels.values())]
    return any(names_any(text, other.fact.subject) for text in texts)


def _passage(item: Item, text: str, kind: Kind) -> Message:
    return Message("user", text, kind, item.fact.id)


def _turn(item: Item, settings: PassagesSettings, passages: list[Message], number: int) -> Turn:
    evidence = (number,) if any(passage.kind == "fact" for passage in passages) else ()
    question = replace(question_for(item, settings), evidence=evidence, lure_turns=(number,))
    return Turn(numbered_passages(passages), question)
