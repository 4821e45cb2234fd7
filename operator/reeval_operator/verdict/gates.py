"""Whether an arm meets its gate. Nothing passes on no evidence."""

from typing import NamedTuple

from reeval_operator.api.evals import Gate
from reeval_operator.contracts.record import Arm


class Miss(NamedTuple):
    reason: str
    certain: bool  # no result of the uncounted attempts could have mended it


def miss(gate: Gate, arm: Arm, uncounted: int) -> Miss | None:
    if gate.report_only or arm["role"] == "baseline":
        return None
    passed, counted = arm["passed"], arm["counted"]
    if not counted:
        return Miss("no attempt was counted", False)
    on_effect = arm["role"] == "variant" and (gate.not_worse or gate.min_lift is not None)
    needed = gate.pass_percent if gate.pass_percent is not None else 0 if on_effect else 100
    if 100 * passed < needed * counted:
        reason = f"{passed} of {counted} passed, and the gate needs {'all' if needed == 100 else f'{needed:g}%'}"
        return Miss(reason, 100 * (passed + uncounted) < needed * (counted + uncounted))
    if not on_effect:
        return None
    lift = arm.get("lift")
    if not lift or "p" not in lift:
        return Miss("too few attempts were counted to test the effect; raise `runs`", False)
    if gate.not_worse and arm["effect"] == "made it worse":
        return Miss("it made it worse", True)
    if gate.min_lift is not None and lift["low"] < gate.min_lift:
        return Miss(f"the lift may be as low as {lift['low']:+.0f} points, under minLift {gate.min_lift:g}", False)
    return None
