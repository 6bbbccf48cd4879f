"""What every retriever does."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Scores: TypeAlias = "NDArray[np.float32]"


class Index(ABC):
    floor = float("-inf")
    """A text with no more than this score has nothing in common with the query."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        """What a reader of the results must know."""

    @abstractmethod
    def scores(self, query: str) -> Scores:
        """One for each indexed text, in order. Higher is closer."""

    @abstractmethod
    def similarities(self, query: str, texts: Sequence[str]) -> list[float]:
        """The scores of texts that need not be in the index, on the same scale."""

    def search(self, query: str, limit: int) -> list[int]:
        """The places of the closest texts, best first."""
        scores = self.scores(query)
        return [place for place in best(scores, limit) if scores[place] > self.floor]


def best(scores: Scores, limit: int) -> list[int]:
    """The places of the highest scores, best first. Of equal scores the earlier wins."""
    import numpy as np

    if (limit := min(limit, len(scores))) <= 0:
        return []
    # Negated, because selecting from the top of a long run of zeros is several times slower.
    least = -np.partition(-scores, limit - 1)[limit - 1]
    above = np.flatnonzero(scores > least)
    places = np.concatenate([above, np.flatnonzero(scores == least)[: limit - len(above)]])
    return [int(place) for place in places[np.argsort(-scores[places], kind="stable")]]
