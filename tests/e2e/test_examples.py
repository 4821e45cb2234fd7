"""The examples, run as examples/README.md says."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cluster import ROOT, Release, Run, call

EXAMPLES = ROOT / "examples"
OFFLINE = {  # attempts that pass, and that fail
    "define-an-environment": (1, 1),
    "place-files": (1, 0),
    "setup-commands": (2, 0),
    "existing-codebase": (1, 0),
    "suite": (1, 1),
}
RECIPES = [f"recipes/{path.name}" for path in sorted(EXAMPLES.glob("recipes/*"))]


@pytest.fixture(scope="module")
def finished(release, tmp_path_factory):
    """All at once, from a repository of their own, so that it does not matter whether the checkout is one."""
    clone = tmp_path_factory.mktemp("clone")
    shutil.copytree(EXAMPLES, clone / "examples")
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.test commit -m examples"):
        call("git", *command.split(), cwd=clone)
    with ThreadPoolExecutor(len(OFFLINE)) as pool:
        return {name: pool.submit(release.reeval, "run", f"examples/{name}", "--json", cwd=clone) for name in OFFLINE}


@pytest.mark.parametrize("name", OFFLINE)
def test_an_offline_example_passes(finished, name):
    done = finished[name].result()
    assert done.returncode == 0, done.stderr + done.stdout
    counts = json.loads(done.stdout)["counts"]
    assert (counts["passed"], counts["failed"]) == OFFLINE[name]


def test_hello_needs_only_kubectl(release):
    release.kubectl("apply", "-f", EXAMPLES / "hello")
    Run(release, "hello").wait()
    assert release.kubectl("get", "evalrun", "hello", "--no-headers").stdout.split()[:2] == ["hello", "pass"]


@pytest.mark.parametrize("name", ["vite", "skill-compare", *RECIPES])
def test_an_example_with_a_real_agent_plans(release, name):
    plan = json.loads(release.reeval("run", EXAMPLES / name, "--dry-run", "--json", check=True).stdout)
    assert plan["evals"][0]["cells"][0]["key"].startswith("claude-code:")


@pytest.mark.parametrize("name", ["suite", *RECIPES])
def test_an_examples_checks_pass_on_its_solution_and_fail_without(release, name):
    release.reeval("verify", EXAMPLES / name, check=True)


def test_the_nightly_job_may_create_its_run():
    unwatched = Release("reeval-nightly").make_namespace()
    unwatched.kubectl("apply", "-f", EXAMPLES / "ci/cronjob.yaml")
    try:
        manifest = unwatched.get("configmap", "nightly-evals")["data"]["run.yaml"]
        account = f"--as=system:serviceaccount:{unwatched.namespace}:nightly-evals"
        assert "/nightly-" in unwatched.kubectl("create", account, "--dry-run=server", "-f", "-", stdin=manifest).stdout
    finally:
        unwatched.kubectl("delete", "-f", EXAMPLES / "ci/cronjob.yaml")
