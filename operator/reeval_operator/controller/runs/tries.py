"""The tries of one run that are under way: each is started once, and ended once, on disk first."""

import asyncio
import time
from collections.abc import Callable

from reeval_operator.api.base import seconds
from reeval_operator.contracts.attempt import Evidence, Summary
from reeval_operator.contracts.record import Try
from reeval_operator.controller import metrics
from reeval_operator.controller.kube import pod_diagnosis, pods
from reeval_operator.controller.kube.client import Object
from reeval_operator.controller.kube.launcher import Launcher
from reeval_operator.controller.runs import limits
from reeval_operator.controller.runs.schedule import Schedule
from reeval_operator.controller.runs.try_state import Flight
from reeval_operator.controller.services import Services
from reeval_operator.plan import specs
from reeval_operator.plan.cells import Attempt
from reeval_operator.plan.work import Build, Work
from reeval_operator.store.records import RunFolder
from reeval_operator.verdict import usage

LONGEST_START = 600.0  # or the chart's schedulingPatience, if that is longer


class Flights:
    def __init__(
        self, services: Services, run: Object, work: Work, folder: RunFolder, wake: Callable[[], None]
    ) -> None:
        self.work = work
        self.launcher = Launcher(services, run)
        self.by_key: dict[str, Flight] = {}
        self._services, self._folder, self._wake = services, folder, wake
        self._patience = seconds(services.settings.scheduling_patience)

    async def load(self) -> None:
        """Picks up where an earlier operator stopped: from the tries and claims on disk, and the pods that exist."""
        tries, claims = await asyncio.to_thread(lambda: (self._folder.tries(), self._folder.claims()))
        found = {pod["metadata"]["labels"][pods.TRY_LABEL]: pod for pod in await self.launcher.pods()}
        claimed = {f"{item}.{number}": uid for (item, number), uid in claims.items()}
        ended = {f"{one['id']}.{one['number']}" for one in tries}
        open_ = {key: key.split(".") for key in (found.keys() | claimed.keys()) - ended}
        self.schedule = await asyncio.to_thread(Schedule, self.work, tries, [item for item, _ in open_.values()])
        for key in found.keys() & ended:
            self._services.spawn(self.launcher.remove(key))
        for key, (item, number) in open_.items():
            flight = self._add(self.schedule.ledger.items[item], int(number))
            flight.created, flight.claimed_by = True, claimed.get(key)
            self.observe(key, found.get(key))
            if key in found and pods.operator_of(found[key]) != self._services.place.operator:
                self.abort(flight, pod_diagnosis.ESTRANGED.summary())

    def start_next(self) -> bool:
        if item := self.schedule.take():
            self._services.spawn(self._launch(self._add(item, self.schedule.ledger.tries[item.id] + 1)))
        return bool(item)

    def observe(self, key: str, pod: Object | None) -> None:
        """None is a pod that no longer exists."""
        if not (flight := self.by_key.get(key)):
            return
        flight.pod = pod or flight.pod
        trouble = pod_diagnosis.read(pod, began=flight.began, patience=self._patience) if pod else pod_diagnosis.LOST
        flight.note(trouble, time.monotonic())
        if trouble and not trouble.patience:
            self.abort(flight, trouble.summary())

    async def look_again(self, listed: set[str]) -> None:
        """For pods that a list did not hold: they may only be newer than it."""
        for key in [key for key, flight in self.by_key.items() if flight.created and key not in listed]:
            self.observe(key, await self.launcher.pod(key))

    def end_the_overdue(self, *, others_run: bool) -> None:
        now, longest = time.monotonic(), max(self._patience, LONGEST_START)
        for flight in self.by_key.values():
            if trouble := flight.trouble:
                flight.since = flight.since if flight.claimed_by else now
                if trouble.crowded and others_run:
                    flight.troubled_since = now
                elif now - flight.troubled_since >= trouble.patience:
                    self.abort(flight, trouble.summary())
            elif flight.created and not flight.claimed_by and now - flight.since > longest:
                self.abort(flight, pod_diagnosis.never_started(flight.pod, longest).summary())

    def abort(self, flight: Flight, summary: Summary) -> None:
        """Ends a try that has posted no result."""
        if not flight.ending:
            flight.ending = True
            self._services.spawn(self._settle(flight, summary, flight.evidence() if flight.claimed_by else None, False))

    async def land(self, flight: Flight, summary: Summary, evidence: Evidence) -> None:
        """Takes a posted result. It returns once that is on disk."""
        flight.ending = True
        first_seen = self.schedule.ledger.image_ids.get(flight.job.prepared.image)
        summary = pod_diagnosis.amend(summary, flight.pod, first_seen)
        idle = not flight.job.prepared.environment.spec.services
        await asyncio.shield(self._services.spawn(self._settle(flight, summary, evidence, idle)))

    async def claim(self, flight: Flight, pod_uid: str) -> bool:
        """Whether this pod may run the try. Only the first to ask may, so no agent starts twice."""
        if not flight.claimed_by:
            flight.claimed_by, flight.phase, flight.since = pod_uid, "starting", time.monotonic()
            write = self._services.volume.write(self._folder.claim, flight.job.item.id, flight.number, pod_uid)
            flight.claiming = self._services.spawn(write)
        if flight.claiming:
            await asyncio.shield(flight.claiming)
        return flight.claimed_by == pod_uid and not flight.ending

    def _add(self, item: Attempt | Build, number: int) -> Flight:
        flight = Flight(specs.job_for(item, self.work, self.schedule.ledger.published), number, time.monotonic())
        self.by_key[flight.key] = flight
        return flight

    async def _launch(self, flight: Flight) -> None:
        if trouble := await self.launcher.launch(flight):
            self.abort(flight, trouble.summary())
            return
        flight.created = True
        if not flight.pod:
            flight.note(None, time.monotonic())
        if flight.key not in self.by_key:  # it was ended while its pod was being made
            await self.launcher.remove(flight.key)
        self._wake()

    async def _settle(self, flight: Flight, summary: Summary, evidence: Evidence | None, idle: bool) -> None:
        ended: Try = {"id": flight.job.item.id, "number": flight.number, "summary": summary}
        if evidence and (calls := evidence["calls"]):
            agents, judges = ([call for call in calls if call["by"] == by] for by in ("agent", "judge"))
            ended["agent"] = await asyncio.to_thread(limits.usage_of, agents)
            ended["total"] = usage.add([ended["agent"], await asyncio.to_thread(limits.usage_of, judges)])
        if image_id := pod_diagnosis.image_id(flight.pod):
            ended["imageID"] = image_id
        await self._services.volume.write(self._folder.settle, ended, evidence)
        del self.by_key[flight.key]
        self.schedule.settle(ended)
        metrics.count(ended)
        self._services.spawn(self.launcher.remove(flight.key, at_once=idle))
        self._wake()
