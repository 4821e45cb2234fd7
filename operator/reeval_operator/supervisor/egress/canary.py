"""Proves that the pod's NetworkPolicy is enforced before anything runs in the sandbox.

The pod's own policy forbids the gateway's canary port. The gateway's policy, which is as old as the release, also
forbids its witness port. So a witness that answers shows a cluster that enforces nothing, not a policy that is late.
"""

import select
import socket
import time

from reeval_operator.contracts import pod_layout
from reeval_operator.durations import spell
from reeval_operator.errors import InfraError
from reeval_operator.supervisor.sockets import connect, stream_to

POLICY_WAIT = 10.0  # a new pod is briefly unrestricted
LATE_POLICY_WAIT = 30.0  # where the cluster is seen to enforce policies
_WITNESS_WAIT = 3.0  # long enough for a lost packet to be sent again


def prove_isolation(gateway: str) -> None:
    if _is_fenced_within(gateway, POLICY_WAIT):
        return
    if _answers(gateway, pod_layout.WITNESS_PORT, _WITNESS_WAIT):
        raise InfraError(
            "NotIsolated",
            "this cluster does not enforce NetworkPolicy: the pod reached ports that its own policy and the gateway's "
            "forbid, so no agent was started. Install a network plugin that enforces policies, "
            "or set the chart value allowUnenforcedNetworkPolicy",
        )
    if not _is_fenced_within(gateway, LATE_POLICY_WAIT - POLICY_WAIT):
        raise InfraError(
            "PolicyLate",
            f"the cluster enforces NetworkPolicy, but had not applied this pod's after {spell(LATE_POLICY_WAIT)}, so "
            "no agent was started. If this recurs, lower `concurrency`, and check the network plugin on the pod's "
            "node and that the NetworkPolicy reeval-attempts is in the run's namespace",
        )


def _is_fenced_within(gateway: str, seconds: float) -> bool:
    open_for = 0.0
    while open_for < seconds:
        began = time.monotonic()
        try:
            if not _answers(gateway, pod_layout.CANARY_PORT, 0.005) and _is_fenced(gateway):
                return True
        except OSError:  # silence proves nothing while the gateway is down
            time.sleep(0.5)
            continue
        time.sleep(0.05)
        open_for += time.monotonic() - began
    return False


def _is_fenced(gateway: str) -> bool:
    """One round: the open port answers before and after, and the canary gets several times as long as it needed."""
    began = time.monotonic()
    connect(gateway, pod_layout.PROXY_PORT).close()
    if _answers(gateway, pod_layout.CANARY_PORT, 0.04 + 4 * (time.monotonic() - began)):
        return False
    connect(gateway, pod_layout.PROXY_PORT).close()
    return True


def _answers(gateway: str, port: int, seconds: float) -> bool:
    with stream_to(gateway) as probe:
        probe.setblocking(False)
        probe.connect_ex((gateway, port))
        _, answered, _ = select.select([], [probe], [], seconds)
        return bool(answered) and probe.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == 0
