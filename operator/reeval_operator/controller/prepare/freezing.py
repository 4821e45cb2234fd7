"""Freezes a run's plan: each name looked up once, each ref resolved once, each file pinned."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable

from reeval_operator.api.run import EvalRunSpec
from reeval_operator.controller.kube import policies
from reeval_operator.controller.kube.client import Object
from reeval_operator.controller.prepare import inputs
from reeval_operator.controller.prepare.fetching import Fetcher, count_lookup
from reeval_operator.controller.services import Services
from reeval_operator.errors import Invalid
from reeval_operator.network import addresses
from reeval_operator.plan import refusals, review, sources
from reeval_operator.plan.frozen import Frozen
from reeval_operator.plan.sources import Pin, Want
from reeval_operator.plan.work import Work, keys_of
from reeval_operator.store.records import RunFolder

_CHANGED = "the cache no longer holds what the plan froze, and the source has changed since; start a new run"


class Freezer:
    def __init__(self, services: Services, fetcher: Fetcher, namespace: str, say: inputs.Say) -> None:
        self._services, self._fetcher, self._namespace, self._say = services, fetcher, namespace, say
        self._lookups: Counter[str] = Counter()
        self._earlier: dict[str, Pin] = {}

    async def freeze(self, given: Object, folder: RunFolder) -> Work:
        """Stores the plan in the folder. Raises Invalid."""
        services = self._services
        spec = inputs.parse(EvalRunSpec, given, "EvalRun")
        frozen = await (self._of_retry(spec, folder) if spec.retry_of else self._of_spec(spec))
        await self._pin_all(frozen)
        if not spec.retry_of:
            await asyncio.to_thread(review.check, frozen.plan(), frozen.pins)
        work = await asyncio.to_thread(work_of, frozen, services)
        for build in work.builds.values():
            if build.publish == "harness":
                known = services.volume.cache.recall(build.id)
                count_lookup(self._lookups, hit=bool(known))
                frozen.cached_builds |= {build.id: known["blob"]} if known else {}
        frozen.cache_hits, frozen.cache_misses = self._lookups["hit"], self._lookups["miss"]
        await services.volume.write(folder.freeze, frozen)
        return work

    async def _of_spec(self, spec: EvalRunSpec) -> Frozen:
        kube, image = self._services.kube(self._namespace), self._services.settings.sandbox.image
        evals = await inputs.evals_of(kube, spec, self._say)
        environments = await inputs.environments_of(kube, spec, evals, self._say)
        return Frozen(spec=spec, evals=evals, environments=environments, image=image, began=time.time())

    async def _of_retry(self, spec: EvalRunSpec, folder: RunFolder) -> Frozen:
        if extra := spec.to_json().keys() - {"retryOf", "concurrency", "suspend", "cancel", "ttlSecondsAfterFinished"}:
            raise Invalid(f"a retry runs the earlier plan, so it takes no {', '.join(sorted(extra))}")
        volume = self._services.volume
        try:
            source = volume.records.folder(self._namespace, spec.retry_of or "")
        except ValueError:
            raise Invalid("`retryOf` takes a record's id, which is in the earlier run's status.record") from None
        record, earlier = await asyncio.to_thread(lambda: (source.record(), source.frozen()))
        if not record:
            raise Invalid(f"there is no record {spec.retry_of}; `retryOf` takes the earlier run's status.record")
        if not earlier or "outcome" not in record:
            raise Invalid(
                f"the run {spec.retry_of} has {'no plan to retry' if 'outcome' in record else 'not finished'}"
            )
        counted = [attempt["id"] for attempt in record["attempts"] if attempt["outcome"] in ("pass", "fail")]
        await volume.write(folder.inherit, source, set(counted))
        self._earlier = earlier.pins
        afresh = {"began": time.time(), "pins": {}, "missing_secrets": {}, "cached_builds": {}, "inherited": counted}
        return earlier.model_copy(update=afresh)

    async def _pin_all(self, frozen: Frozen) -> None:
        """Cases come first, because they decide the plan's size and what else it needs."""
        plan = frozen.plan()
        await asyncio.to_thread(refusals.check, plan)
        private = addresses.parse(self._services.settings.private_networks)
        for egress in filter(None, (environment.spec.egress for environment in plan.environments)):
            policies.rules(egress, private, [])
        suites = [sources.want("cases", eval_.spec.cases_from) for eval_ in plan.evals if eval_.spec.cases_from]
        await self._pin(frozen, [*suites, *(want for one in plan.environments for want in sources.of_environment(one))])
        plan = frozen.plan()
        solution = plan.spec.verify
        await self._pin(
            frozen, (want for one in plan.evals for want in sources.of_cases(one, frozen.pins, solution=solution))
        )
        refs = [ref for environment in plan.environments for ref in sources.secrets_of(environment)]
        refs += [ref for eval_ in plan.evals for cell in eval_.cells for ref in keys_of(eval_, cell)]
        frozen.missing_secrets = await self._fetcher.missing_secrets(self._namespace, refs)

    async def _pin(self, frozen: Frozen, wants: Iterable[Want]) -> None:
        """A retry keeps each pin that worked. What the cache has lost must come back the same."""
        cache, needed = self._services.volume.cache, []
        for want in wants:
            earlier = self._earlier.get(want.key, {"error": ""})
            if "error" not in earlier and ("blob" not in earlier or cache.use(earlier["blob"])):
                frozen.pins[want.key] = earlier
            else:
                needed.append(want)
        found = await self._fetcher.pin(self._namespace, needed, self._lookups)
        for want in needed:
            pin, blob = found[want.key], self._earlier.get(want.key, {}).get("blob")
            changed = blob and "error" not in pin and pin.get("blob") != blob
            frozen.pins[want.key] = {"error": f"{want.label}: {_CHANGED}"} if changed else pin


def work_of(frozen: Frozen, services: Services) -> Work:
    return Work(frozen, services.place.arch, services.settings.npm_registry)
