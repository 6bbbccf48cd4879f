"""What the simulator needs from a study."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from simulator.analysis.decay import decay_exhibits
from simulator.analysis.exhibits import Exhibit
from simulator.planner import Planner
from simulator.records import Results
from simulator.script import Condition, Script
from simulator.settings import Settings

S_co = TypeVar("S_co", bound=Settings, covariant=True)


@dataclass(frozen=True)
class Variant(Generic[S_co]):
    """One condition's settings."""

    settings: S_co
    condition: Condition
    """Those of them that tell it from the others."""

    def condition_on(self, keys: Collection[str]) -> Condition:
        return {key: value for key, value in self.condition.items() if key in keys}


class Scenario(ABC, Generic[S_co]):
    """A study with valid settings. Its constructor reads and checks the data, before any model loads."""

    name: ClassVar[str]
    title: ClassVar[str]
    settings_type: ClassVar[type[Settings]]

    def __init__(self, variants: Sequence[Variant[S_co]]) -> None:
        self.variants = variants

    @property
    def resolved(self) -> Mapping[str, Any]:
        """Every key with its value, or with the list of its values if it makes conditions."""
        values = self.variants[0].settings.model_dump(mode="json")
        for key in self.variants[0].condition:
            # By repr, since a listed value may be a mapping, which has no hash.
            values[key] = list({repr(v.condition[key]): v.condition[key] for v in self.variants}.values())
        return values

    @abstractmethod
    def plan(self, variants: Sequence[Variant[S_co]], planner: Planner) -> list[Script]:
        """The main sessions of these conditions, which all have the planner's model."""

    @staticmethod
    def exhibits(results: Results) -> list[Exhibit]:
        return decay_exhibits(results)
