"""Takes a run from its creation to the command's exit code."""

import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from reeval_cli.launch import creation
from reeval_cli.options import exit_code
from reeval_cli.output import console
from reeval_cli.progress import watching
from reeval_cli.records import save, saving
from reeval_cli.records.messages import whole_failures
from reeval_cli.records.source import cluster_reference, cluster_run
from reeval_cli.remote import Remote, connect
from reeval_cli.remote.api import Refused, address
from reeval_cli.report import finish
from reeval_operator.contracts.record import Record, record_id
from reeval_operator.errors import InfraError

if TYPE_CHECKING:
    from reeval_cli.manifests.draft import Draft

FAREWELL_SECONDS = 5  # CI runners kill soon after they signal


class Signalled(KeyboardInterrupt):
    """A signal has arrived. The argument is its number."""


@dataclass
class Session:
    namespace: str | None
    context: str | None
    detach: bool
    output: Path | None
    as_json: bool
    verbose: bool
    warned: Sequence[str] = ()  # what has been said of the manifests, so that the operator's warnings repeat none of it

    def send(self, draft: "Draft") -> int:
        from reeval_operator.api.mistakes import Mistake, refuse

        self.warned = draft.warnings
        self.namespace = self.namespace or draft.metadata.get("namespace")
        remote = connect(self.namespace, self.context)
        remote.operator.home()  # a run that no operator serves would wait for ever
        refuse(
            Mistake(one.place, f'environment "{one.name}" is neither in the files nor in the cluster{one.hint}')
            for one in draft.outside
            if _lacks_environment(remote, one.name)
        )
        spec = {name: value for name, value in draft.spec.to_json().items() if value != []}
        if draft.images:
            from reeval_cli import images

            images.resolve(draft.images, spec, remote, draft.registry)
        if draft.listings or draft.clones:
            from reeval_cli.launch.uploads import upload

            upload(draft, spec, remote)
        run = creation.new_run(draft.metadata, spec)
        return self.start(remote, run, {variable.route: variable.name for variable in draft.variables})

    def start(self, remote: Remote, run: dict[str, Any], variables: Mapping[creation.Route, str]) -> int:
        name = run["metadata"]["name"]
        if self.output:
            saving.prepare(self.output)  # before money is spent
        with _signals_raised():
            try:
                run_id = creation.create(remote, run, variables)
                if self.detach:
                    return self._leave(remote, run_id, name)
                record = self._watch(remote, run_id)
            except Signalled as signalled:
                self._stop(remote, name)
                return 128 + int(signalled.args[0])
        self._report(remote, record)
        return exit_code(record["outcome"])

    def _reference(self, run_id: str) -> str:
        return cluster_reference(run_id, self.namespace, self.context)

    def _leave(self, remote: Remote, run_id: str, name: str) -> int:
        console.say(f"Started {name}. Follow it with:\n  reeval show {self._reference(run_id)} --follow")
        if self.as_json:
            console.write_json({"id": run_id, "name": name, "namespace": remote.namespace})
        else:
            console.write(f"{run_id}\n")
        return 0

    def _watch(self, remote: Remote, run_id: str) -> Record:
        run = cluster_run(remote, run_id, self.namespace, self.context)
        try:
            return watching.watch(run.follow(), verbose=self.verbose, warned=self.warned, evidence_of=run.evidence)
        except InfraError as error:
            again = f"The run was not cancelled. Follow it with:\n  reeval show {self._reference(run_id)} --follow"
            raise InfraError(error.reason, f"{error}\n{again}") from None

    def _report(self, remote: Remote, record: Record) -> None:
        run = cluster_run(remote, record["id"], self.namespace, self.context)
        shown = record if self.as_json else whole_failures(record, run.evidence)
        finish(shown, as_json=self.as_json, verbose=self.verbose, reference=run.reference)
        if self.output:
            save(self.output, record, run.all_evidence())

    def _stop(self, remote: Remote, name: str) -> None:
        """Cancels the run, and reports what it had done if that is quick. Another signal ends the wait."""
        cancelled = False
        try:
            run_id = record_id(creation.cancel(remote, name)["metadata"])
            cancelled = True
            console.say(f"Cancelled {name}.")
            signal.alarm(FAREWELL_SECONDS)
            *_, record = remote.follow(run_id)
            signal.alarm(0)
            self._report(remote, record)
        except (Signalled, InfraError) as error:
            never_created = isinstance(error, Refused) and error.status == 404
            if not cancelled and not never_created:
                console.say(f"The run may still be going. Stop it with:\n  reeval cancel {self._reference(name)}")


def _lacks_environment(remote: Remote, name: str) -> bool:
    """Looks for it here, as the operator would wait a minute for a name that is only misspelt."""
    try:
        return remote.api.get(address(remote.namespace, "environments", name)) is None
    except Refused:
        return False


@contextmanager
def _signals_raised() -> Iterator[None]:
    def stop(number: int, _: object) -> NoReturn:
        raise Signalled(number)

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)}
    try:
        yield
    finally:
        signal.alarm(0)
        for number, handler in before.items():
            signal.signal(number, handler)
