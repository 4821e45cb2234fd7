"""Tells the world how a run stands: its followers, its status and its Events."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from reeval_operator.api.base import API_VERSION
from reeval_operator.contracts.record import Record
from reeval_operator.controller.kube.client import Object, Refused
from reeval_operator.controller.services import Services
from reeval_operator.controller.status import conditions, record_builder

Look = Callable[[Record], Awaitable[tuple[Record, str | None]]]
log = logging.getLogger(__name__)


class Publisher:
    def __init__(self, services: Services, resource: Object, look: Look) -> None:
        self.resource = resource
        self.record = record_builder.blank(resource)
        self.changed = asyncio.Event()  # set, and replaced, with each new record
        self._services, self._look = services, look
        self._kube = services.kube(resource["metadata"]["namespace"])
        self._written: Object = resource.get("status", {})
        self._writing: asyncio.Task[None] | None = None

    async def keep_reporting(self) -> None:
        """At most once a second. Followers never wait for the API server."""
        await asyncio.sleep(0.25)
        while True:
            record, waiting = await self._look(self.record)
            if record != self.record:
                self._show(record)
            if not self._writing or self._writing.done():
                self._writing = self._services.spawn(self._write(record, waiting))
            await asyncio.sleep(1)

    async def finish(self, record: Record, *, exists: bool) -> None:
        """The status comes first, so that it is there when `reeval run` exits."""
        log.info("run finished", extra={"record": record["id"], "outcome": record["outcome"], **record["counts"]})
        if self._writing:
            await asyncio.wait([self._writing])
        if exists:
            await self._write(record, None)
        self._show(record)

    def _show(self, record: Record) -> None:
        self.record, changed, self.changed = record, self.changed, asyncio.Event()
        changed.set()

    async def _write(self, record: Record, waiting: str | None) -> None:
        metadata, earlier = self.resource["metadata"], self._written
        new: Object = dict(conditions.of_run({"metadata": metadata, "status": earlier}, record, waiting))
        if new == earlier:
            return
        await self._kube.set_status("evalruns", metadata, new)
        self._written = new
        if record["counts"]["total"] and not earlier.get("counts", {}).get("total"):
            self._services.spawn(self._post("Prepared", f"the plan has {record['counts']['total']} attempts"))
        if "outcome" in record:
            self._services.spawn(self._post("Finished", f"{record['outcome']}: {conditions.summary(record)}"))

    async def _post(self, reason: str, message: str) -> None:
        run, now = self.resource["metadata"], record_builder.timestamp()
        about = {key: run[key] for key in ("name", "namespace", "uid")}
        event = {
            "metadata": {"name": f"{run['uid']}.{reason.lower()}"},
            "involvedObject": {"apiVersion": API_VERSION, "kind": "EvalRun", **about},
            "type": "Normal" if reason == "Prepared" or message.startswith("pass") else "Warning",
            "reason": reason,
            "message": message[:1000],
            "source": {"component": "reeval-operator"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        with suppress(Refused):  # such as by a namespace that is being deleted
            await self._kube.create("events", event)
