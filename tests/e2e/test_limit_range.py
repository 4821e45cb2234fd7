"""A namespace whose LimitRange sets minimums and a disk limit, as managed clusters do."""

import pytest


@pytest.fixture
def limit_range(release):
    limits = {"type": "Container", "min": {"cpu": "25m", "memory": "64Mi"}, "default": {"ephemeral-storage": "20Mi"}}
    release.apply(
        {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "strict"}, "spec": {"limits": [limits]}}
    )
    yield
    release.kubectl("delete", "limitrange", "strict")


def test_requests_are_raised_to_the_minimums(release, limit_range):
    attempt = release.attempt("echo hello >hello.txt").only
    assert (attempt["outcome"], attempt["tries"]) == ("pass", 1), attempt


@pytest.mark.soak
def test_an_eviction_for_the_clusters_disk_limit_is_not_the_agents_fault(release, limit_range):
    attempt = release.attempt("head -c 100M /dev/zero >/tmp/large; sleep 200").only
    assert (attempt["outcome"], attempt["fault"]["reason"]) == ("infra-error", "DiskTooSmall")
    assert "set ephemeral-storage" in attempt["message"]
