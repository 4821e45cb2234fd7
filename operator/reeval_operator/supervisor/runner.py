"""One attempt from start to result: prepare the volumes, take the steps, say whose fault the ending is."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from reeval_operator.contracts import faults, pod_layout
from reeval_operator.durations import spell
from reeval_operator.errors import InfraError
from reeval_operator.grading.checks import first_failed
from reeval_operator.supervisor.agent.conversation import Conversation
from reeval_operator.supervisor.checks import Checks
from reeval_operator.supervisor.diff.patch import Diff
from reeval_operator.supervisor.diff.scanner import TooLarge
from reeval_operator.supervisor.egress import canary
from reeval_operator.supervisor.operator_client import Dismissed
from reeval_operator.supervisor.sandbox import layers, setup
from reeval_operator.supervisor.sandbox.containers import Sandbox
from reeval_operator.supervisor.sandbox.shell import ShellGone

if TYPE_CHECKING:
    from reeval_operator.contracts.attempt import Evidence, Layer, Phase, Result, Spec, Step, Summary
    from reeval_operator.supervisor.operator_client import OperatorClient
    from reeval_operator.supervisor.sandbox.shell import Shell

MOST_CHANGES = 10_000  # in the record; checks see them all


class Failed(Exception):
    """The attempt ends here, and it counts against the agent."""


class Runner:
    def __init__(self, spec: Spec, link: OperatorClient, shells: dict[str, Shell]) -> None:
        self._spec, self._link = spec, link
        self._phase: Phase = "starting"
        self._sandbox = Sandbox(spec, shells)
        self._setup = setup.Setup(self._sandbox)
        self._conversation = Conversation(self._sandbox)
        self._diff = Diff(pod_layout.WORKSPACE, pod_layout.SCRATCH)
        self._checks = Checks(self._sandbox, self._conversation, self._diff, spec)

    def run(self) -> Result:
        threading.Thread(target=self._report_progress, daemon=True).start()
        summary = self._outcome()
        for shell in self._sandbox.shells:
            with suppress(ShellGone):
                shell.kill_all()
        conversation = self._conversation
        evidence = self._evidence()
        summary["message"] = self._sandbox.safe(summary["message"])
        summary["checks"] = self._checks.results
        summary["seconds"] = {phase: round(seconds, 3) for phase, seconds in self._sandbox.clock.phases.items()}
        summary["setup"] = self._setup.runs
        summary["toolCalls"] = conversation.transcript.tool_calls
        summary["throttled"] = conversation.relay.throttled if conversation.relay else 0
        if arrivals := conversation.arrivals():
            summary["arrivals"] = arrivals
        if models := conversation.models():
            summary["models"] = models
        if conversation.version:
            summary["harnessVersion"] = conversation.version
        return {"summary": summary, "evidence": evidence}

    def _outcome(self) -> Summary:
        try:
            self._prepare()
            if self._spec["publish"]:
                blob, reason = self._setup.publish(self._link, self._spec["publish"])
                return {"outcome": "pass", "message": reason, "published": blob or ""}
            self._take_steps()
        except InfraError as fault:
            return faults.summary_of(fault)
        except (Failed, TooLarge, ShellGone) as error:
            message = str(error)
            if isinstance(error, ShellGone):
                message = f"the {error} container ended"
                time.sleep(3)  # so that the pod's status can tell the operator why
            if not self._conversation.turn and not isinstance(error, Failed):
                return faults.summary("SandboxBroken", f"{message} before the first turn")
            return {"outcome": "fail", "message": message, "cutShort": True}
        if failed := first_failed(self._checks.results):
            return {"outcome": "fail", "message": failed["message"]}
        return {"outcome": "pass", "message": ""}

    def _prepare(self) -> None:
        spec, sandbox, link = self._spec, self._sandbox, self._link
        with sandbox.clock.timing("start"):
            proof = threading.Thread(target=self._prove_isolation, daemon=True)
            proof.start()
            try:
                self._unpack()
            finally:  # ending the attempt needs the shells too
                for shell in sandbox.shells:
                    shell.connect()
            proof.join()
            sandbox.raise_fault()
            setup.wait_for_services(spec["servicePorts"])
        self._phase = "setup"
        with sandbox.clock.timing("setup"):
            self._setup.run(spec["setup"])
        sandbox.proxy.begin_steps()
        with sandbox.clock.timing("start"):
            self._lay_before_steps(spec["evalFiles"])
            if spec["agent"]:
                self._conversation.open(spec, spec["agent"], link)
                self._checks.survey(spec["steps"])
        if spec["judge"] and spec["tryJudge"]:
            from reeval_operator.supervisor import judge

            assert self._conversation.relay
            with sandbox.clock.stopped():
                judge.try_out(self._conversation.relay, spec["judge"])

    def _prove_isolation(self) -> None:
        network = self._spec["network"]
        try:
            if network["proveIsolation"]:
                canary.prove_isolation(network["gateway"])
        except InfraError as fault:
            self._sandbox.interrupt(fault)

    def _unpack(self) -> None:
        spec, link = self._spec, self._link
        if spec["tree"]:
            layers.restore(link, spec["tree"], pod_layout.WORKSPACE)
        if spec["snapshot"]:
            layers.restore(link, spec["snapshot"], "/")
        if spec["agent"] and spec["agent"]["blob"]:
            folder = self._sandbox.agent.folder + pod_layout.HARNESS.removeprefix(pod_layout.CONTROL)
            os.mkdir(folder)
            layers.restore(link, spec["agent"]["blob"], folder)
        self._lay_before_steps(spec["files"])

    def _lay_before_steps(self, files: list[Layer]) -> None:
        try:
            layers.lay(self._link, files)
        except OSError as error:
            raise InfraError("FilesFailed", f"could not write the files: {error}") from None

    def _take_steps(self) -> None:
        clock, timeout = self._sandbox.clock, self._spec["timeout"]
        # The diff's own work does not count against the timeout.
        began = clock.now()

        def left() -> float:
            return timeout - (clock.now() - began - clock.phases.get("diff", 0))

        with suppress(TimeoutError):
            for step in self._spec["steps"]:
                go_on = self._take(step, left())
                if left() <= 0:
                    break
                if not go_on:
                    return
            else:
                return
        raise Failed(f"timed out after {spell(timeout)}")

    def _take(self, step: Step, seconds: float) -> bool:
        """Takes one step, and returns whether the later ones are to be taken."""
        if step["kind"] in ("send", "solution"):
            self._turn(step, seconds)
            return True
        self._phase = "checks"
        with self._sandbox.clock.timing("checks"):
            if step["kind"] != "place":
                check = self._checks.take(step, seconds)
                # The effect leaves out a check that this arm cannot pass, and then rests on the later ones.
                return check["status"] == "pass" or not step["required"] or "unavailable" in check
            try:
                layers.lay(self._link, step["args"]["files"])
            except OSError as error:
                raise Failed(f"the files to place could not be written: {error}") from None
            return True

    def _turn(self, step: Step, seconds: float) -> None:
        sandbox = self._sandbox
        self._checks.clear_away()
        sandbox.agent.kill_all()
        setup.refuse_leaked_secrets(self._spec["env"])
        with sandbox.clock.timing("diff"):
            self._diff.before_turn()
        self._phase = "turn"
        sandbox.proxy.asked.clear()
        try:
            with sandbox.clock.timing("agent"):
                if step["kind"] == "send":
                    trouble = self._conversation.send(step["args"]["value"], seconds)
                else:
                    trouble = self._solve(step, seconds)
        finally:
            self._checks.contacted |= sandbox.proxy.asked
            with sandbox.clock.timing("diff"):
                self._diff.after_turn()
        if trouble:
            raise Failed(trouble)

    def _solve(self, step: Step, seconds: float) -> str | None:
        sandbox, output = self._sandbox, self._conversation.stderr
        self._conversation.turn += 1
        self._lay_before_steps(step["args"]["files"])
        process = sandbox.agent.start(step["args"]["run"], sandbox.env("agent"), out=output.write, err=output.write)
        if not sandbox.wait(process, seconds):
            raise TimeoutError
        sandbox.agent.kill_all()
        if process.exit_code == 0:
            return None
        return f"the solution {sandbox.ending(sandbox.agent, process)}{sandbox.tail(output.text())}"

    def _evidence(self) -> Evidence:
        sandbox, safe = self._sandbox, self._sandbox.safe
        with sandbox.clock.timing("diff"):
            patch = safe(self._diff.patch())
        changes = self._diff.changes()[:MOST_CHANGES]
        return {
            "transcript": self._conversation.transcript.events,
            "changes": [{"path": safe(change["path"])[:1000], "status": change["status"]} for change in changes],
            "patch": patch,
            "setupLog": self._setup.log,
            "agentLog": sandbox.log(self._conversation.stderr),
            "checkLogs": self._checks.logs,
            "hosts": [{**host, "host": safe(host["host"])} for host in sandbox.proxy.hosts()],
            "calls": self._conversation.calls,
        }

    def _report_progress(self) -> None:
        conversation, held, reported, quiet = self._conversation, 0, None, 0
        while True:
            time.sleep(0.5)
            throttled = conversation.relay.throttled if conversation.relay else 0
            events, calls = conversation.transcript.events[held : held + 200], conversation.calls
            state = (self._phase, calls, throttled)
            quiet += 1
            # A restarted operator has forgotten, so even an unchanged state is sent now and then.
            if events or state != reported or quiet > 20:
                with suppress(OSError, InfraError, Dismissed):
                    held = self._link.post_progress(
                        {"phase": state[0], "events": events, "offset": held, "calls": calls, "throttled": throttled}
                    )
                    reported, quiet = state, 0
