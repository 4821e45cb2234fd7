"""Proves that the NetworkPolicy bites before anything runs in the sandbox."""

import select
import socket
import time

from reeval_operator.contracts import pod_layout
from reeval_operator.errors import InfraError
from reeval_operator.supervisor.sockets import connect, stream_to

POLICY_WAIT = 10.0  # a new pod is briefly unrestricted


def prove_isolation(gateway: str) -> None:
    open_for = 0.0
    while open_for < POLICY_WAIT:
        began = time.monotonic()
        try:
            if not _canary_answers(gateway, 0.005) and _is_fenced(gateway):
                return
        except OSError:  # silence proves nothing while the gateway is down
            time.sleep(0.5)
            continue
        time.sleep(0.05)
        open_for += time.monotonic() - began
    raise InfraError(
        "NotIsolated",
        "this cluster does not enforce NetworkPolicy on attempt pods: the pod reached a port that its policy forbids, "
        "so no agent was started. Install a network plugin that enforces policies, "
        "or set the chart value allowUnenforcedNetworkPolicy",
    )


def _is_fenced(gateway: str) -> bool:
    """One round: the open port answers before and after, and the canary gets several times as long as it needed."""
    began = time.monotonic()
    connect(gateway, pod_layout.PROXY_PORT).close()
    if _canary_answers(gateway, 0.04 + 4 * (time.monotonic() - began)):
        return False
    connect(gateway, pod_layout.PROXY_PORT).close()
    return True


def _canary_answers(gateway: str, seconds: float) -> bool:
    with stream_to(gateway) as canary:
        canary.setblocking(False)
        canary.connect_ex((gateway, pod_layout.CANARY_PORT))
        _, answered, _ = select.select([], [canary], [], seconds)
        return bool(answered) and canary.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == 0
