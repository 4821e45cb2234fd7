"""What the operator sends when many attempts share one large snapshot: by its metric, and by its pod's interface."""

import re
import time
from typing import NamedTuple

from tests.support import faults
from tests.support.cluster import call, until
from tests.support.scenes import Scenes, scene


class Traffic(NamedTuple):
    by_metric: int  # bytes of blobs that the operator sent
    by_interface: int  # all that its pod sent
    by_gateways: int

    def __sub__(self, earlier):
        return Traffic(*(now - then for now, then in zip(self, earlier, strict=True)))


def counted(release, component, metric):
    """The metric's sum over the component's pods."""
    pages = [
        call("curl", "-fsS", "--noproxy", "*", f"http://{pod['status']['podIP']}:8080/metrics").stdout
        for pod in faults.pods_of(release, component)
    ]
    return sum(int(float(re.search(rf"(?m)^{metric} (\S+)", page)[1])) for page in pages)


def traffic(release):
    return Traffic(
        counted(release, "operator", "reeval_blob_bytes_total"),
        int(faults.in_operator(release, "cat /sys/class/net/eth0/statistics/tx_bytes")),
        counted(release, "gateway", "reeval_gateway_blob_bytes_total"),
    )


def share_a_snapshot(release, attempts, size, **spec):
    """The traffic of one run. The snapshot is random bytes, so it is new, and as large packed as unpacked."""
    before = traffic(release)
    one = scene(
        {"run": f"test $(stat -c %s data) = {size} && cksum data | cmp - sum"},
        setup=[f"head -c {size} /dev/urandom >data && cksum data >sum"],
        snapshot="always",
        eval_={"runs": attempts},
    )
    scenes = Scenes(release, {"wide": one}, **spec)
    scenes.run.wait(1800)
    scenes.passed("wide")
    assert [attempt["tries"] for attempt in scenes.attempts("wide")] == [1] * attempts
    return traffic(release) - before


def resize_cache(release, size):
    release.kubectl("set", "env", "deployment/reeval-gateway", f"REEVAL_CACHE_SIZE={size}")
    release.kubectl("rollout", "status", "deployment/reeval-gateway")
    until(lambda: len(release.get("pods", "-l", "app.kubernetes.io/component=gateway")["items"]) == 1)


def main(release, attempts=48, size=400_000_000):
    """The second time, the gateway has no room, so the operator sends every attempt its own copy."""
    drawn = []
    try:
        for cache in ("4Gi", "1Mi"):
            resize_cache(release, cache)
            began = time.perf_counter()
            sent = share_a_snapshot(release, attempts, size, concurrency=8)
            print(
                f"{attempts} attempts on a snapshot of {size / 1e6:.0f} MB, gateway cache {cache}: the operator sent "
                f"{sent.by_metric / 1e6:.1f} MB of blobs, and its interface {sent.by_interface / 1e6:.1f} MB; gateways "
                f"sent {sent.by_gateways / 1e6:.1f} MB; {time.perf_counter() - began:.0f} s"
            )
            assert sent.by_metric <= sent.by_interface <= 1.1 * sent.by_metric
            drawn.append(sent.by_interface)
    finally:
        resize_cache(release, "4Gi")
    print(f"with the cache the operator sent 1/{drawn[1] / drawn[0]:.1f} as much")
    assert drawn[0] <= drawn[1] / 10
