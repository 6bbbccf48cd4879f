from simulator.memory.policy import Policy, View
from simulator.transcript import State


class Buffer(Policy):
    """Every earlier turn."""

    def view(self, state: State, question: str) -> View:
        return View(state.transcript)
