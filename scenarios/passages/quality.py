"""Checks on retrieval and on the levels, as figures to store with the run."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from scenarios.passages.items import LEVELS, Fact, Item, Level
from scenarios.passages.library import Library

TOP_PASSAGE = "top retrieved"


def recall(facts: Sequence[Fact], library: Library) -> dict[str, Any]:
    """Of the questions that had a search, for how many the top passages hold the answer."""
    tops = [(fact, library.top(fact)) for fact in facts]
    tops = [(fact, top) for fact, top in tops if top or not fact.ready]
    return {
        "questions": len(tops),
        "answer": sum(any(fact.is_answered_by(passage.shown) for passage in top) for fact, top in tops),
        "gold": sum(any(map(fact.is_gold, top)) for fact, top in tops),
    }


def similarity(items: Sequence[Item], levels: Collection[Level], library: Library) -> dict[str, Any]:
    """Between each question and its passages, over the same questions at every level."""
    scores: dict[str, list[float]] = {}
    closest: Counter[str] = Counter()
    for item in items:
        texts: dict[str, str] = {level: item.levels[level].passages[0] for level in LEVELS if level in levels}
        if item.top:
            texts[TOP_PASSAGE] = item.top[0].shown
        for name, score in zip(texts, library.similarities(item.fact, list(texts.values())), strict=True):
            scores.setdefault(name, []).append(score)
        if "related" in levels:
            closest[item.levels["related"].kinds[0] or "other"] += 1
    return {
        "scores": {
            name: [len(own), float(np.mean(own)), *np.percentile(own, [25, 50, 75]).tolist()]
            for name, own in scores.items()
        },
        "closest": closest,
        "lures": {level: _lures(items, level) for level in LEVELS if level in levels and items},
        "trimmed": sum(item.levels["partial"].trimmed for item in items) if "partial" in levels else 0,
    }


def _lures(items: Sequence[Item], level: Level) -> dict[str, Any]:
    """One short passage can be the closest donor of most questions. MR is then about that one lure."""
    lures = Counter(item.levels[level].lure[0] for item in items)
    ((commonest, times),) = lures.most_common(1)
    return {"different": len(lures), "commonest": commonest, "times": times, "questions": len(items)}
