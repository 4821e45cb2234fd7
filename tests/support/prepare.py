"""Gets what the cluster tests need from package registries, which the sealed cluster cannot reach. All of it is kept.

Usage, once the cluster is up: python -m tests.support.prepare [--bench]
"""

import subprocess
import sys
from pathlib import Path

from reeval_cli.cluster import bases, images, paths
from tests.support import npm_projects, npm_server, planted, registry, sshd

_REDIS, _WHEELS = (Path(__file__).with_name(name) for name in ("redis", "wheels"))
REDIS_IMAGE = f"localhost/reeval-test-redis:{images.digest(_REDIS)}"
WHEELS_IMAGE = f"localhost/reeval-test-wheels:{images.digest(_WHEELS)}"


def _load(image, arguments):
    builder = images.Builder(docker=paths.is_kind())
    if not builder.has(image):
        builder.build(image, *arguments(builder))
    subprocess.run([sys.executable, "-m", "reeval_cli", "cluster", "load", image], check=True)


if __name__ == "__main__":
    sshd.install()
    registry.fetch()
    _load(REDIS_IMAGE, lambda builder: [*builder.base(bases.debian), _REDIS])
    npm_server.fetch()
    planted.fetch()
    if "--bench" in sys.argv:
        _load(WHEELS_IMAGE, lambda _: [*images.package_index(), _WHEELS])
        npm_projects.fetch()
