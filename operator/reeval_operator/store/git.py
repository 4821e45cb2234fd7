"""Fetches one commit, or one directory of it, with the git program: libgit2 has no partial clone."""

import os
import re
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pygit2
import stamina

from reeval_operator import archive, links
from reeval_operator.api.sources import Git
from reeval_operator.archive import Entry
from reeval_operator.errors import InfraError
from reeval_operator.store import git_errors, trees

COMMAND_TIMEOUT = 600.0
_SETTINGS = ("-c", "fetch.unpackLimit=1", "-c", trees.STREAM_LARGE_FILES)
_SHA = re.compile(r"[0-9a-fA-F]{40}")


class Revision(NamedTuple):
    ref: str  # what to ask the server for
    commit: str


class Fetched(NamedTuple):
    commit: str
    tree: str  # of the directory; or a file's blob
    entries: list[Entry]


def is_pinned(ref: str | None) -> bool:
    return bool(_SHA.fullmatch(ref or ""))


def _has_loose_links(entries: list[Entry]) -> bool:
    tree = links.Tree(entries)
    return any(entry.kind == "link" and tree.real(entry.path) is None for entry in entries)


def _through_links(
    everything: list[trees.Leaf], directory: str, load: Callable[[list[trees.Leaf]], list[Entry]]
) -> list[Entry]:
    """Of the files outside the directory, only those that its links lead to are fetched."""
    leaves = {leaf.path: leaf for leaf in everything}
    unread = (Entry(leaf.path, leaf.kind) for leaf in everything if leaf.kind != "link")
    tree = links.Tree([*load([leaf for leaf in everything if leaf.kind == "link"]), *unread])
    found = list(tree.walk(directory, keep_inner_links=True))
    files = load([leaves[real]._replace(path=entry.path) for entry, real in found if real and entry.kind != "link"])
    return sorted([*files, *(entry for entry, _ in found if entry.kind == "link")], key=lambda entry: entry.path)


class GitServer:
    """`env` is git's whole environment, and holds any credential and proxy."""

    def __init__(self, source: Git, url: str, env: Mapping[str, str], scratch: Path | None = None) -> None:
        self._source, self._url, self._scratch = source, url, scratch
        self._env = {**env, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}

    def resolve(self) -> Revision:
        ref = self._source.ref or "HEAD"
        if is_pinned(ref):
            return Revision(ref.lower(), ref.lower())
        listing = self._git("/", "ls-remote", "--", self._url, ref, f"{ref}^{{}}")
        refs = {name: sha for sha, name in (line.split("\t", 1) for line in listing.splitlines())}
        # In git's own order. A clone made for CI has most branches only as `origin/NAME`.
        for name in (ref, f"refs/{ref}", f"refs/tags/{ref}", f"refs/heads/{ref}", f"refs/remotes/{ref}"):
            if name in refs:
                return Revision(name, refs.get(f"{name}^{{}}", refs[name]))
        raise git_errors.no_ref(ref, [name for name in refs if name.startswith("refs/remotes/")])

    @contextmanager
    def fetch(self, revision: Revision, *, follow_links: bool = False) -> Iterator[Fetched]:
        """The entries can be read while this is open. Nothing of the repository is kept.

        With `follow_links`, a link from the directory to elsewhere in the commit is replaced by what it leads to.
        """
        directory = self._source.directory
        with TemporaryDirectory(dir=self._scratch) as folder:
            pygit2.init_repository(folder, bare=True).config["remote.origin.url"] = self._url
            fetch = (*_SETTINGS, "fetch", "--no-tags", "--no-auto-gc", "--no-recurse-submodules")
            partial = ("--filter=blob:none",) if directory else ()
            self._git(folder, *fetch, "--depth=1", *partial, "origin", f"{revision.ref}:refs/wanted")
            repository = pygit2.Repository(folder)
            commit = repository.references["refs/wanted"].peel()
            if not isinstance(commit, pygit2.Commit):
                raise InfraError("SourceFailed", f'"{self._source.ref}" is a {commit.type_str}, not a commit')

            def load(leaves: list[trees.Leaf]) -> list[Entry]:
                if missing := {str(one.id) for one in leaves if one.kind != "submodule" and one.id not in repository}:
                    blobs = ("--no-write-fetch-head", *partial, "--stdin", "origin")
                    self._git(folder, "-c", "fetch.negotiationAlgorithm=noop", *fetch, *blobs, stdin="\n".join(missing))
                return trees.entries(repository, leaves)

            ref = self._source.ref or "HEAD"
            root, leaves = trees.leaves(commit, directory, ref)
            entries = load(leaves)
            if follow_links and directory and _has_loose_links(entries):
                entries = _through_links(trees.leaves(commit, "", ref)[1], directory, load)
            yield Fetched(str(commit.id), root, entries)

    @stamina.retry(on=lambda error: getattr(error, "transient", False), attempts=3, timeout=None, wait_initial=0.5)
    def _git(self, folder: str, *arguments: str, stdin: str = "") -> str:
        pipe = subprocess.PIPE
        # What is fetched arrives as one pack, so a limit on a file's size, in blocks, bounds it.
        bounded = ("sh", "-c", f'trap "" XFSZ; ulimit -f {archive.LARGEST // 512}; exec git "$@"', "git")
        with subprocess.Popen(
            [*bounded, *arguments],
            cwd=folder,
            env=self._env,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        ) as process:
            try:
                printed, said = process.communicate(stdin.encode(), COMMAND_TIMEOUT)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise InfraError("SourceFailed", "the fetch took over 10 minutes; narrow it with `path`") from None
        if process.returncode:
            raise git_errors.explain(said.decode(errors="replace"), self._source, self._env.get("REEVAL_GIT_PASSWORD"))
        return printed.decode(errors="replace")
