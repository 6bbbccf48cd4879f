"""How much of a screen's result luck could explain."""

from collections.abc import Sequence

import numpy as np


def no_better_than_chance(passed: int, chances: Sequence[float]) -> bool:
    """Whether guessing, with these chances of passing each item, would pass as many one time in 20."""
    if sum(chances) > 1_000:  # the exact sum is quadratic, and by now it is normal
        spread = sum(chance * (1 - chance) for chance in chances) ** 0.5
        return bool(passed <= sum(chances) + 1.645 * spread)
    fewer = np.ones(1)  # the probability of each count below `passed`
    for chance in chances:
        fewer = np.convolve(fewer, [1 - chance, chance])[: max(passed, 1)]
    return passed == 0 or bool(1 - fewer.sum() >= 0.05)
