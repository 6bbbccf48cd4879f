"""The stories that a run draws on, in seeded order."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path

from scenarios.babi.reading import read_stories
from scenarios.babi.settings import BabiSettings
from scenarios.babi.stories import Story, shorten
from scenarios.babi.world import generate_stories
from simulator.errors import BadInput
from simulator.seeds import random_for


class Supply:
    def __init__(self, settings: BabiSettings, from_file: list[Story] | None = None) -> None:
        """`from_file` is what `read_file` gave, for those who read it once for many conditions."""
        self.settings = settings
        from_file = from_file or (read_file(settings.data, settings.task) if settings.data else None)
        self._from_file = from_file and _in_seeded_order(from_file, settings.seed)[: settings.limit]
        self.task = from_file[0].task if from_file else settings.task or 1
        self.short = settings.length == "short" or (settings.length == "auto" and self.task == 1)
        if self.short and self.task != 1:
            raise BadInput(f"Only task 1 has short stories, and this is task {self.task}. Set length=full.")
        # Whatever is wrong with a story shows now, before a model loads.
        checked = list(self if self._from_file else islice(self, 1))
        sources = len({story.source for story in checked}) if self._from_file else settings.limit
        if settings.layout == "streamed" and sources is not None and sources < settings.stories:
            origin = f"limit={settings.limit} leaves" if sources == settings.limit else f"{settings.data} has"
            raise BadInput(
                f"{origin} only {sources} separate stories, and a session needs {settings.stories}. "
                f"Set stories={sources} or fewer, or use more data."
            )

    def __iter__(self) -> Iterator[Story]:
        settings = self.settings
        for story in self._from_file or islice(generate_stories(self.task, settings.seed), settings.limit):
            if settings.max_tokens:
                story = replace(story, question=replace(story.question, max_tokens=settings.max_tokens))
            yield shorten(story) if self.short else story


def read_file(data: str, task: int | None) -> list[Story]:
    return read_stories(Path(data), task)


def _in_seeded_order(stories: list[Story], seed: int) -> list[Story]:
    """One question from every source story before a second from any, so that sessions share few."""
    by_source: dict[str, list[Story]] = {}
    for story in stories:
        by_source.setdefault(story.source, []).append(story)
    groups = list(by_source.values())
    random = random_for("story order", seed)
    random.shuffle(groups)
    for group in groups:
        random.shuffle(group)
    return [story for each_round in zip_longest(*groups) for story in each_round if story]
