import os

import pytest

from tests.support.cluster import Release
from tests.support.npm_server import REGISTRY

VALUES = {"npmRegistry": REGISTRY, "providerPatience": "6s", "schedulingPatience": "5s"}


@pytest.fixture(scope="session")
def release():
    """The tests' own release, so that they leave the one in `default` as it is."""
    installed = Release(os.environ.get("REEVAL_TEST_NAMESPACE", "reeval-test")).install(**VALUES)
    yield installed
    installed.kubectl("delete", "evalruns,environments,evals", "--all", "--wait=false")
