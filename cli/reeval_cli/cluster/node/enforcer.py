"""Keeps the node's nftables rules in step with the cluster's NetworkPolicies. It needs NODE_NAME and API_HOST.

As with kube-router and kindnet, a pod is covered only once the API shows its address, so a new pod is briefly open.
"""

from __future__ import annotations

import json
import os
import ssl
import subprocess
import time
from collections.abc import Callable
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from threading import Event, Thread
from typing import Generic, TypeVar

from .rules import NO_RULES, Cluster, Json, Pod, Policy, ruleset

SWITCHED_OFF = Path("/run/reeval/state/no-network-policy")
# The server filters, so pods that are waiting or finished cost nothing here, however many there are.
LIVE_PODS = "spec.hostNetwork=false,status.podIP!=,status.phase!=Succeeded,status.phase!=Failed"

T = TypeVar("T")
changed = Event()


class Mirror(Generic[T]):
    """Follows one kind of object. It keeps only what the rules need, so most updates change nothing."""

    def __init__(self, path: str, essence: Callable[[Json], T]) -> None:
        self.path, self.essence = path, essence
        self.items: dict[str, T] = {}
        self.listed = Event()
        Thread(target=self.follow, daemon=True).start()

    def values(self) -> list[T]:
        self.listed.wait()  # rules made from half the picture would open pods after a restart
        return list(self.items.values())

    def follow(self) -> None:
        tls = ssl.create_default_context(cafile="pki/ca.crt")
        tls.load_cert_chain("pki/admin.crt", "pki/admin.key")
        while True:
            try:
                self.list_and_watch(HTTPSConnection(os.environ["API_HOST"], 6443, context=tls))
            except (OSError, KeyError, ValueError, HTTPException) as error:  # an error from the API lacks our keys
                print(f"{self.path}: {error!r}", flush=True)
                time.sleep(0.5)

    def list_and_watch(self, api: HTTPSConnection) -> None:
        api.request("GET", self.path)
        listing = json.load(api.getresponse())
        self.items = {item["metadata"]["uid"]: self.essence(item) for item in listing["items"]}
        self.listed.set()
        changed.set()
        api.request("GET", f"{self.path}&watch=1&resourceVersion={listing['metadata']['resourceVersion']}")
        for event in map(json.loads, api.getresponse()):
            uid = event["object"]["metadata"]["uid"]
            before = self.items.get(uid)
            if event["type"] == "DELETED":
                self.items.pop(uid, None)
            else:
                self.items[uid] = self.essence(event["object"])
            if self.items.get(uid) != before:
                changed.set()


def pod(item: Json) -> Pod:
    ports = [port for container in item["spec"]["containers"] for port in container.get("ports", [])]
    is_local = item["spec"]["nodeName"] == os.environ["NODE_NAME"]
    return Pod(item["metadata"]["namespace"], labels(item), item["status"]["podIP"], ports, is_local)


def policy(item: Json) -> Policy:
    return Policy(item["metadata"]["namespace"], item["spec"])


def labels(item: Json) -> dict[str, str]:
    return dict(item["metadata"].get("labels", {}))


def main() -> None:
    pods = Mirror(f"/api/v1/pods?fieldSelector={LIVE_PODS}", pod)
    policies = Mirror("/apis/networking.k8s.io/v1/networkpolicies?", policy)
    namespaces = Mirror("/api/v1/namespaces?", labels)
    rules = applied = ""
    while True:
        if changed.wait(0.25):
            changed.clear()
            rules = ruleset(Cluster(pods.values(), policies.values(), namespaces.values()))
        wanted = NO_RULES if SWITCHED_OFF.exists() else rules
        if wanted != applied:
            subprocess.run(["nft", "-f", "-"], input=wanted, text=True, check=True)
            applied = wanted
            time.sleep(0.02)  # lets a burst of changes share the next update


if __name__ == "__main__":
    main()
