"""A run's stored record, and the part of it that is the resource's status. Attribute docstrings become CRD docs."""

from collections.abc import Mapping
from typing import Literal, NotRequired, cast

from typing_extensions import TypedDict

from reeval_operator.contracts.attempt import Outcome, Phase, SetupRun, Summary

VERSION = 1
SUSPENDED = "the run is suspended; set spec.suspend to false"  # the message of a run that waits for that
RunOutcome = Literal["pass", "fail", "infra-error", "invalid", "cancelled", "incomplete"]
Word = Literal["helped", "made it worse", "can't tell yet", "no real difference"]
Measure = Literal["pass", "score", "tokens", "cost", "time"]


class Counts(TypedDict):
    total: int
    """Attempts in the plan."""
    running: int
    """Attempts that have a pod now."""
    passed: int
    """Attempts that passed."""
    failed: int
    """Attempts that failed."""
    errored: int
    """Attempts that ended in an infra error. They are in no rate."""
    skipped: int
    """Attempts that were stopped or never started: a cancel, a budget or an early stop."""


class Tokens(TypedDict):
    input: int
    """Input tokens, without cache reads and writes."""
    output: int
    """Output tokens, with reasoning."""
    cacheRead: int
    """Input tokens read from the provider's cache."""
    cacheWrite: int
    """Input tokens written to the provider's cache."""


class CheckTally(TypedDict):
    name: str
    """The check."""
    passed: int
    """Attempts in which it passed."""
    counted: int
    """Attempts in which it ran."""
    undecided: NotRequired[int]
    """Those of them in which it could not be decided, and so did not pass."""
    unavailable: NotRequired[bool]
    """This arm lacks a skill, an MCP tool or a program that it needs."""
    leftOut: NotRequired[bool]
    """It is left out of this variant's effect, on both sides, as one of the two lacks what it needs."""
    effect: NotRequired[Word]
    """This check alone against the baseline. It describes, and gates nothing."""
    reportOnly: NotRequired[bool]
    """It is shown as a rate, and is in no outcome, score or effect."""
    score: NotRequired[float]
    """The mean of a `scoreFrom` check, in points."""
    ofCases: NotRequired[int]
    """It is among the own steps of this many cases. Past 20 names, the rest of such checks share one row."""


class Effort(TypedDict):
    seconds: float
    """The agent's time."""
    tokens: float
    """The agent's tokens, of every kind."""
    toolCalls: float
    """Tool calls."""
    usd: NotRequired[float]
    """Cost; absent when a model has no known price."""
    estimated: NotRequired[bool]
    """Some of the tokens are estimates, as an answer was cut."""


class Seen(TypedDict):
    kind: Literal["rules", "skill", "tool"]
    """What the environment gave the agent."""
    name: str
    """The skill, or the MCP tool as server/tool. Empty for rules."""
    added: bool
    """Whether the baseline lacks it."""
    loaded: int
    """Counted attempts in which its text reached the model."""


class Lift(TypedDict):
    points: float
    """Variant minus baseline, in points of the pass rate, or of the score with `measure: score`."""
    low: float
    """The interval's lower end. The interval leaves out zero exactly when the effect is decided."""
    high: float
    """The interval's upper end."""
    p: NotRequired[float]
    """The p-value, adjusted for several variants, early looks and `reeval more`."""
    method: str
    """The test."""
    population: str
    """What the effect speaks for."""
    likeThese: NotRequired[list[float]]
    """The interval for other tasks like these, had the cases been drawn at random. It needs 10 cases."""
    moreRuns: NotRequired[int]
    """About how many more runs would tell, if the rates so far held."""
    fixed: list[str]
    """Cases that flipped to passing."""
    broken: list[str]
    """Cases that flipped to failing."""


class Change(TypedDict):
    percent: float
    """The variant against its baseline, as a geometric mean within cases. -30 is a saving of 30%."""
    low: NotRequired[float]
    """The interval's lower end. Both ends are absent when there are too few attempts."""
    high: NotRequired[float]
    """The interval's upper end. The interval leaves out zero exactly when p is at most 0.05."""
    p: NotRequired[float]
    """The p-value, adjusted as the lift's is."""


class Changes(TypedDict):
    tokens: NotRequired[Change]
    """The agent's tokens, of every kind."""
    cost: NotRequired[Change]
    """Their cost; absent when a model has no known price."""
    time: NotRequired[Change]
    """The agent's time."""


class Repeats(TypedDict):
    k: int
    """The number of runs: the fewest that any case has counted, and at most 10."""
    any: float
    """pass@k: the chance that at least one of k runs of a case passes, in percent."""
    all: float
    """pass^k: the chance that all k pass, in percent."""


class Solved(TypedDict):
    tokens: float
    """The agent's tokens in all counted attempts, over the number that passed."""
    usd: NotRequired[float]
    """Their cost; absent when a model has no known price."""


class Use(TypedDict):
    kind: Literal["skill", "tool"]
    """A skill, or an MCP tool."""
    name: str
    """The skill, or the MCP tool as server/tool."""
    offered: int
    """Counted attempts in which the model was told of it."""
    used: int
    """Those in which the skill was loaded, or the tool called."""
    passed: int
    """Those of the latter that passed."""


