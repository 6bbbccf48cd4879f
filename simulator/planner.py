"""What a study may ask of the model while it plans. It is recorded like any other call."""

from collections.abc import Mapping, Sequence
from typing import Any

from simulator.driver import Driver, Session
from simulator.errors import LapseError
from simulator.models.base import Model, Reply
from simulator.records import Answer, Figures
from simulator.script import Script


class Planner:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self.model = driver.model
        self.watcher = driver.watcher
        self.note = driver.note

    @property
    def options(self) -> Mapping[str, Any]:
        """The run's model options, such as `device`."""
        return self._driver.store.run(self._driver.run).options

    def on(self, model: Model | str | None) -> "Planner":
        """A planner that asks another model, such as a writer or a judge. None means this one."""
        if model is None:
            return self
        driver = self._driver
        other = driver.helper(model) if isinstance(model, str) else model
        other.stop = self.watcher.stop
        return Planner(Driver(driver.store, driver.run, other, driver.helper, driver.watcher))

    def ask(self, scripts: Sequence[Script]) -> list[list[Answer]]:
        """Each script's answers; none for a script that does not fit the model."""
        return [self._driver.store.session_answers(session.id) for session in self._play(scripts)]

    def replies(self, scripts: Sequence[Script], phase: str) -> list[Reply | None]:
        """The reply to each script of one call; None for one that does not fit the model."""
        sessions: list[Session] = []
        for start in range(0, len(scripts), self.model.width):
            if not start:
                self.watcher.on_phase(phase, len(scripts))
            sessions += self._play(scripts[start : start + self.model.width])
            self.watcher.on_progress(len(sessions), len(scripts))
        return [self._driver.store.first_reply(s.id) if s.status == "done" else None for s in sessions]

    def record(self, figures: Figures) -> None:
        self._driver.store.add_figures(self._driver.run, figures)

    def _play(self, scripts: Sequence[Script]) -> list[Session]:
        sessions = self._driver.open(scripts)
        self._driver.play(sessions)
        for session in sessions:
            if session.status == "suspended":
                # To pass over the item would make the sample depend on when the server was down.
                raise LapseError(f"The screen could not finish. {session.message}")
        return sessions
