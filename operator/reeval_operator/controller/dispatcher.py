"""All the runs of the release: which exist, and who gets the next free slot."""

import asyncio
import heapq
import time
from datetime import datetime
from itertools import count

from reeval_operator.contracts import pod_layout
from reeval_operator.contracts.record import Overview
from reeval_operator.controller import metrics
from reeval_operator.controller.kube import pods
from reeval_operator.controller.kube.client import Object
from reeval_operator.controller.prepare.fetching import Fetcher
from reeval_operator.controller.runs.run import Run
from reeval_operator.controller.services import Services


class Fleet:
    def __init__(self, services: Services, fetcher: Fetcher) -> None:
        self.runs: dict[str, Run] = {}  # unfinished, by uid
        self.arrived = asyncio.Event()  # set, and replaced, with each new run
        self.synced_at: float | None = None
        self._services, self._fetcher = services, fetcher
        self._finished: dict[str, asyncio.Task[None] | None] = {}  # with what will delete them
        self._served: dict[str, int] = {}
        self._turns = count(1)
        self._woken = asyncio.Event()
        services.volume.live_blobs = self._live_blobs

    def by_record(self, namespace: str, record_id: str) -> Run | None:
        records = ((run, run.publisher.record) for run in self.runs.values())
        return next((run for run, one in records if (one["namespace"], one["id"]) == (namespace, record_id)), None)

    def see_run(self, resource: Object, *, deleted: bool = False) -> None:
        uid = resource["metadata"]["uid"]
        deleted = deleted or "deletionTimestamp" in resource["metadata"]
        if run := self.runs.get(uid):
            run.deleted |= deleted
            run.update(resource)
            run.wake()
        elif deleted:
            self._finished.setdefault(uid)
        elif uid not in self._finished:
            if finished_at := resource.get("status", {}).get("finishedAt"):
                self._retire(resource, finished_at)
            else:
                self._admit(resource)

    def see_pod(self, pod: Object, *, deleted: bool = False) -> None:
        labels = pod["metadata"].get("labels", {})
        if (run := self.runs.get(labels.get(pod_layout.RUN_LABEL))) and run.flights:
            run.flights.observe(labels.get(pods.TRY_LABEL), pod)
            if deleted:
                run.flights.observe(labels.get(pods.TRY_LABEL), None)

    async def keep_dispatching(self) -> None:
        while True:
            await self._woken.wait()
            self._woken.clear()
            self._dispatch()

    async def resync(self) -> None:
        """A watch can stall, and misses what is deleted while it reconnects. Lists do neither."""
        known, existing = set(self._finished), set()
        for namespace in self._services.settings.namespaces:
            existing |= await self._resync(namespace)
        for uid in known - existing:
            if deleter := self._finished.pop(uid):
                deleter.cancel()
        if self.synced_at is None:
            await self._close_orphans()
        self.synced_at = time.monotonic()
        self._woken.set()

    async def _resync(self, namespace: str) -> set[str]:
        kube = self._services.kube(namespace)
        found = await kube.list("pods", labelSelector=pods.SELECTOR)  # first, so that each one's run is in the next
        resources = {resource["metadata"]["uid"]: resource for resource in await kube.list("evalruns")}
        for resource in resources.values():
            self.see_run(resource)
        listed: dict[str, set[str]] = {}
        for pod in found:
            uid, key = (pod["metadata"]["labels"].get(label) for label in (pod_layout.RUN_LABEL, pods.TRY_LABEL))
            listed.setdefault(uid, set()).add(key)
            run = self.runs.get(uid)
            if run and (not run.flights or key in run.flights.by_key):
                self.see_pod(pod)
            elif "deletionTimestamp" not in pod["metadata"]:
                await kube.delete("pods", pod["metadata"]["name"])
        for policy in await kube.list("networkpolicies", labelSelector=pod_layout.RUN_LABEL):
            if policy["metadata"]["labels"][pod_layout.RUN_LABEL] in self._finished:
                await kube.delete("networkpolicies", policy["metadata"]["name"])
        for uid, run in list(self.runs.items()):
            metadata = run.resource["metadata"]
            if metadata["namespace"] != namespace or run.deleted:
                continue
            if uid not in resources:
                now = await kube.get("evalruns", metadata["name"])
                self.see_run(run.resource, deleted=not now or now["metadata"]["uid"] != uid)
            if run.flights:
                await run.flights.look_again(listed.get(uid, set()))
        return set(resources)

    async def _close_orphans(self) -> None:
        """Finishes the records of runs that were deleted while the operator was down."""
        for namespace in self._services.settings.namespaces:
            for folder in self._services.volume.records.folders(namespace):
                record = folder.overview()
                if record and "outcome" not in record and not self.by_record(namespace, record["id"]):
                    self._admit(_orphan(record), deleted=True)
                await asyncio.sleep(0)

    def _admit(self, resource: Object, *, deleted: bool = False) -> None:
        uid = resource["metadata"]["uid"]
        run = self.runs[uid] = Run(self._services, self._fetcher, resource, self._woken.set)
        run.deleted = deleted
        self._services.spawn(self._live(uid, run))
        arrived, self.arrived = self.arrived, asyncio.Event()
        arrived.set()

    async def _live(self, uid: str, run: Run) -> None:
        """If this fails, the next resync builds the run again from the volume."""
        try:
            self._retire(run.resource, (await run.live())["finishedAt"])
        finally:
            del self.runs[uid]
            self._served.pop(uid, None)
            self._woken.set()

    def _retire(self, resource: Object, finished_at: str) -> None:
        metadata, ttl = resource["metadata"], resource.get("spec", {}).get("ttlSecondsAfterFinished")

        async def delete_when_due() -> None:
            await asyncio.sleep(datetime.fromisoformat(finished_at).timestamp() + ttl - time.time())
            kube = self._services.kube(metadata["namespace"])
            await kube.delete("evalruns", metadata["name"], preconditions={"uid": metadata["uid"]})

        self._finished[metadata["uid"]] = None if ttl is None else self._services.spawn(delete_when_due())

    def _dispatch(self) -> None:
        """A free slot goes to the run that has the fewest, and among those to the one served longest ago."""
        services, runs = self._services, self.runs
        busy = sum(run.width for run in runs.values())
        hungry = [(run.width, self._served.get(uid, 0), uid) for uid, run in runs.items() if run.has_room()]
        heapq.heapify(hungry)
        open_ = services.gateway_up.is_set() and not services.volume.stalled and self.synced_at
        while open_ and hungry and busy < services.settings.max_attempts:
            run = runs[uid := heapq.heappop(hungry)[2]]
            if run.flights and run.flights.start_next():
                busy += 1
                self._served[uid] = next(self._turns)
                if run.has_room():
                    heapq.heappush(hungry, (run.width, self._served[uid], uid))
        flying = [run.flights for run in runs.values() if run.flights]
        any_runs = any(flight.claimed_by for flights in flying for flight in flights.by_key.values())
        held_back = {uid for *_, uid in hungry}
        for uid, run in runs.items():
            run.others_run, run.held_back = any_runs, uid in held_back
        metrics.RUNS.set(len(runs))
        metrics.RUNNING.set(busy)
        metrics.QUEUED.set(sum(flights.schedule.queued for flights in flying))

    def _live_blobs(self) -> set[str]:
        blobs: set[str] = set()
        for flights in filter(None, (run.flights for run in self.runs.values())):
            blobs |= {pin["blob"] for pin in flights.work.frozen.pins.values() if "blob" in pin}
            blobs |= set(flights.schedule.ledger.published.values())
        return blobs


def _orphan(record: Overview) -> Object:
    """As much of its EvalRun as a record tells. The start of the uid is enough to give the record's id."""
    metadata = {"name": record["name"], "namespace": record["namespace"], "creationTimestamp": record["createdAt"]}
    return {"metadata": metadata | {"uid": record["id"][-8:], "generation": 0}, "spec": {"verify": record["verify"]}}
