"""Pods on nodes that die."""

import pytest

from reeval_operator.controller.kube import pod_diagnosis
from reeval_operator.controller.kube.placement import Placement, place

UNREACHABLE = "node.kubernetes.io/unreachable"


@pytest.mark.parametrize(
    ("given", "seconds"),
    [
        ([], 30),
        ([{"operator": "Exists"}], 30),
        ([{"operator": "Exists", "tolerationSeconds": 90}], 90),
        ([{"key": UNREACHABLE, "operator": "Exists", "tolerationSeconds": 600}], 600),
    ],
)
def test_a_pod_soon_leaves_a_dead_node_unless_told_how_long_to_stay(given, seconds):
    pod = {"spec": {"containers": [], "tolerations": given}}
    place(pod, Placement("app"))
    made = pod["spec"]["tolerations"]
    assert next(one for one in made if one.get("key", UNREACHABLE) == UNREACHABLE)["tolerationSeconds"] == seconds
    assert all(one in made for one in given)


@pytest.mark.parametrize(
    ("reason", "now", "stranded"),
    [("DeletionByTaintManager", 11, True), ("DeletionByTaintManager", 5, False), ("EvictionByEvictionAPI", 999, False)],
)
def test_only_a_pod_whose_node_was_given_up_is_removed_by_force(reason, now, stranded):
    """A slow node may still run the agent, and a pod that has left the API has left its policy."""
    conditions = [{"type": "DisruptionTarget", "status": "True", "reason": reason}]
    pod = {"metadata": {"deletionTimestamp": "1970-01-01T00:00:00Z"}, "status": {"conditions": conditions}}
    assert pod_diagnosis.is_stranded(pod, now) == stranded
