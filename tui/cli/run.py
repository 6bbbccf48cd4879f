"""`lapse run`."""

import shlex
import sys
from typing import Annotated

import typer

from simulator.errors import LapseError
from simulator.files import DEFAULT_DB
from simulator.models.base import ModelOptions
from tui.cli.options import Assignments, Db, Spec, overrides, with_model_options


@with_model_options
def run(
    scenario: Annotated[
        str, typer.Argument(metavar="SCENARIO", help="A built-in study such as babi, or a YAML file.")
    ],
    model: Spec = None,
    assignments: Assignments = None,
    db: Db = DEFAULT_DB,
    *,
    options: ModelOptions,
) -> None:
    """Run a study, store every answer, and print the results."""
    from rich.console import Console

    from scenarios.loading import load_scenario
    from scenarios.registry import report_of
    from simulator.models.loaded import LoadedModels
    from simulator.runner import run_scenario, trouble
    from simulator.store import Store
    from tui.cli.progress import ProgressBar
    from tui.report.terminal import print_report

    loaded = load_scenario(scenario, overrides(model, assignments))
    progress = ProgressBar()
    elsewhere = "" if db == DEFAULT_DB else f" --db {shlex.quote(str(db))}"
    with Store(db, create=True) as store:
        try:
            with progress:
                run_id = run_scenario(loaded, store, LoadedModels(options, progress))
        except KeyboardInterrupt:
            kept = (
                f" Its finished turns are kept: lapse report {progress.run}{elsewhere}"
                if progress.run
                else ""
            )
            print(f"Interrupted.{kept}", file=sys.stderr)
            raise
        results, failure = store.results(run_id), trouble(store, run_id)
    print_report(report_of(results), Console(), headline_only=True)
    print(f"\nFigures and an HTML page: lapse report {run_id} --out out{elsewhere}", file=sys.stderr)
    if failure:
        raise LapseError(failure)
