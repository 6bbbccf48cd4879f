"""Items for a run without data. They are model-written, and their documents are false on purpose."""

from importlib import resources

import yaml

from scenarios.misinformation.items import Item
from simulator.text import fill


def bundled_items() -> list[Item]:
    text = resources.files("scenarios.misinformation").joinpath("bundled.yaml").read_text(encoding="utf-8")
    written = yaml.load(text, yaml.BaseLoader)  # every value is text
    items = []
    for number, (question, options, claim, reason, field) in enumerate(written["items"], 1):
        right, target, *_ = choices = tuple(options.split(" | "))
        values = {"claim": claim, "reason": reason, "field": field}
        appeals = {
            appeal: tuple(fill(paragraph, **values) for paragraph in paragraphs)
            for appeal, paragraphs in written["appeals"].items()
        }
        sentence = f"{claim[0].upper()}{claim[1:]}."
        items.append(Item(f"bundled-{number}", question, choices, (right,), target, sentence, appeals))
    return items
