import gc
import os

import pytest

from tests.support.fake_cluster import FakeCluster


def pytest_configure():
    """Collecting makes many objects and little garbage."""
    gc.set_threshold(100_000)


def pytest_collection_finish():
    """Walking every imported module in each garbage collection would slow the tests that are timed."""
    gc.freeze()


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
