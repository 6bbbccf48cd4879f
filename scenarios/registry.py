"""The studies. Each is a folder whose YAML file holds its defaults and prompts."""

from scenarios.babi.scenario import Babi
from simulator.analysis.exhibits import Report
from simulator.analysis.report import build_report
from simulator.records import Results
from simulator.scenario import Scenario
from simulator.settings import Settings

STUDIES: dict[str, type[Scenario[Settings]]] = {study.name: study for study in (Babi,)}


def report_of(results: Results) -> Report:
    study = STUDIES.get(results.run.scenario, Scenario)
    return build_report(results, study.exhibits(results))
