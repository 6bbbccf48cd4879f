"""The Python API."""

import warnings
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from simulator.errors import BadInput, suggest
from simulator.exporting import records
from simulator.files import DEFAULT_DB
from simulator.models.base import Model, ModelOptions
from simulator.models.loaded import LoadedModels
from simulator.runner import run_scenario
from simulator.scenario import Scenario, Variant
from simulator.settings import Settings
from simulator.store import Store
from simulator.watcher import Watcher


def run(
    scenario: Scenario[Settings],
    model: Model | str | None = None,
    *,
    db: str | Path = DEFAULT_DB,
    **options: Any,
) -> int:
    """Run a scenario from `scenarios.load`, store it, and return the run's id.

    `model` is a spec or a `Model` of your own, in place of the scenario's. The options are those of
    `lapse run`, such as `base_url` or `plain`.
    """
    known = [field.name for field in fields(ModelOptions)]
    for name in options.keys() - set(known):
        raise BadInput(f"run() has no option '{name}'. {suggest(name, known)} Scenario keys go to load().")
    if model is not None:
        scenario = _on_model(scenario, model if isinstance(model, str) else model.name)
    given = [model] if isinstance(model, Model) else []
    with Store(db, create=True) as store:
        run_id = run_scenario(scenario, store, LoadedModels(ModelOptions(**options), Watcher(), *given))
        if message := store.run(run_id).message:
            warnings.warn(f"{message} `lapse report` says why.", RuntimeWarning, stacklevel=2)
    return run_id


def export(
    run: int | None = None, *, db: str | Path = DEFAULT_DB, with_context: bool = False
) -> list[dict[str, Any]]:
    """The records of `lapse export`, by default of the newest run."""
    with Store(db) as store:
        return list(records(store, store.run(run).id, with_context))


def _on_model(scenario: Scenario[Settings], name: str) -> Scenario[Settings]:
    if "model" in scenario.variants[0].condition:
        raise BadInput("The scenario lists models of its own. Leave out either that list or run()'s model.")
    variants: list[Variant[Settings]] = [
        replace(variant, settings=variant.settings.model_copy(update={"model": name}))
        for variant in scenario.variants
    ]
    return type(scenario)(variants)
