"""Harbor tasks, run as they are."""

import json

import pytest

from tests.e2e.conftest import VALUES
from tests.support import harbor_tasks
from tests.support.cluster import Release, agent, resource
from tests.support.harbor_tasks import TASKS
from tests.support.manifests import write


@pytest.fixture(scope="module")
def rooted(release):
    installed = Release(f"{release.namespace}-harbor").install(sandbox={"allowRoot": True}, **VALUES)
    yield installed
    installed.kubectl("delete", "evalruns", "--all", "--wait=false")
    installed.helm("uninstall", "reeval")


def test_each_task_gets_its_reward_with_the_solution_and_without(rooted, tmp_path):
    done = rooted.reeval("verify", harbor_tasks.write_all(tmp_path), "--json")
    assert done.stdout, done.stderr
    attempts = json.loads(done.stdout)["attempts"]
    scores = {(one["case"], one["cell"].split("/")[0]): one.get("score") for one in attempts}
    wanted = {(name, cell): TASKS[name][at] for name in TASKS for at, cell in enumerate(("solution", "untouched"))}
    assert scores == wanted, [(one["case"], one["cell"], one.get("message")) for one in attempts]


def test_the_baseline_lacks_the_skills_and_a_cut_off_verifier_grades_nothing(rooted, tmp_path):
    harbor_tasks.write(tmp_path / "tasks/skills", TASKS["skills"][2])
    fetching = "curl -fsS http://tools.test/install.sh | sh\n" + harbor_tasks.rewarding("command -v tool")
    harbor_tasks.write(tmp_path / "tasks/cut-off", harbor_tasks.prebuilt() | {"tests/test.sh": fetching})
    harbor_tasks.write(tmp_path / "tasks/gpu", harbor_tasks.prebuilt("gpus = 1"))
    seeker = agent("find /root /home /opt /tmp /reeval -name low.sh -exec sh {} ';' > hello.txt; true")
    run = write(tmp_path, resource("EvalRun", "harbor", {"harnesses": [seeker], "runs": 1, "retries": 0}))

    done = rooted.reeval("run", tmp_path / "tasks", run, "--skip-refused", "--json")
    assert 'task "gpu": it needs a GPU' in done.stderr
    outcomes = {(one["case"], one["cell"].split("/")[1]): one["outcome"] for one in json.loads(done.stdout)["attempts"]}
    assert outcomes == {
        ("skills", "without-skills"): "fail",
        ("skills", "with-skills"): "pass",
        ("cut-off", "without-skills"): "infra-error",
        ("cut-off", "with-skills"): "infra-error",
    }
