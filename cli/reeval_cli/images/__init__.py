"""Turns a sandbox's `build` and `install` into an image that the cluster can run. Docker or buildah does the work."""

from collections.abc import Sequence
from functools import reduce
from operator import getitem
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reeval_cli.images.recipes import Recipe
    from reeval_cli.remote import Remote


def resolve(
    wanted: "Sequence[tuple[Sequence[str | int], Recipe]]", spec: dict[str, Any], remote: "Remote", registry: str | None
) -> None:
    """Gives each sandbox at these routes of `spec` its `image`, or a `buildError` that ends only its own attempts."""
    from reeval_cli.images import delivery, making

    made = making.make_all([recipe for _, recipe in wanted], delivery.choose(remote.api.host, registry))
    for route, recipe in wanted:
        sandbox: dict[str, Any] = reduce(getitem, route, spec)  # type: ignore[arg-type]
        for field in ("image", "build", "install"):
            sandbox.pop(field, None)
        sandbox |= made[recipe]
