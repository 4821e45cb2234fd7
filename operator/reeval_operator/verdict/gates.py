"""Whether an arm meets its gate. Nothing passes on no evidence."""

import math
from typing import NamedTuple

from reeval_operator.api.evals import Gate
from reeval_operator.contracts.record import Arm, Lift

LARGE_LOSS = 50  # in points: `notWorse` is missed from here on, whatever the test says


class Miss(NamedTuple):
    reason: str
    certain: bool  # no result of the uncounted attempts could have mended it


class Grounds(NamedTuple):
    """What a gate needs to know of an arm, beyond its record."""

    uncounted: int
    passed_any: bool  # apart from checks that it cannot pass
    could_show_a_loss: bool
    lost_a_program: bool


def miss(gate: Gate, arm: Arm, grounds: Grounds) -> Miss | None:
    if gate.report_only or arm["role"] == "baseline":
        return None
    passed, counted = arm["passed"], arm["counted"]
    if not counted:
        return Miss("no attempt was counted", False)
    on_effect = arm["role"] == "variant" and (gate.not_worse or gate.min_lift is not None)
    needed = gate.pass_percent if gate.pass_percent is not None else 0 if on_effect else 100
    if 100 * passed < needed * counted:
        reason = f"{passed} of {counted} passed, and the gate needs {'all' if needed == 100 else f'{needed:g}%'}"
        return Miss(reason, 100 * (passed + grounds.uncounted) < needed * (counted + grounds.uncounted))
    return _miss_of_effect(gate, arm, grounds) if on_effect else None


def loss_not_ruled_out(lift: Lift) -> str:
    """What to say beside a pass of `notWorse`. The figure is rounded up."""
    loss = math.ceil(round(-lift["low"], 6))
    return f"a loss of up to {loss} point{'s' * (loss != 1)} is not ruled out" if loss > 0 else "a loss is ruled out"


def _miss_of_effect(gate: Gate, arm: Arm, grounds: Grounds) -> Miss | None:
    lift = arm.get("lift")
    if gate.not_worse and arm["effect"] == "made it worse":
        return Miss("it made it worse", True)
    if grounds.lost_a_program:
        return Miss("it lacks a program that a check runs, and that the baseline has", True)
    if all(check.get("leftOut") for check in arm["checks"]) and not lift:
        return Miss("every check is left out of the effect; add one that both arms can pass", True)
    if gate.not_worse and lift and lift["points"] <= -LARGE_LOSS:
        return Miss(f"it lost {-lift['points']:.0f} points: too many to pass, though too few runs to be sure", False)
    if not grounds.passed_any:
        return Miss("none of its attempts passed, so nothing shows that the eval works", False)
    if not lift or "p" not in lift:
        return Miss("too few attempts were counted to test the effect; raise `runs`", False)
    if gate.not_worse and not grounds.could_show_a_loss:
        return Miss("with so few attempts, even a loss of every one could not be told from chance; raise `runs`", False)
    if gate.min_lift is not None and lift["low"] < gate.min_lift:
        return Miss(f"the lift may be as low as {lift['low']:+.0f} points, under minLift {gate.min_lift:g}", False)
    return None
