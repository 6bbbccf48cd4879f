"""A scenario from start to end. The command line, the app and the Python API all come through here."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from simulator.driver import Driver
from simulator.errors import BadInput, LapseError, Stopped
from simulator.models.loaded import LoadedModels
from simulator.models.specs import check_exists, check_options
from simulator.models.urls import public_url
from simulator.planner import Planner
from simulator.retrieval import open_index
from simulator.retrieval.corpus import files_in
from simulator.scenario import Scenario, Variant
from simulator.settings import Settings
from simulator.store import Store
from simulator.text import count


def run_scenario(scenario: Scenario[Settings], store: Store, models: LoadedModels) -> int:
    """Returns the run's id. Whatever ends it early, the finished turns stay."""
    by_model: dict[str, list[Variant[Settings]]] = {}
    for variant in scenario.variants:
        by_model.setdefault(variant.settings.model, []).append(variant)
    helpers = [spec for variant in scenario.variants for spec in variant.settings.helpers]
    with closing(models):
        prepare(store, models, [*by_model, *helpers])
        run = start_run(scenario, store, models)
        with recording(store, run):
            for index, (spec, variants) in enumerate(by_model.items()):
                if index:
                    models.close()  # one model under study is in memory at a time
                _run_on_model(scenario, variants, make_driver(store, run, spec, models))
    fail_if_unfinished(store, run)
    return run


def prepare(store: Store, models: LoadedModels, specs: Sequence[str]) -> None:
    """Load the first model, after finding all that can be found wrong without it."""
    check_options(models.options, list(specs))
    if store.database.path.name == ":memory:":
        raise BadInput("A run in :memory: would be lost when it ends. Name a file with --db.")
    with store.writing():  # fails if the database is locked
        pass
    for spec in dict.fromkeys(specs[1:]).keys() - models.given.keys():
        check_exists(spec, models.options)
    models.get(specs[0])


def start_run(scenario: Scenario[Settings], store: Store, models: LoadedModels) -> int:
    options: dict[str, Any] = asdict(models.options)
    options["base_url"] = options["base_url"] and public_url(options["base_url"])
    files = {file for variant in scenario.variants for file in variant.settings.files}
    run = store.add_run(scenario.name, scenario.resolved, options, {f: _hash(f) for f in sorted(files)})
    models.watcher.on_run(run)
    return run


@contextmanager
def recording(store: Store, run: int) -> Iterator[None]:
    """Store how the work inside ended."""
    try:
        yield
    except (KeyboardInterrupt, Stopped):
        store.set_run_status(run, "interrupted")
        raise
    except Exception as error:
        # Only our own messages are known to hold no secret.
        store.set_run_status(
            run, "failed", str(error) if isinstance(error, LapseError) else type(error).__name__
        )
        raise
    store.set_run_status(run, "done")


def fail_if_unfinished(store: Store, run: int) -> None:
    if stopped := sum(s.stage == "main" and s.status != "done" for s in store.sessions(run).values()):
        store.set_run_status(run, "failed", f"{count(stopped, 'session')} stopped early.")


def trouble(store: Store, run: int) -> str | None:
    """Why the run failed, if it did."""
    info = store.run(run)
    if info.status != "failed":
        return None
    first = next((session.message for session in store.sessions(run).values() if session.message), None)
    return " ".join(filter(None, (info.message, first, "What was answered is kept.")))


def make_driver(store: Store, run: int, spec: str, models: LoadedModels) -> Driver:
    return Driver(store, run, models.get(spec), models.get, models.watcher)


def _run_on_model(scenario: Scenario[Settings], variants: list[Variant[Settings]], driver: Driver) -> None:
    for variant in variants:
        if variant.settings.memory.startswith("tokens"):
            driver.model.count_tokens("")  # a missing vocabulary shows before anything is paid for
        if variant.settings.memory.startswith("retrieve"):
            open_index(variant.settings.retriever, [""])
        if variant.settings.summarizer and variant.settings.memory.startswith("summary"):
            driver.helper(variant.settings.summarizer)
    if len(variants) < len(scenario.variants):
        driver.note(
            "Each model is screened by itself, so models may not have had the same items.", warning=True
        )
    # Paired sessions play side by side: they share a cache, and an early stop leaves whole pairs.
    scripts = sorted(scenario.plan(variants, Planner(driver)), key=lambda script: script.number)
    driver.play(driver.open(scripts), phase=f"Asking {driver.model.name}")


def _hash(path: str) -> str:
    if Path(path).is_dir():
        files = [(file.relative_to(path).as_posix(), _hash(str(file))) for file in files_in(Path(path))]
        return hashlib.sha256(repr(files).encode()).hexdigest()
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
