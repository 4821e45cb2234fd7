import os

import pytest

from tests.support.fake_cluster import FakeCluster


@pytest.fixture
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def fake_cluster(tmp_path, monkeypatch, no_proxies):
    """The cluster that the commands of this test connect to."""
    with FakeCluster() as cluster:
        monkeypatch.setenv("KUBECONFIG", cluster.kubeconfig(tmp_path / "kubeconfig"))
        yield cluster
