"""`reeval more` and `reeval shell`, from the command to its exit."""

from tests.bench.reports import REEVAL
from tests.support.cluster import HELLO, agent, call
from tests.support.timing import command, timed

ADDED = 4


def more(release, kept):
    """What a top-up costs must follow what it adds, and not what it keeps."""
    first = release.run(harnesses=[agent("echo hello >hello.txt")], evals=[HELLO], runs=kept)
    cli, record = timed(command, release, "more", first.id, f"--runs={kept + ADDED}")
    kubectl, last = timed(lambda: release.run(moreOf=record["id"], runs=kept + 2 * ADDED))
    assert (record["counts"]["passed"], last.record["counts"]["passed"]) == (kept + ADDED, kept + 2 * ADDED)
    print(f"more, {ADDED} attempts added to {kept}: CLI {cli:.2f} s, kubectl {kubectl:.2f} s")


def shell(release, files):
    run = release.attempt(f"mkdir out; for n in $(seq {files}); do echo $n >out/$n; done").wait()
    took, done = timed(lambda: call(REEVAL, "shell", "-n", release.namespace, run.id, "--", "ls", "out", stdin=""))
    assert len(done.stdout.split()) == files
    print(f"shell, one command among {files:,} files that the agent wrote: {took:.2f} s")


def main(release):
    for size in (1, 10):
        more(release, 8 * size)
        shell(release, 1000 * size)
