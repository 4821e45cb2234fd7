"""One EvalRun, from its creation to its finished record."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from reeval_operator.contracts.attempt import Summary
from reeval_operator.contracts.record import Record, RunOutcome
from reeval_operator.controller import volume
from reeval_operator.controller.kube.client import Object
from reeval_operator.controller.prepare import freezing
from reeval_operator.controller.prepare.fetching import Fetcher
from reeval_operator.controller.runs import limits
from reeval_operator.controller.runs.schedule import DECIDED
from reeval_operator.controller.runs.throttle import Throttle
from reeval_operator.controller.runs.tries import Flights
from reeval_operator.controller.services import Services
from reeval_operator.controller.status import record_builder
from reeval_operator.controller.status.publisher import Publisher
from reeval_operator.errors import Invalid
from reeval_operator.plan.cells import Attempt
from reeval_operator.plan.work import Work
from reeval_operator.verdict import usage

log = logging.getLogger(__name__)


class Run:
    def __init__(self, services: Services, fetcher: Fetcher, resource: Object, dispatch: Callable[[], None]) -> None:
        self.resource = resource
        self.deleted = False
        self.flights: Flights | None = None  # set once it is ready for its pods' calls
        self.throttle = Throttle()
        self.publisher = Publisher(services, resource, self._look)
        self.others_run = False
        self.held_back = False  # by the release's limit
        self._services, self._fetcher, self._dispatch = services, fetcher, dispatch
        self._folder = services.volume.records.folder(resource["metadata"]["namespace"], self.publisher.record["id"])
        self._woken = asyncio.Event()
        self._preparing: tuple[str, str] | None = None
        self._reporter: record_builder.Reporter | None = None
        self._stop: tuple[RunOutcome, str] | None = None

    @property
    def width(self) -> int:
        return len(self.flights.by_key) if self.flights else 0

    def wake(self) -> None:
        self._woken.set()

    def update(self, resource: Object) -> None:
        if resource["metadata"]["generation"] > self.resource["metadata"]["generation"]:
            self.resource = self.publisher.resource = resource
            self.wake()

    def has_room(self) -> bool:
        if not self.flights or self._stopped() or self._asks("suspend") or self.flights.launcher.waits_for_quota:
            return False
        return self.width < self.throttle.limit(self._concurrency(), time.monotonic())

    async def live(self) -> Record:
        record = await asyncio.to_thread(self._folder.record)
        write = self._services.volume.write
        reports = self._services.spawn(self.publisher.keep_reporting())
        try:
            if not record:  # so that the run has a record even if it is deleted while the operator is down
                await write(self._folder.create)
                await write(self._folder.save, self.publisher.record)
            if not record or "outcome" not in record:
                record = await self._to_the_end() | {"finishedAt": record_builder.timestamp()}
                await write(self._folder.save, record)
        finally:
            reports.cancel()
        await self.publisher.finish(record, exists=not self.deleted)
        return record

    async def _to_the_end(self) -> Record:
        blank = self.publisher.record
        try:
            work = await self._prepare()
        except Invalid as invalid:
            return blank | {"outcome": "invalid", "message": str(invalid)}
        except Exception as error:
            log.exception("the run %s could not be prepared", blank["id"])
            return blank | {"outcome": "infra-error", "message": f"the operator could not prepare the run: {error!r}"}
        if work:
            flights = Flights(self._services, self.resource["metadata"], work, self._folder, self.wake)
            await flights.load()
            self.flights, self._reporter = flights, record_builder.Reporter(flights.schedule.ledger)
            await self._fly(flights)
        outcome, message = self._stop or (None, "")
        if not self._reporter:
            return blank | {"outcome": "cancelled", "message": message}
        return await asyncio.to_thread(self._reporter.final, blank, outcome) | {"message": message}

    async def _prepare(self) -> Work | None:
        """None if it is cancelled first."""
        if frozen := await asyncio.to_thread(self._folder.frozen):
            return await asyncio.to_thread(freezing.work_of, frozen, self._services)
        while self._asks("suspend") and not self._stopped():
            await self._pause()
        if self._stopped():
            return None
        freezer = freezing.Freezer(self._services, self._fetcher, self.resource["metadata"]["namespace"], self._say)
        task = asyncio.create_task(freezer.freeze(self.resource.get("spec", {}), self._folder))
        task.add_done_callback(lambda _: self.wake())
        while not task.done() and not self._stopped():
            await self._pause()
        self._preparing = None
        return None if task.cancel() else task.result()

    async def _fly(self, flights: Flights) -> None:
        schedule = flights.schedule
        while len(schedule.ledger.ended) < len(flights.work.attempts) or flights.by_key:
            stop = self._stopped()
            skipped: Summary = {"outcome": "skipped", "message": stop[1]} if stop else DECIDED
            if stop:
                schedule.skip_the_rest(skipped)
            for flight in flights.by_key.values() if stop or schedule.decided else ():
                if stop or (isinstance(item := flight.job.item, Attempt) and item.eval in schedule.decided):
                    flights.abort(flight, skipped)
            flights.end_the_overdue(others_run=self.others_run)
            self._dispatch()
            if flights.by_key or schedule.queued:
                await self._pause()
        if not schedule.ledger.outcomes["skipped"]:
            self._stop = None
        self._services.spawn(flights.launcher.remove_policies())

    async def _pause(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(0.5):
                await self._woken.wait()
        self._woken.clear()

    def _say(self, reason: str, message: str) -> None:
        self._preparing = (reason, message)

    def _asks(self, field: str) -> bool:
        return bool(self.resource.get("spec", {}).get(field))

    def _concurrency(self) -> int:
        assert self.flights
        return int(self.resource["spec"].get("concurrency", self.flights.work.frozen.spec.concurrency))

    def _stopped(self) -> tuple[RunOutcome, str] | None:
        """Once it has, for good."""
        if not self._stop and (self.deleted or self._asks("cancel")):
            self._stop = ("cancelled", f"the run was {'deleted' if self.deleted else 'cancelled'}")
        if not self._stop and self.flights and (frozen := self.flights.work.frozen).spec.budget:
            used = usage.add(
                [self.flights.schedule.ledger.charged, *(one.used for one in self.flights.by_key.values())]
            )
            if overrun := limits.overrun(frozen.spec.budget, used, time.time() - frozen.began):
                self._stop = ("incomplete", overrun)
        return self._stop

    def _waiting(self) -> tuple[str, str] | None:
        if self._asks("suspend"):
            return "Suspended", "the run is suspended; set spec.suspend to false"
        if self._services.volume.stalled:
            return "VolumeFull", volume.FULL
        if not self._services.gateway_up.is_set():
            return "GatewayDown", "nothing starts while the gateway is down"
        if not self.flights:
            return self._preparing
        if trouble := next(filter(None, (flight.trouble for flight in self.flights.by_key.values())), None):
            return trouble.reason, trouble.message
        if (limit := self.throttle.limit(self._concurrency(), time.monotonic())) < self._concurrency():
            return "Throttled", f"the provider answers 429, so the run is held to {limit} at once"
        if self.held_back and self.flights.schedule.queued:
            return "ReleaseFull", f"all runs share the chart's maxAttempts ({self._services.settings.max_attempts})"
        return None

    async def _look(self, record: Record) -> tuple[Record, str | None]:
        """The record as it stands, and why the run waits."""
        if self.flights and self._reporter:
            verdicts = await asyncio.to_thread(self._reporter.verdicts, self._stop[0] if self._stop else None)
            flights, now = self.flights.by_key.values(), time.monotonic()
            running = [shown for flight in flights if (shown := flight.as_running(now))]
            record = self._reporter.so_far(record, running, (flight.used for flight in flights)) | {"evals": verdicts}
        reason, message = self._waiting() or (None, "")
        return record | {"message": message}, reason
