"""Fetches one commit, or one directory of it, with the git program: libgit2 has no partial clone."""

import os
import re
import signal
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pygit2
import stamina

from reeval_operator import archive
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
        for name in (ref, f"refs/tags/{ref}", f"refs/heads/{ref}"):
            if name in refs:
                return Revision(name, refs.get(f"{name}^{{}}", refs[name]))
        raise git_errors.no_ref(ref)

    @contextmanager
    def fetch(self, revision: Revision) -> Iterator[Fetched]:
        """The entries can be read while this is open. Nothing of the repository is kept."""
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
            root, leaves = trees.leaves(commit, directory, self._source.ref or "HEAD")
            if missing := {str(leaf.id) for leaf in leaves if leaf.kind != "submodule" and leaf.id not in repository}:
                blobs = ("--no-write-fetch-head", *partial, "--stdin", "origin")
                self._git(folder, "-c", "fetch.negotiationAlgorithm=noop", *fetch, *blobs, stdin="\n".join(missing))
            yield Fetched(str(commit.id), root, trees.entries(repository, leaves))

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
