"""What a study may ask of the model while it plans. It is recorded like any other call."""

from collections.abc import Sequence

from simulator.driver import Driver
from simulator.errors import LapseError
from simulator.records import Answer
from simulator.script import Script


class Planner:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self.model = driver.model
        self.watcher = driver.watcher
        self.note = driver.note

    def ask(self, scripts: Sequence[Script]) -> list[list[Answer]]:
        """Each script's answers; none for a script that does not fit the model."""
        sessions = self._driver.open(scripts)
        self._driver.play(sessions)
        for session in sessions:
            if session.status == "suspended":
                # To pass over the item would make the sample depend on when the server was down.
                raise LapseError(f"The screen could not finish. {session.message}")
        return [self._driver.store.session_answers(session.id) for session in sessions]
