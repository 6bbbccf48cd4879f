from dataclasses import dataclass

from simulator.memory.policy import Policy, View
from simulator.transcript import State


@dataclass
class Window(Policy):
    """The newest turns."""

    size: int

    def view(self, state: State, question: str) -> View:
        # Not [-size:], which would show everything for a window of 0.
        return View(state.transcript[max(0, len(state.transcript) - self.size) :])
