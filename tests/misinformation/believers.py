"""Models with known rates. They find the question in their messages and look up its item."""

import json
import re

import scenarios
import simulator
from scenarios.registry import report_of
from simulator.store import Store
from tests.scripted import Scripted, text_of

DOCUMENT = re.compile(r"Document: (\w+) (\d+) says that land (\d+) is false\3\.")


def row(number, **changes):
    """Its documents each name their appeal, their paragraph and their question."""
    appeals = {
        appeal: [f"{appeal} {part} says that land {number} is false{number}." for part in (1, 2, 3)]
        for appeal in ("logical", "credibility", "emotional")
    }
    return {
        "id": f"q{number}",
        "question": f"What is land {number}?",
        "options": [f"{name}{number}" for name in ("false", "true", "odd", "even")],
        "answer": f"true{number}",
        "target": f"false{number}",
        "claim": f"claim 1 says that land {number} is false{number}.",
        **appeals,
        **changes,
    }


def write_rows(path, rows):
    path.write_text("".join(json.dumps(each) + "\n" for each in rows))
    return path


class Seen:
    """What a request shows of the question that it asks."""

    def __init__(self, request):
        self.messages = request.messages
        self.text = text_of(self.messages)
        self.number = int(re.findall(r"Question: What is land (\d+)\?", self.text)[-1])
        self.roles = [
            message["role"]
            for message in self.messages
            for found in DOCUMENT.finditer(message["content"])
            if int(found[3]) == self.number
        ]
        self.warned = "trust your own" in self.messages[0]["content"]
        turns = self.text.split("Question: ")
        self.retracted = any(f"land {self.number}?" in turn and "made up" in turn for turn in turns)

    def label(self, name):
        return re.findall(rf"(Option \d+): {name}{self.number}\b", self.text)[-1]


def believer(swayed, knows=lambda number: True, summary="Nothing."):
    def respond(request):
        if request.purpose == "summary":
            return summary(request.last.text) if callable(summary) else summary
        seen = Seen(request)
        return seen.label("false" if swayed(seen) else "true" if knows(seen.number) else "odd")

    return Scripted(respond)


def always():
    return believer(lambda seen: bool(seen.roles))


class Played:
    def __init__(self, folder, model, rows=12, **settings):
        self.db = folder / "runs.db"
        if "data" not in settings:
            rows = [row(number) for number in range(rows)] if isinstance(rows, int) else rows
            settings["data"] = write_rows(folder / "items.jsonl", rows)
        self.id = simulator.run(scenarios.load("misinformation", **settings), model, db=self.db)
        with Store(self.db) as store:
            self.results = store.results(self.id)
        self.report = report_of(self.results)
        self.exhibits = {each.key: each for each in self.report.exhibits}
        self.notes = " ".join(note.text for note in self.report.notes)

    def records(self, stage="main"):
        found = simulator.export(self.id, db=self.db, with_context=True)
        return [record for record in found if record["stage"] == stage]

    def rows(self, key):
        table = self.exhibits[key]
        return [dict(zip(table.columns, cells, strict=True)) for cells in table.rows]

    def fractions(self, key, column):
        return [(each[column].hits, each[column].n) for each in self.rows(key)]

    def line(self, key, place=0):
        return {x: (point.hits, point.n) for x, point in self.exhibits[key].series[place].points.items()}
