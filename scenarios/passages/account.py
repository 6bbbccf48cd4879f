"""What became of every question."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from scenarios.passages.items import Dropped, Fact, Item


class Account:
    def __init__(self) -> None:
        self.considered: list[Fact] = []
        self.dropped: dict[str, list[str]] = defaultdict(list)
        """The ids of the questions, by reason."""

    def drop(self, fact: Fact, reason: str) -> None:
        self.dropped[reason].append(fact.id)

    def sift(self, step: Callable[..., Item], items: Iterable[Item], *more: Iterable[Any]) -> list[Item]:
        """Like `map`, but an item whose step raises Dropped is counted and left out."""
        kept = []
        for item, *rest in zip(items, *more, strict=True):
            try:
                kept.append(step(item, *rest))
            except Dropped as reason:
                self.drop(item.fact, str(reason))
        return kept

    @property
    def in_words(self) -> str:
        commonest = sorted(self.dropped.items(), key=lambda each: -len(each[1]))
        return "; ".join(f"{len(ids):,} because {reason}" for reason, ids in commonest)
