"""The keys that `babi` adds."""

from typing import Literal

from pydantic import Field

from simulator.settings import Keys, Settings


class ExampleQuestion(Keys):
    question: str
    answer: str


class WorkedExample(Keys):
    story: str
    questions: tuple[ExampleQuestion, ...] = Field(min_length=1)


class BabiSettings(Settings):
    stories: int = Field(ge=1, le=5_000)
    """Turns in a session: each adds one story, and asks about all so far."""
    task: int | None = Field(None, ge=1, le=20)
    """The bAbI task. Found by itself in a data file; without one, 1 (the default), 2 or 3."""
    length: Literal["auto", "short", "full"] = "auto"
    """A short story keeps its last two statements (task 1 only). auto is short in task 1, else full."""
    screen: bool = True
    """Use only stories that the model solves alone."""
    instruction: str
    """The system message. {rule} stands for the task's own rule and form of answer."""
    example: WorkedExample | None = None
    """A worked example in place of the task's own."""
