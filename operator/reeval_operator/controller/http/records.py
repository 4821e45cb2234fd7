"""What the CLI calls: records, evidence and uploads. It listens on loopback, so a port-forward is the only way in."""

import asyncio
import json
import shutil
from collections.abc import Iterator
from contextlib import suppress

from aiohttp import web

from reeval_operator import __version__
from reeval_operator.contracts.record import AttemptRecord, Record, overview_of
from reeval_operator.controller.dispatcher import Fleet
from reeval_operator.controller.http import uploads
from reeval_operator.controller.runs.run import Run
from reeval_operator.controller.services import Services
from reeval_operator.store.records import RunFolder

HEARTBEAT = 5.0
ARRIVAL = 10.0  # how long a follower waits for a run that was just created
_NAMESPACE = "/namespaces/{namespace:[a-z0-9-]+}"
_RUN = _NAMESPACE + "/runs/{id:[0-9][0-9a-f-]*}"
_BLOB = "/blobs/{blob:sha256:[0-9a-f]{64}}"


class RecordsApi:
    def __init__(self, services: Services, fleet: Fleet) -> None:
        self._services, self._fleet, self._volume = services, fleet, services.volume

    def application(self) -> web.Application:
        application = web.Application()
        application.add_routes(
            [
                web.get("/health", self._health),
                web.get(f"{_NAMESPACE}/runs", self._overviews),
                web.get(f"{_NAMESPACE}/records", self._records),
                web.get(_RUN, self._one_record),
                web.get(f"{_RUN}/follow", self._follow),
                web.get(f"{_RUN}/evidence", self._all_evidence),
                web.get(f"{_RUN}/evidence/{{attempt}}", self._evidence),
                web.head(_BLOB, self._has_blob),
                web.put(_BLOB, self._put_blob),
            ]
        )
        return application

    def _live(self, request: web.Request) -> Run | None:
        return self._fleet.by_record(request.match_info["namespace"], request.match_info["id"])

    def _folder(self, request: web.Request) -> RunFolder:
        return self._volume.records.folder(request.match_info["namespace"], request.match_info["id"])

    def _live_records(self, namespace: str) -> dict[str, Record]:
        records = (run.publisher.record for run in self._fleet.runs.values())
        return {record["id"]: record for record in records if record["namespace"] == namespace}

    async def _record(self, request: web.Request) -> Record:
        if run := self._live(request):
            return run.publisher.record
        if record := await asyncio.to_thread(self._folder(request).record):
            return record
        raise web.HTTPNotFound(text=f"there is no record {request.match_info['id']}")

    async def _health(self, _: web.Request) -> web.Response:
        disk, up = shutil.disk_usage(self._volume.root), self._services.gateway_up.is_set()
        return web.json_response(
            {"version": __version__, "freeBytes": disk.free, "totalBytes": disk.total, "gatewayUp": up}
        )

    async def _overviews(self, request: web.Request) -> web.Response:
        namespace = request.match_info["namespace"]
        live = {record_id: overview_of(record) for record_id, record in self._live_records(namespace).items()}

        def read() -> str:
            stored = (folder.overview() for folder in self._volume.records.folders(namespace))
            found = {overview["id"]: overview for overview in stored if overview} | live
            return json.dumps([found[record_id] for record_id in sorted(found, reverse=True)])

        return web.json_response(text=await asyncio.to_thread(read))

    async def _records(self, request: web.Request) -> web.StreamResponse:
        namespace = request.match_info["namespace"]
        live = self._live_records(namespace)

        def lines() -> Iterator[bytes | None]:
            yield from (json.dumps(record).encode() for record in live.values())
            yield from (
                one.record_json() for one in self._volume.records.folders(namespace) if one.path.name not in live
            )

        return await _stream(request, lines())

    async def _one_record(self, request: web.Request) -> web.Response:
        return web.json_response(await self._record(request))

    async def _follow(self, request: web.Request) -> web.StreamResponse:
        with suppress(TimeoutError):
            async with asyncio.timeout(ARRIVAL):
                while not self._live(request) and "outcome" not in (self._folder(request).overview() or {}):
                    await self._fleet.arrived.wait()
        run = self._live(request)
        record, sent = await self._record(request), 0
        response = web.StreamResponse()
        await response.prepare(request)
        with suppress(ConnectionError):
            while run and run is self._live(request) and "outcome" not in record:
                changed, record = run.publisher.changed, run.publisher.record
                if "outcome" not in record:
                    await response.write(json.dumps(record | {"attempts": record["attempts"][sent:]}).encode() + b"\n")
                    sent = len(record["attempts"])
                    while not await _set_within(changed, HEARTBEAT) and run is self._live(request):
                        await response.write(b"\n")
                    record = run.publisher.record
            if "outcome" in record:
                await response.write(json.dumps(record).encode() + b"\n")
        return response

    async def _evidence(self, request: web.Request) -> web.Response:
        wanted, run = request.match_info["attempt"], self._live(request)
        if run and run.flights:
            for flight in run.flights.by_key.values():
                if flight.job.item.id == wanted:
                    return web.json_response(flight.evidence())
            attempt = run.flights.schedule.ledger.ended.get(wanted)
        else:
            attempt = next((one for one in (await self._record(request))["attempts"] if one["id"] == wanted), None)
        if attempt and (evidence := await asyncio.to_thread(_evidence_of, self._folder(request), attempt)):
            return web.json_response(body=evidence)
        raise web.HTTPNotFound(text="that attempt has no evidence")

    async def _all_evidence(self, request: web.Request) -> web.StreamResponse:
        folder, attempts = self._folder(request), (await self._record(request))["attempts"]
        found = ((attempt["id"].encode(), _evidence_of(folder, attempt)) for attempt in attempts)
        return await _stream(request, (evidence and b'["%s",%s]' % (name, evidence) for name, evidence in found))

    async def _has_blob(self, request: web.Request) -> web.Response:
        return web.Response(status=200 if self._volume.cache.use(request.match_info["blob"]) else 404)

    async def _put_blob(self, request: web.Request) -> web.Response:
        if await uploads.receive(request, self._volume, "sha256") != request.match_info["blob"]:
            raise web.HTTPBadRequest(text="the upload does not match its digest")
        return web.Response()


def _evidence_of(folder: RunFolder, attempt: AttemptRecord) -> bytes | None:
    """With the log of the setup pod that worked for it."""
    own = folder.evidence(attempt["id"], attempt["tries"])
    build, _, number = attempt.get("setupBy", "").partition(".")
    shared = folder.evidence(build, int(number)) if build else None
    if not own or not shared:
        return own or shared
    mine, setup = json.loads(own), json.loads(shared)
    return json.dumps(mine | {"setupLog": setup["setupLog"], "hosts": setup["hosts"] + mine["hosts"]}).encode()


async def _set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()


async def _stream(request: web.Request, lines: Iterator[bytes | None]) -> web.StreamResponse:
    def batch() -> bytearray:
        joined = bytearray()
        for line in filter(None, lines):
            joined += line + b"\n"
            if len(joined) > 1 << 20:
                break
        return joined

    response = web.StreamResponse()
    await response.prepare(request)
    with suppress(ConnectionError):
        while data := await asyncio.to_thread(batch):
            await response.write(data)
    return response
