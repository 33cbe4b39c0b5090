"""The end of a search: its answers so far meet on both engines, so that one which peaks on a single engine loses."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

FINALISTS = 4  # the answers after 40, 60, 80 and 100% of the search
EARLIEST = 0.4
ENGINES_EACH = 2
SHARE_OF_BUDGET = 0.1  # at most
FEWEST_TRIALS = 4  # of each finalist on each engine; with a smaller budget there are no finals
MOST_TRIALS = 8
CLEARLY = 2.0  # standard errors by which an earlier answer must beat the last


class Finals(NamedTuple):
    trials: int  # of each finalist on each engine

    @classmethod
    def within(cls, budget: int, iteration: int) -> Finals | None:
        """None where the budget is too small, or has room for too few iterations of that many episodes."""
        finals = cls(min(int(SHARE_OF_BUDGET * budget) // (FINALISTS * ENGINES_EACH), MOST_TRIALS))
        has_room = finals.trials >= FEWEST_TRIALS and budget - finals.episodes >= FINALISTS * iteration
        return finals if has_room else None

    @property
    def episodes(self) -> int:
        return FINALISTS * ENGINES_EACH * self.trials

    def winner(self, answers: Sequence[np.ndarray], play: Callable[[np.ndarray, int], list[np.ndarray]]) -> np.ndarray:
        """Of the answers after each iteration. `play(finalists, trials)` gives each engine's scores, by finalist."""
        iterations = np.ceil(np.linspace(EARLIEST, 1, FINALISTS) * len(answers)).astype(int)
        finalists = np.array(answers)[iterations - 1]
        scores = np.reshape(play(finalists, self.trials), (ENGINES_EACH, FINALISTS, self.trials))

        worse_engine = scores.mean(axis=2).argmin(axis=0)
        on_worse = scores[worse_engine, np.arange(FINALISTS)]
        leads = on_worse.mean(axis=1) - on_worse[-1].mean()
        variances = on_worse.var(axis=1, ddof=1) / self.trials
        is_clear = leads > CLEARLY * np.sqrt(variances + variances[-1])
        return finalists[np.argmax(leads * is_clear)] if is_clear.any() else finalists[-1]
