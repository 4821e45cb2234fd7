"""What keeps an attempt from running is named early, and stays named once its pod is gone."""

import pytest

from tests.support import faults
from tests.support.beacon import Beacon
from tests.support.cluster import call, until

HOG = "python3 -c 'x = bytearray(b\"x\") * (400 << 20)'"
TROUBLES = {
    "ImageUnavailable": ({"sandbox": {"image": "localhost/absent:1"}}, "localhost/absent:1 cannot be pulled"),
    "ImageUnusable": ({"sandbox": {"image": "localhost/reeval-pause:1"}}, "it needs /bin/sh"),
    "Unschedulable": ({"sandbox": {"nodeSelector": {"pool": "absent"}}}, "didn't match Pod's node affinity/selector"),
    "AdmissionRefused": ({"sandbox": {"runtimeClassName": "absent"}}, 'RuntimeClass "absent" not found'),
    "SecretMissing": (
        {"env": [{"name": "A", "secretRef": {"name": "absent", "key": "k"}}]},
        "there is no Secret absent",
    ),
}


@pytest.fixture(scope="module")
def troubled(release):
    return {
        reason: release.attempt("true", environment=spec, runs=30, concurrency=1)
        for reason, (spec, _) in TROUBLES.items()
    }


@pytest.mark.parametrize("reason", TROUBLES)
def test_each_trouble_has_its_own_message_and_is_met_once(troubled, reason):
    run = troubled[reason].wait()
    faults.assert_nothing_left(run)

    assert (run.status["outcome"], run.status["counts"]["errored"]) == ("infra-error", 30)
    (failure,) = run.status["evals"][0]["failures"]
    assert TROUBLES[reason][1] in failure["message"]
    assert {attempt["fault"]["reason"] for attempt in run.record["attempts"]} == {reason}
    most = 2 if reason == "ImageUnavailable" else 1  # a second pod shows that the fault is not one node's
    assert sum(attempt["tries"] for attempt in run.record["attempts"]) <= most


def test_a_missing_key_names_those_that_exist(release):
    ref = release.secret("value")["secretRef"] | {"key": "other"}
    attempt = release.attempt("true", environment={"env": [{"name": "A", "secretRef": ref}]}).only
    assert "has no key other; its keys are: key" in attempt["message"]


def test_no_run_may_use_the_signing_key(release):
    own = [secret for secret in release.get("secrets")["items"] if "reeval" in secret["metadata"]["name"]]
    assert {"Opaque", "helm.sh/release.v1"} == {secret["type"] for secret in own}
    for secret in (own[0], own[-1]):
        ref = {"name": secret["metadata"]["name"], "key": next(iter(secret["data"]))}
        attempt = release.attempt("env", environment={"env": [{"name": "A", "secretRef": ref}]}).only
        assert attempt["tries"] == 0 and "no run may use it" in attempt["message"]


def test_the_memory_limit_fails_the_agent_but_not_its_setup(release):
    small = {"sandbox": {"resources": {"limits": {"memory": "100Mi"}}}}
    in_turn, in_setup = (
        release.attempt(HOG, environment=small),
        release.attempt("true", environment=small | {"setup": [HOG]}),
    )

    assert (in_turn.only["outcome"], in_setup.only["outcome"]) == ("fail", "infra-error")
    assert "memory limit" in in_turn.only["message"] and "memory limit" in in_setup.only["message"]


def test_attempts_wait_for_a_quota_and_a_condition_says_so(release):
    until(lambda: not release.get("pods", "-l", "app.kubernetes.io/component=attempt")["items"])
    quota = {"hard": {"pods": 2}, "scopes": ["Terminating"]}  # the release's own pods have no deadline
    release.apply({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "two"}, "spec": quota})
    try:
        with Beacon() as beacon:
            run = release.start(**beacon.spec(8))
            beacon.wait_for(2)
            until(lambda: run.condition("Waiting").get("reason") == "Quota")
            assert "two" in run.condition("Waiting")["message"] and len(run.owned()) == 2
            beacon.gate.set()
            assert run.wait().status["counts"]["passed"] == 8
            assert {attempt["tries"] for attempt in run.record["attempts"]} == {1}
    finally:
        release.kubectl("delete", "resourcequota", "two")


def test_another_policy_that_lets_pods_out_starts_no_agent(release):
    spec = {"podSelector": {}, "policyTypes": ["Egress"], "egress": [{}]}
    release.apply(
        {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "open"}, "spec": spec}
    )
    try:
        attempt = release.attempt("true").only
    finally:
        release.kubectl("delete", "networkpolicy", "open")
    assert attempt["fault"]["reason"] == "NotIsolated" and "the NetworkPolicy open lets" in attempt["message"]


def test_a_cluster_that_enforces_no_policy_starts_no_agent(release):
    call("network-policy", "off")
    try:
        with Beacon(holding=False) as beacon:
            run = release.start(**beacon.spec(3), concurrency=1).wait()
    finally:
        call("network-policy", "on")

    assert (run.status["outcome"], run.status["counts"]["errored"], beacon.starts) == ("infra-error", 3, {})
    assert "does not enforce NetworkPolicy" in run.status["evals"][0]["failures"][0]["message"]
