import pytest

from reeval_operator.controller.runs.tries import Found, Tries, pinned
from reeval_operator.plan.work import Work
from tests.support.plans import frozen

THROTTLED = {"state": {"waiting": {"reason": "ErrImagePull", "message": "pull QPS exceeded"}}}


@pytest.mark.parametrize(
    ("image", "image_id", "asked"),
    [
        ("node:22", "docker.io/library/node@sha256:a", "node@sha256:a"),
        ("host.test:5000/app", "docker-pullable://host.test:5000/app@sha256:a", "host.test:5000/app@sha256:a"),
        ("app:1@sha256:a", "docker.io/library/app@sha256:a", "app@sha256:a"),
        ("localhost/app:1", "sha256:a", "localhost/app:1"),
        ("localhost/app:1", "docker.io/library/import-2027@sha256:a", "localhost/app:1"),
        ("node:22", "", "node:22"),
    ],
)
def test_an_image_is_asked_for_by_a_digest_that_a_registry_knows(image, image_id, asked):
    assert pinned(image, image_id) == asked


def pod(**container):
    return {"metadata": {}, "status": {"containerStatuses": [{"name": "agent", "image": "app", **container}]}}


@pytest.mark.parametrize(("elsewhere", "reason"), [(True, "PullStalled"), (False, "ImageUnavailable")])
def test_a_node_that_is_slow_to_pull_is_at_fault_only_if_another_has_the_image(elsewhere, reason):
    tries = Tries(Work(frozen(runs=2)), Found([], {}, list, {}), lambda: 0, lambda *_: None)
    while tries.start_next():
        pass
    first, second = tries.open.values()
    tries.see_pod(first.key, pod(imageID="default-image@sha256:a") if elsewhere else pod())
    tries.see_pod(second.key, pod(**THROTTLED))
    assert second.state.trouble.reason == reason
    assert tries.image_for(second) == ("default-image@sha256:a" if elsewhere else "default-image")
