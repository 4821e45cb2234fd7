"""Workers for the length of a test. They are tainted, so only pods that ask for them go there."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from reeval_cli.cluster import lifecycle, workers
from tests.support.cluster import call

KEY = "reeval.dev/test"
ANYWHERE = {"tolerations": [{"key": KEY, "operator": "Exists"}]}
ON_WORKERS = ANYWHERE | {"nodeSelector": {KEY: "nodes"}}


@contextmanager
def added(count, unpack=()):
    first = max((one.number for one in workers.existing()), default=1) + 1
    new = [workers.Worker(number) for number in range(first, first + count)]
    try:
        with lifecycle.exclusively(), ThreadPoolExecutor() as pool:
            list(pool.map(lambda one: one.start(unpack, f"{KEY}=nodes:NoSchedule"), new))
        call("kubectl", "label", "node", *(one.name for one in new), f"{KEY}=nodes")
        yield new
    finally:
        with lifecycle.exclusively():
            for one in new:
                one.remove()


def on(worker):
    return ANYWHERE | {"nodeSelector": {"kubernetes.io/hostname": worker.name}}


@contextmanager
def cordoned(worker):
    call("kubectl", "cordon", worker.name)
    try:
        yield
    finally:
        call("kubectl", "uncordon", worker.name)


def names_of(pods):
    """The node of each pod."""
    return [pod["spec"].get("nodeName") for pod in pods]


def placed(spec, sandbox, **egress):
    """Gives the one environment of a Beacon's run this sandbox, and more egress."""
    environment = spec["environments"][0]["spec"]
    environment["sandbox"] = sandbox
    environment["egress"] |= egress
    return spec
