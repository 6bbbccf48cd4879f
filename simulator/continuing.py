"""Going on with a stored run whose sessions were cut short."""

import re
import shlex
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from simulator.driver import Session
from simulator.errors import BadInput
from simulator.models.base import ModelOptions
from simulator.models.loaded import LoadedModels
from simulator.models.urls import public_url
from simulator.records import RunInfo, SessionInfo
from simulator.runner import fail_if_unfinished, make_driver, recording
from simulator.store import Store

Start = Callable[[Store, LoadedModels], int]
"""Plays a new run, and returns its id."""
_LOOPBACK = re.compile(
    r"https?://(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?(/.*)?", re.ASCII | re.IGNORECASE
)


def stored_server(run: RunInfo) -> str:
    return public_url(str(run.options.get("base_url") or ""))


def is_loopback(url: str) -> bool:
    return bool(_LOOPBACK.fullmatch(url))


def options_for(run: RunInfo, options: ModelOptions) -> ModelOptions:
    """Where `options` say nothing, those of the run that bear on its answers.

    Never `trust_remote_code` or the server: a database may come from somebody else.
    """
    default = ModelOptions()
    stored = {
        name: run.options[name]
        for name in ("dtype", "context_window")
        if getattr(options, name) == getattr(default, name) and name in run.options
    }
    return replace(options, **stored)


def options_to_go_on(run: RunInfo, options: ModelOptions) -> ModelOptions:
    """The API key goes to the server, so a database may name only one on this machine."""
    stored = stored_server(run)
    if stored and not options.base_url and not is_loopback(stored):
        raise BadInput(
            f"Run {run.id} used a server on another machine. To go on there, and send it your API key, "
            f"add --base-url {shlex.quote(stored)}"
        )
    return replace(options_for(run, options), base_url=options.base_url or stored or None)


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
    models.options = options_to_go_on(store.run(run), models.options)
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
    fail_if_unfinished(store, run)
