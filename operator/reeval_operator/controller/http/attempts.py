"""What a supervisor calls. Its token opens its own spec, blobs and result, and only while its try lasts."""

import asyncio
import json
import time
from typing import TypeVar

from aiohttp import web
from pydantic import TypeAdapter, ValidationError

from reeval_operator.api.sources import SecretRef
from reeval_operator.contracts import pod_layout
from reeval_operator.contracts.attempt import Progress, Result, Spec
from reeval_operator.contracts.tokens import AttemptClaims
from reeval_operator.controller.dispatcher import Fleet
from reeval_operator.controller.http import uploads
from reeval_operator.controller.kube.pod_diagnosis import Trouble
from reeval_operator.controller.runs.run import Run
from reeval_operator.controller.runs.tries import Flights
from reeval_operator.controller.runs.try_state import Flight
from reeval_operator.controller.services import Services
from reeval_operator.errors import InfraError
from reeval_operator.plan import specs
from reeval_operator.plan.cells import Attempt
from reeval_operator.plan.work import Build, keys_of

LARGEST_RESULT = 128 << 20
T = TypeVar("T")
_RESULT, _PROGRESS = TypeAdapter(Result), TypeAdapter(Progress)


class AttemptApi:
    def __init__(self, services: Services, fleet: Fleet) -> None:
        self._services, self._fleet = services, fleet
        self._few_large = asyncio.Semaphore(2)

    def application(self) -> web.Application:
        application = web.Application(client_max_size=LARGEST_RESULT)
        application.add_routes([web.get("/spec", self._spec), web.get("/blobs/{blob}", self._download)])
        application.add_routes([web.put("/blob", self._publish), web.post("/progress", self._progress)])
        application.add_routes([web.post("/result", self._result)])
        return application

    def _find(self, request: web.Request, *, claimed: bool = True) -> tuple[Run, Flights, Flight]:
        claims: AttemptClaims | None = self._services.sealer.open(
            "attempt", request.headers.get(pod_layout.TOKEN_HEADER, "")
        )
        if claims is None:
            raise web.HTTPGone
        run = self._fleet.runs.get(claims["run"])
        if not run:
            raise web.HTTPGone if self._fleet.synced_at else web.HTTPServiceUnavailable
        if not run.flights:
            raise web.HTTPServiceUnavailable
        flight = run.flights.by_key.get(claims["key"])
        if not flight or (claimed and flight.claimed_by != request.headers.get(pod_layout.POD_HEADER, "")):
            raise web.HTTPGone
        if flight.ending:  # not on disk yet: if the operator stops now, the try goes on
            raise web.HTTPServiceUnavailable
        return run, run.flights, flight

    async def _spec(self, request: web.Request) -> web.Response:
        run, flights, flight = self._find(request, claimed=False)
        item, namespace = flight.job.item, run.resource["metadata"]["namespace"]
        refs: list[SecretRef] = []
        if isinstance(item, Attempt) and item.cell.harness:
            headers = [header for server in item.cell.environment.spec.mcp for header in server.headers]
            refs = keys_of(item.eval, item.cell) + [header.secret_ref for header in headers if header.secret_ref]
        try:
            values = {ref: await self._services.secret(namespace, ref) for ref in refs}
        except InfraError as error:
            flights.abort(flight, Trouble(error.reason, str(error)).summary())
            raise web.HTTPServiceUnavailable from None
        if not (pod_uid := request.headers.get(pod_layout.POD_HEADER)) or not await flights.claim(flight, pod_uid):
            raise web.HTTPGone
        return web.json_response(self._spec_of(flights, flight, values))

    def _spec_of(self, flights: Flights, flight: Flight, secrets: dict[SecretRef, str]) -> Spec:
        services = self._services
        access = specs.Access(
            gateway=services.place.gateway,
            prove_isolation=not services.settings.allow_unenforced_network_policy,
            extra_ca=services.extra_ca,
            seal=lambda purpose, claims: services.sealer.seal(purpose, claims, flight.job.deadline),
            secret=lambda ref: secrets.get(ref, ""),
        )
        spec = specs.spec_for(flight.job, flights.work, access)
        flight.blobs = specs.blobs_of(spec)
        return spec

    async def _download(self, request: web.Request) -> web.StreamResponse:
        _, flights, flight = self._find(request)
        blob, cache = request.match_info["blob"], self._services.volume.cache
        if flight.blobs is None:
            self._spec_of(flights, flight, {})
        if blob not in (flight.blobs or ()):
            raise web.HTTPForbidden(text="that blob is not in this attempt's spec")
        if not cache.use(blob):
            raise web.HTTPNotFound(
                text="the cache has lost one of the attempt's files; `reeval retry` fetches it again"
            )
        return web.FileResponse(cache.path(blob))

    async def _publish(self, request: web.Request) -> web.Response:
        build = self._find(request)[2].job.item
        if not isinstance(build, Build):
            raise web.HTTPForbidden(text="only a setup pod publishes")
        volume = self._services.volume
        blob = await uploads.receive(request, volume, "made")
        if build.publish == "harness":
            await volume.write(volume.cache.note, build.id, {"blob": blob})
        return web.Response(text=blob)

    async def _progress(self, request: web.Request) -> web.Response:
        self._find(request)
        progress = _parse(_PROGRESS, await request.read())
        run, _, flight = self._find(request)
        run.throttle.note(progress["throttled"] - flight.throttled, run.width, time.monotonic())
        flight.take(progress)
        run.wake()
        return web.Response(text=str(len(flight.events)))

    async def _result(self, request: web.Request) -> web.Response:
        self._find(request)
        if (request.content_length or 0) < 1 << 20:
            return await self._land(request, _parse(_RESULT, await request.read()))
        async with self._few_large:
            return await self._land(request, await asyncio.to_thread(_parse, _RESULT, await request.read()))

    async def _land(self, request: web.Request, result: Result) -> web.Response:
        run, flights, flight = self._find(request)
        run.throttle.note(result["summary"].get("throttled", 0) - flight.throttled, run.width, time.monotonic())
        await flights.land(flight, result["summary"], result["evidence"])
        return web.Response()


def _parse(shape: TypeAdapter[T], body: bytes) -> T:
    try:
        return shape.validate_python(json.loads(body))
    except (ValidationError, ValueError) as error:
        raise web.HTTPBadRequest(text=str(error)[:500]) from None