class Finding(TypedDict):
    effect: Word
    """The first arm against the second."""
    lift: NotRequired[Lift]
    """The size of that effect."""


class Discovery(TypedDict):
    text: Finding
    """Does the text help once the agent has it? The arm with the text in its rules, against the baseline."""
    finding: Finding
    """Does the agent find it? The variant, against the arm with the text in its rules."""
    loaded: int
    """The variant's counted attempts that loaded a skill which it adds."""
    fix: Literal["description", "body", "both", "nothing", "unknown"]
    """The part of the skill to change."""
    sentence: str
    """The same, with its grounds."""


class ToTell(TypedDict):
    runs: int
    """The ceiling to give to `reeval more --runs`."""
    attempts: int
    """The attempts that this adds, at most."""
    usd: NotRequired[float]
    """Their agents' cost at the mean so far; absent when a model has no known price."""


class Arm(TypedDict):
    key: str
    """The cell: harness/environment/kubernetes."""
    name: str
    """The environment, or the harness in a compare by harness."""
    harness: str
    """The harness's id."""
    role: Literal["baseline", "variant", "single"]
    """Its side of the compare; `single` where there is none."""
    against: NotRequired[str]
    """The cell of a variant's baseline."""
    passed: int
    """Attempts that passed."""
    counted: int
    """Attempts that passed or failed."""
    errored: int
    """Attempts that ended in an infra error."""
    undecided: NotRequired[int]
    """Failed attempts in which no check failed, but one could not be decided."""
    replaced: int
    """Tries that a transient infra error ended, and another replaced."""
    interval: NotRequired[list[float]]
    """The 95% interval of the pass rate, in percent."""
    score: NotRequired[float]
    """The mean score, in points. It is set where the eval uses weights, `scoreFrom`, `minScore` or `measure: score`."""
    repeats: NotRequired[Repeats]
    """pass@k and pass^k, where each case has two counted runs or more."""
    perSolved: NotRequired[Solved]
    """What one solved task took."""
    effect: NotRequired[Word]
    """A variant against its baseline, on the eval's measure."""
    effectNote: NotRequired[str]
    """Why the word is not what the measure alone would give, as with a saving that comes from failing sooner."""
    lift: NotRequired[Lift]
    """The size of the effect on passes or scores."""
    changes: NotRequired[Changes]
    """A variant's tokens, cost and time against its baseline's. Only the eval's measure decides anything."""
    uses: NotRequired[list[Use]]
    """Its skills and MCP tools: those that other arms lack first, then the most used, and at most 20."""
    discovery: NotRequired[Discovery]
    """With `compare.discovery`, why a variant's skills did or did not help."""
    discoveryOf: NotRequired[str]
    """The cell of the variant whose skills this arm has in its rules. No gate applies to it."""
    checks: list[CheckTally]
    """Counts for each check."""
    effort: NotRequired[Effort]
    """Means over the counted attempts."""
    models: NotRequired[list[str]]
    """The models that answered its agent, as their provider names them."""
    seen: NotRequired[list[Seen]]
    """A variant's rules, skills and MCP tools: those that it adds first, and at most 20."""
    gateMissed: NotRequired[str]
    """Why this arm misses the gate."""
    gateNote: NotRequired[str]
    """How large a loss its pass of `notWorse` does not rule out."""


class Failure(TypedDict):
    attempt: str
    """The attempt's id, for `reeval logs`."""
    check: str
    """The check that failed, if one did."""
    message: str
    """What went wrong."""


class EvalVerdict(TypedDict):
    name: str
    """The eval."""
    outcome: NotRequired[RunOutcome]
    """Set once all of its attempts have ended."""
    note: NotRequired[str]
    """Such as an early stop."""
    measure: NotRequired[Measure]
    """What a compare tests; absent for passes."""
    margin: NotRequired[float]
    """The largest difference that does not matter."""
    testedRuns: NotRequired[int]
    """The `runs` that a compare's test was made for, which `reeval more` goes on from. Without it, it cannot."""
    toTell: NotRequired[ToTell]
    """What would give an even chance to settle each `can't tell yet`, if the results so far held."""
    arms: list[Arm]
    """One for each cell."""
    failures: list[Failure]
    """Failed attempts and infra errors, those of gated arms first, each distinct message once."""


class Spent(TypedDict):
    tokens: Tokens
    """Tokens of agents and judges."""
    usd: NotRequired[float]
    """Their cost; absent when a model has no known price."""


class Metrics(TypedDict):
    passPercent: NotRequired[float]
    """Passed over counted attempts."""
    seconds: dict[str, float]
    """Time by phase, summed over attempts."""
    tokens: Tokens
    """Tokens of agents and judges, in replaced tries too."""
    usd: NotRequired[float]
    """Their cost; absent when a model has no known price."""
    estimated: NotRequired[bool]
    """Some of the tokens are estimates, as an answer was cut."""
    spent: NotRequired[Spent]
    """In a run that took attempts over from another, what it spent itself."""
    cacheHits: int
    """Git trees and harnesses that the cache already held."""
    cacheMisses: int
    """Those that had to be fetched."""


