"""One namespace of a cluster: its runs' records, and the cache that its runs draw on."""

import json
from collections.abc import Iterator
from http.client import HTTPResponse
from typing import IO, Any, cast
from urllib.parse import quote

from reeval_cli.output import console
from reeval_cli.remote import kubeconfig, references
from reeval_cli.remote.api import Api, address
from reeval_cli.remote.operator import Operator, Patience, patiently
from reeval_operator.contracts.attempt import Evidence
from reeval_operator.contracts.record import AttemptRecord, Overview, Record, record_id
from reeval_operator.errors import InfraError, Invalid

LONGEST_OUTAGE = 600
SILENCE = 30  # a followed run sends a blank line every 5 s


def connect(namespace: str | None, context: str | None) -> "Remote":
    target = kubeconfig.choose(context)
    namespace = namespace or target.namespace
    console.say(f"cluster {target.context} ({target.configuration.host}), namespace {namespace}")
    return Remote(Api(target.configuration), namespace)


class Remote:
    def __init__(self, api: Api, namespace: str) -> None:
        self.api, self.namespace = api, namespace
        self.operator = Operator(api, namespace)

    def _path(self, *parts: str) -> str:
        return "".join(f"/{quote(part, safe='')}" for part in ("namespaces", self.namespace, *parts))

    def _json(self, *parts: str) -> Any:
        return json.loads(self.operator.fetch("GET", self._path(*parts)) or "null")

    def _stream(self, *parts: str) -> Iterator[Any]:
        with self.operator.request("GET", self._path(*parts)) as answer:
            yield from _lines(answer)

    def objects(self) -> list[dict[str, Any]]:
        """The `id` and `name` of each EvalRun, newest first. It needs no operator."""
        found = self.api.metadata(address(self.namespace, "evalruns"))
        return sorted(({"id": record_id(one), "name": one["name"]} for one in found), key=_id, reverse=True)

    def overviews(self) -> list[Overview]:
        return cast(list[Overview], self._json("runs") or [])

    def records(self) -> list[Record]:
        self.operator.home()
        return patiently(lambda: list(self._stream("records")))

    def record(self, run: str) -> Record:
        def look() -> Record:
            if record := self._json("runs", run):
                return cast(Record, record)
            raise self._unknown(run)

        return patiently(look)

    def _unknown(self, run: str) -> Exception:
        if run in map(_id, self.objects()):
            return InfraError("NotSeen", f"the operator has not taken up run {run} yet", transient=True)
        return Invalid(f'there is no run {run} in the namespace "{self.namespace}". `reeval history` lists them.')

    def evidence(self, run: str, attempt: str) -> Evidence | None:
        return cast(Evidence | None, self._json("runs", run, "evidence", attempt))

    def all_evidence(self, run: str) -> Iterator[tuple[str, Evidence]]:
        return map(tuple, self._stream("runs", run, "evidence"))

    def find(self, reference: str) -> str:
        """A record's id."""
        if references.ID.fullmatch(reference):
            return reference
        try:
            return _id(references.pick(reference, self.overviews(), self.namespace))
        except Invalid:
            if applied := [run for run in self.objects() if run["name"] == reference]:  # a moment ago
                return _id(applied[0])
            raise

    def follow(self, run: str) -> Iterator[Record]:
        """Whole records, up to the one with the outcome. It reconnects for as long as an outage can be a restart."""
        self.operator.home()
        patience, reached = Patience(LONGEST_OUTAGE), False
        while True:
            try:
                for record in self._updates(run):
                    reached = True
                    patience.reset()
                    yield record
                    if "outcome" in record:
                        return
                raise InfraError("OperatorDown", "the operator hung up", transient=True)
            except InfraError as error:
                # An API server that is starting refuses calls, until it has read its roles.
                if not error.transient and not reached:
                    raise
                patience.wait(error)

    def _updates(self, run: str) -> Iterator[Record]:
        """Over one connection, on which each attempt is sent once."""
        attempts: dict[str, AttemptRecord] = {}
        with self.operator.request("GET", self._path("runs", run, "follow"), silence=SILENCE) as answer:
            if answer.status == 404:
                raise self._unknown(run)
            for record in _lines(answer):
                attempts |= {attempt["id"]: attempt for attempt in record["attempts"]}
                yield record if "outcome" in record else record | {"attempts": list(attempts.values())}

    def store(self, digest: str, blob: IO[bytes]) -> bool:
        """Whether the cache lacked it."""
        lacking = self.operator.fetch("HEAD", f"/blobs/{digest}") is None
        if lacking:
            self.operator.fetch("PUT", f"/blobs/{digest}", blob)
        return lacking


def _id(run: Any) -> str:
    return str(run["id"])


def _lines(answer: HTTPResponse) -> Iterator[Any]:
    """JSON, one value a line. `read1` tells a stream that was cut from one that ended, which `readline` does not."""
    parts: list[bytes] = []
    while answer.status == 200 and (block := answer.read1()):
        *ends, rest = block.split(b"\n")
        for end in ends:
            if line := b"".join([*parts, end]):
                yield json.loads(line)
            parts = []
        parts.append(rest)
    if any(parts) or (answer.status == 200 and answer.length):
        raise ConnectionError("its answer was cut short")
