"""An eval: a task, its checks, and how its results are judged."""

from typing import Annotated, Literal, Self, cast

from pydantic import Field, model_validator

from reeval_operator.api.base import (
    Duration,
    Label,
    Model,
    Name,
    ShellText,
    VariableName,
    many,
    optional,
    required,
    shaped,
)
from reeval_operator.api.environment import Url
from reeval_operator.api.sources import File, Secret, Source
from reeval_operator.api.steps import Step
from reeval_operator.contracts.attempt import Protocol

HarnessId = Annotated[str, shaped(r"^[A-Za-z0-9][A-Za-z0-9._:@+=\[\]-]*$", "ASCII letters, digits and ._:@+-=[]")]


class Compare(Model):
    by: Literal["environment", "harness"] = optional("What the arms are. `environment` by default.", "environment")
    baseline: HarnessId | None = optional("By default the eval's `environment`, or the first harness.")
    variants: list[HarnessId] = required("Each is tested against the baseline.", min_length=1, max_length=20)
    stop_early: bool = optional("Makes `runs` a ceiling: the eval stops once every effect is decided.", False)


class Gate(Model):
    pass_percent: float | None = optional("The least pass rate of each gated cell, over its cases.", ge=0, le=100)
    not_worse: bool = optional("No variant made it worse.", False)
    min_lift: float | None = optional("The least lower end of each variant's lift, in points.", ge=-100, le=100)
    report_only: bool = optional("Failed attempts do not fail the eval.", False)

    @model_validator(mode="after")
    def _report_only_stands_alone(self) -> Self:
        if self.report_only and (self.pass_percent is not None or self.not_worse or self.min_lift is not None):
            raise ValueError("`reportOnly` turns the gate off, so it takes no other field")
        return self


class Judge(Model):
    model: Annotated[str, shaped(r"^(anthropic|openai|gemini)/\S+$", "anthropic/, openai/ or gemini/ and a model")] = (
        required("anthropic/MODEL, openai/MODEL (any compatible server) or gemini/MODEL.")
    )
    api_key: Secret = required("The provider's key. Only the gateway sees it.")
    base_url: Url | None = optional("Another server that speaks the provider's protocol.", alias="baseURL")

    @property
    def provider(self) -> tuple[Protocol, str]:
        protocol, _, model = self.model.partition("/")
        return cast(Protocol, protocol), model


class Case(Model):
    name: Label = required("The case's name.")
    vars: dict[VariableName, ShellText] | None = optional("Values for $(name), and for $REEVAL_VAR_name in commands.")


class Solution(Model):
    files: list[File] = many("Files to write.", 16)
    run: ShellText | None = optional("A shell command, run after the files are written.")


class EvalDefaults(Model):
    environment: Name | None = optional("Where attempts start. An eval's replaces the run's.")
    runs: int | None = optional("Attempts per cell and case. 1, or 4 in a compare with one case.", ge=1, le=10_000)
    timeout: Duration | None = optional("For an attempt's steps, without queueing and setup. 15m by default.")
    gate: Gate | None = optional("What must hold to pass. By default, every attempt of a gated cell passes.")
    judge: Judge | None = optional("The model that answers `judge` checks.")


class EvalSpec(EvalDefaults):
    name: Label | None = optional("The name in results. By default, the object's.")
    compare: Compare | None = optional("Runs a baseline and variants, and tests the difference.")
    cases: list[Case] = many("The eval runs once for each.", 2000, keyed=True)
    cases_from: Source | None = optional("A directory whose subfolders are the cases.")
    files: list[File] = many("Layers written over the prepared environment.", 100)
    solution: Solution | None = optional("Stands in for the turns in `reeval verify`.")
    steps: Annotated[list[Step], Field(min_length=1, max_length=64)] = required("Turns and checks, in order.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not any(step.is_check for step in self.steps):
            raise ValueError("an eval needs a check, such as `run` or `hasFile`: without one it could never fail")
        if self.cases and self.cases_from:
            raise ValueError("set `cases` or `casesFrom`, not both")
        return self


class NamedEval(EvalSpec):
    name: Label = required("The name in results.")