class Workspace(TypedDict):
    source: str
    """The repository."""
    ref: NotRequired[str]
    """The branch, tag or commit that was asked for."""
    path: NotRequired[str]
    """The directory."""
    commit: NotRequired[str]
    """The commit that the ref resolved to."""
    tree: NotRequired[str]
    """The hash of the tree that attempts start from."""
    init: bool
    """Whether attempts get a git repository."""


class EnvironmentRecord(TypedDict):
    name: str
    """The environment."""
    digest: NotRequired[str]
    """A hash of what attempts get from it. It follows the tree, not the commit."""
    image: str
    """The sandbox image."""
    workspace: NotRequired[Workspace]
    """Its git workspace."""
    snapshot: NotRequired[str]
    """Whether its setup ran once for all attempts, and if not, why."""
    error: NotRequired[str]
    """Why it could not be prepared."""


class Usage(TypedDict):
    tokens: Tokens
    usd: float | None  # None when a model has no known price


class Try(TypedDict):
    """How one pod ended. It is stored as soon as it is known; everything else is worked out from these."""

    id: str  # of an attempt, or of a setup pod's build
    number: int  # from 1
    summary: Summary
    agent: NotRequired[Usage]
    total: NotRequired[Usage]  # with the judge's
    estimated: NotRequired[bool]  # some of its tokens are estimates, as an answer was cut
    imageID: NotRequired[str]
    rerun: NotRequired[list[int]]  # the places of the steps that it took again
    resumed: NotRequired[bool]  # it took up an earlier try's work, so no agent ran


class AttemptRecord(Summary):
    id: str
    eval: str
    cell: str
    case: str  # empty in an eval without cases
    run: int  # from 1
    tries: int
    tokens: NotRequired[Tokens]  # the agent's, in the last try
    usd: NotRequired[float]
    estimated: NotRequired[bool]  # some of its tokens are estimates, as an answer was cut
    imageID: NotRequired[str]
    setupBy: NotRequired[str]  # the try of the setup pod that worked for it
    ranIn: NotRequired[str]  # the record in which its agent ran, if that is an earlier one
    refills: NotRequired[int]  # `reeval more` ran it again after an infra error, in a run with this `testedRuns`


class RunningAttempt(TypedDict):
    id: str
    eval: str
    cell: str
    case: str
    run: int
    phase: Phase
    seconds: float
    setup: NotRequired[list[SetupRun]]


class Preparing(TypedDict):
    """A setup pod that runs now."""

    id: str
    what: str  # such as "setting up environment node-20"
    seconds: float
    setup: NotRequired[list[SetupRun]]


class Fingerprint(TypedDict):
    """Hashes of what a cell's results depend on, apart, so that a change between two runs can be named."""

    eval: str
    cell: str
    parts: dict[str, str]  # tree, environment, image, harness, checks; and imageID, where a pod showed it in time


class GitSource(TypedDict):
    """A git source of files, rules, skills, plugins or cases, and the commit that the run took it from."""

    source: str
    commit: str


class Origin(TypedDict, total=False):
    """The repository that holds the eval's own files."""

    commit: str
    branch: str
    repo: str
    dirty: bool  # tracked files differed from the commit


class Flip(TypedDict):
    """An attempt whose outcome a regrade changed."""

    attempt: str
    was: Outcome
    now: Outcome


class Overview(TypedDict):
    """A record without its attempts: enough for a list of runs."""

    version: int
    id: str  # unique among records, and sorts by time
    name: str
    namespace: str
    createdAt: str  # RFC 3339
    finishedAt: NotRequired[str]
    outcome: NotRequired[RunOutcome]
    message: str
    verify: bool
    retryOf: NotRequired[str]  # the record whose passes and fails this run kept
    regradeOf: NotRequired[str]  # the record whose agents' work this run graded again
    moreOf: NotRequired[str]  # the record whose attempts this run kept, and added to
    origin: NotRequired[Origin]
    counts: Counts
    metrics: Metrics
    environments: list[EnvironmentRecord]
    evals: list[EvalVerdict]


class Record(Overview):
    fingerprints: list[Fingerprint]
    models: dict[str, str]  # by harness id
    sources: NotRequired[list[GitSource]]
    warnings: NotRequired[list[str]]  # about the plan, such as what was left out of its skills
    flipped: NotRequired[list[Flip]]
    differences: NotRequired[dict[str, list[str]]]  # by variant's cell: what differs from its baseline, in sentences
    attempts: list[AttemptRecord]  # those that have ended, in plan order
    running: list[RunningAttempt]
    preparing: NotRequired[list[Preparing]]


def record_id(metadata: Mapping[str, str]) -> str:
    """An EvalRun's record, from its metadata: 20270103-012925-1f3c9a52."""
    created = metadata["creationTimestamp"].replace("-", "").replace(":", "").replace("T", "-")
    return f"{created[:15]}-{metadata['uid'][:8]}"


def overview_of(record: Record) -> Overview:
    return cast(Overview, {key: value for key, value in record.items() if key in Overview.__annotations__})
