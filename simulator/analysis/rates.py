"""Rates, means and paired differences, with 95% intervals whose sampling unit is the session."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import fsum, sqrt
from operator import attrgetter
from typing import get_args

from simulator.records import Answer, Outcome, SessionInfo

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
Hit = Callable[[Answer], bool]
Sessions = Mapping[int, SessionInfo]
Interval = tuple[float, float]
_Cluster = tuple[float, int]  # the sum and the count of one session number's values

_Z = 1.959963984540054
_NO_VARIANCE = 1e-24  # below this it is rounding error


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float | None
    """None when nothing was measured. Never read it as 0."""
    interval: Interval | None = None
    n: int = 0
    sessions: int = 0


@dataclass(frozen=True, slots=True)
class Rate(Estimate):
    """`hits` out of `n`. Failed calls are in `outcomes` but not in `n`."""

    hits: int = 0
    outcomes: Mapping[Outcome, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Difference(Estimate):
    """One rate minus another, over `n` pairs."""


def is_correct(answer: Answer) -> bool:
    return answer.outcome == "correct"


def is_misled(answer: Answer) -> bool:
    return answer.outcome == "misled"


def rate(answers: Sequence[Answer], sessions: Sessions, hit: Hit = is_correct) -> Rate:
    outcomes = dict.fromkeys(OUTCOMES, 0)
    clusters: dict[int, _Cluster] = {}
    # Counting alike answers first keeps the loop over all of them in C.
    keys = map(attrgetter("session", "outcome"), answers)
    if hit is is_correct:  # the outcome tells, which saves a call for each answer
        alike = {(key, key[1] == "correct"): times for key, times in Counter(keys).items()}
    else:
        alike = Counter(zip(keys, map(hit, answers), strict=True))
    for ((session, outcome), was_hit), times in alike.items():
        outcomes[outcome] += times
        if outcome != "error":
            number = sessions[session].number
            total, size = clusters.get(number, (0, 0))
            clusters[number] = total + times * bool(was_hit), size + times
    hits = int(sum(total for total, _ in clusters.values()))
    n = len(answers) - outcomes["error"]
    interval = _rate_interval(clusters.values(), hits / n, n) if len(clusters) > 1 else None
    return Rate(hits / n if n else None, interval, n, len(clusters), hits, outcomes)


def mean(
    answers: Iterable[Answer],
    sessions: Sessions,
    measure: Callable[[Answer], float | None] = attrgetter("probability"),
) -> Estimate:
    """The mean of a measure between 0 and 1, over the answers that have it."""
    values: dict[int, list[float]] = defaultdict(list)
    for answer in answers:
        if answer.outcome != "error" and (value := measure(answer)) is not None:
            values[sessions[answer.session].number].append(value)
    return _bounded_mean(values.values())


def paired_difference(
    first: Iterable[Answer],
    second: Iterable[Answer],
    sessions: Sessions,
    hit: Hit = is_correct,
    pair_by: Callable[[Answer], Hashable] = attrgetter("turn", "item"),
) -> Difference:
    """The rate of `first` minus that of `second`, over what both answered in sessions of one number."""

    def scores(answers: Iterable[Answer]) -> dict[tuple[int, Hashable], float]:
        hits: dict[tuple[int, Hashable], list[bool]] = defaultdict(list)
        for answer in answers:
            if answer.outcome != "error":
                hits[sessions[answer.session].number, pair_by(answer)].append(hit(answer))
        return {key: sum(each) / len(each) for key, each in hits.items()}

    others = scores(second)
    gaps: dict[int, list[float]] = defaultdict(list)
    for key, score in scores(first).items():
        if key in others:
            gaps[key[0]].append(score - others[key])
    n = sum(map(len, gaps.values()))
    if not n:
        return Difference(None)
    clusters = [(fsum(each), len(each)) for each in gaps.values()]
    value = fsum(total for total, _ in clusters) / n
    if len(clusters) == 1:
        return Difference(value, None, n, 1)
    if (variance := _variance(clusters, value, n)) < _NO_VARIANCE:
        return Difference(value, _unanimous(value, len(clusters), lowest=-1), n, len(clusters))
    # Half a disagreement each way keeps the interval honest when disagreements are rare.
    reach = _t(len(clusters) - 1) * sqrt(variance + 1 / n**2)
    return Difference(value, (max(-1.0, value - reach), min(1.0, value + reach)), n, len(clusters))


def _bounded_mean(values: Iterable[Sequence[float]]) -> Estimate:
    clusters = [(fsum(each), len(each)) for each in values]
    n = sum(size for _, size in clusters)
    if not n:
        return Estimate(None)
    value = fsum(total for total, _ in clusters) / n
    if len(clusters) == 1:
        return Estimate(value, None, n, 1)
    variance = _variance(clusters, value, n)
    if variance < _NO_VARIANCE or not 0 < value < 1:
        return Estimate(value, _unanimous(value, len(clusters)), n, len(clusters))
    effective = value * (1 - value) / variance * (_Z / _t(len(clusters) - 1)) ** 2
    return Estimate(value, _wilson(value, effective), n, len(clusters))


def _rate_interval(clusters: Collection[_Cluster], value: float, n: int) -> Interval:
    """Wilson's interval at the number of independent answers that would be as precise as these."""
    if value in (0, 1):
        return _unanimous(value, len(clusters))
    effective = value * (1 - value) / max(_variance(clusters, value, n), _NO_VARIANCE)
    few_sessions = (_t(n - 1) / _t(len(clusters) - 1)) ** 2
    return _wilson(value, min(n, effective * few_sessions))


def _variance(clusters: Iterable[_Cluster], value: float, n: int) -> float:
    """Of the pooled mean, from the spread between sessions, each corrected for its own pull on the mean."""
    return fsum((total - value * size) ** 2 / (1 - size / n) for total, size in clusters) / n**2


def _unanimous(value: float, sessions: int, lowest: float = 0) -> Interval:
    """Sessions that all agree show no spread, but a share of unseen ones could still lie at either end."""
    share = _Z**2 / (sessions + _Z**2)
    return max(lowest, value - share * (value - lowest)), min(1.0, value + share * (1 - value))


def _wilson(value: float, n: float) -> Interval:
    pull = _Z**2 / n
    centre = (value + pull / 2) / (1 + pull)
    reach = sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(value, centre - reach)), min(1.0, max(value, centre + reach))


@cache
def _t(freedom: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))
