"""How large the lift is, how well it is known, and how much more evidence would set it apart from zero."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, ndtri

from .exact import Floats
from .tally import Tally

CANDIDATE_LIFTS = np.arange(-1000, 1001) / 1000
CONTINUITY = 0.5  # of an attempt; without it the interval covers too seldom at small counts and extreme lifts


@dataclass(frozen=True)
class Estimate:
    """The chances that one run of a case on each side passes only on the variant (up) or the baseline (down)."""

    up: float
    down: float
    pairs: float  # how many such pairs of runs the evidence is worth

    @classmethod
    def of(cls, tally: Tally) -> "Estimate":
        baseline_passed, baseline_counted, variant_passed, variant_counted = tally.counts
        baseline, variant = baseline_passed / baseline_counted, variant_passed / variant_counted
        # Mantel-Haenszel weights are those of the stratified test, so the lift has the sign that the test sees.
        weights = baseline_counted * variant_counted / (baseline_counted + variant_counted)
        return cls(
            up=float(np.average(variant * (1 - baseline), weights=weights)),
            down=float(np.average(baseline * (1 - variant), weights=weights)),
            pairs=float(weights.sum() ** 2 / (weights**2 / np.minimum(baseline_counted, variant_counted)).sum()),
        )

    @property
    def lift(self) -> float:
        return round(self.up - self.down, 12) + 0.0  # equal arms give exactly 0, and never -0

    def interval(self, level: float) -> tuple[float, float]:
        """The lifts that a score test at this two-sided level does not reject, rounded outwards."""
        reach = _z(level) * np.sqrt(self._variance(CANDIDATE_LIFTS) / self.pairs) + CONTINUITY / self.pairs
        step = CANDIDATE_LIFTS[1] - CANDIDATE_LIFTS[0]
        kept = CANDIDATE_LIFTS[np.abs(self.lift - CANDIDATE_LIFTS) < reach + step]
        return float(kept[0]), float(kept[-1])

    def growth_to_tell(self, level: float) -> float:
        """By what factor the evidence must grow, at the same nonzero lift, for the interval to leave zero."""
        spread, lift = _z(level) * math.sqrt(self._variance(np.zeros(1))[0]), abs(self.lift)
        # Solves lift = spread / sqrt(pairs) + CONTINUITY / pairs.
        root_pairs = (spread + math.sqrt(spread**2 + 4 * lift * CONTINUITY)) / (2 * lift)
        return root_pairs**2 / self.pairs

    def _variance(self, lifts: Floats) -> Floats:
        """Of one pair's difference, were the true lift each of these: Tango's (1998) restricted estimate."""
        half_slope = ((2 - self.lift) * lifts - self.up - self.down) / 4
        down = np.sqrt(np.maximum(half_slope**2 + self.down * lifts * (1 - lifts) / 2, 0)) - half_slope
        # Tango lets a pair's two sides be opposed. Ours run independently, which bounds the variance.
        return np.clip(2 * down + lifts * (1 - lifts), 0, (1 - lifts**2) / 2)


def rate_interval(passed: int, counted: int) -> tuple[float, float]:
    """One arm's own 95% interval (Clopper-Pearson); 0 to 1 with nothing counted."""
    if not 0 <= passed <= counted:
        raise ValueError(f"cannot pass {passed} of {counted} attempts")
    failed = counted - passed
    low = betaincinv(passed, failed + 1, 0.025) if passed else 0
    high = betaincinv(passed + 1, failed, 0.975) if failed else 1
    return float(low), float(high)


def _z(level: float) -> float:
    return float(-ndtri(level / 2))
