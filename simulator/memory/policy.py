"""What every memory policy does."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from simulator.models.base import Asking
from simulator.transcript import PlayedTurn, State, Summary


class View(NamedTuple):
    """What the model is shown of the earlier turns."""

    turns: tuple[PlayedTurn, ...]
    summary: Summary | None = None


class Policy(ABC):
    """Derives a view from the transcript, and never edits the transcript."""

    follows_question = False
    """Whether the view depends on the question. If not, one view serves all of a turn's probes."""

    def update(self, state: State, session: int) -> Asking[State]:
        """Take in the finished turns that it has not seen yet."""
        yield from ()
        return state

    @abstractmethod
    def view(self, state: State, question: str) -> View: ...
