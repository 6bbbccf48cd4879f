"""Going on with a stored run whose sessions were cut short."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from simulator.driver import Session
from simulator.errors import BadInput
from simulator.models.base import ModelOptions
from simulator.models.loaded import LoadedModels
from simulator.records import RunInfo, SessionInfo
from simulator.runner import make_driver, recording
from simulator.store import Store
from simulator.text import count

Start = Callable[[Store, LoadedModels], int]
"""Plays a new run, and returns its id."""


def options_for(run: RunInfo, options: ModelOptions) -> ModelOptions:
    """Where `options` say nothing, those of the run that bear on its answers.

    Never `trust_remote_code`: a database may come from somebody else.
    """
    default = ModelOptions()
    stored = {
        name: run.options[name]
        for name in ("base_url", "dtype", "context_window")
        if getattr(options, name) == getattr(default, name) and name in run.options
    }
    return replace(options, **stored)


def is_planned(store: Store, run: int) -> bool:
    """Whether each of the run's models has its main sessions, so that nothing is left to plan."""
    listed = store.run(run).settings.get("model")
    planned = {session.model for session in store.sessions(run).values() if session.stage == "main"}
    return len(planned) >= (len(listed) if isinstance(listed, list) else 1)


def play_on(store: Store, models: LoadedModels, run: int | None, start: Start | None = None) -> int:
    """Continue `run`. If there is none yet, or its planning was cut short, `start` a new one."""
    if run is not None and is_planned(store, run):
        continue_run(store, models, run)
        return run
    if start is None:
        raise BadInput(f"Run {run} ended before all its sessions were planned. Start it again.")
    return start(store, models)


def continue_run(store: Store, models: LoadedModels, run: int) -> None:
    """Play its open and suspended sessions to their ends. Calls that are on record are not made again."""
    models.options = options_for(store.run(run), models.options)
    store.claim(run)
    play_unfinished(store, models, run)


def play_unfinished(store: Store, models: LoadedModels, run: int) -> None:
    by_model: dict[str, list[SessionInfo]] = {}
    with closing(models), recording(store, run):
        for info in store.sessions(run).values():
            if info.stage == "main" and info.status in ("open", "suspended"):
                by_model.setdefault(info.model, []).append(info)
        for index, (name, unfinished) in enumerate(by_model.items()):
            if index:
                models.close()  # one model under study is in memory at a time
            driver = make_driver(store, run, name, models)
            with store.writing():
                for info in unfinished:
                    store.set_status(info.id, "open")
            sessions = [Session(s.id, store.script(s.id), store.state(s.id)) for s in unfinished]
            driver.play(sessions, phase=f"Asking {driver.model.name}")
    if stopped := sum(s.stage == "main" and s.status != "done" for s in store.sessions(run).values()):
        store.set_run_status(run, "failed", f"{count(stopped, 'session')} stopped early.")
