"""What `file`, `directory` and a local `repo` become."""

import os
from contextlib import ExitStack

import pytest

from reeval_cli.launch.uploads import upload
from reeval_cli.manifests.choices import Choices
from reeval_cli.manifests.draft import draft
from reeval_operator import archive
from reeval_operator.api.run import EvalRunSpec
from reeval_operator.errors import InfraError, Invalid
from tests.support.cluster import HELLO
from tests.support.manifests import in_environment, repository, tree, write


class Cache:
    """Stands in for the operator's."""

    def __init__(self, folder):
        self.folder = folder

    def store(self, digest, blob):
        blob.seek(0)
        (self.folder / digest).write_bytes(blob.read())
        return True

    def entries(self, digest):
        with ExitStack() as stack:
            found = stack.enter_context(archive.opened(self.folder / digest))
            return {entry.path: (entry.kind, entry.target or entry.read()) for entry in found}


@pytest.fixture
def cache(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def sent(tmp_path, cache):
    """The environment as the cluster gets it."""

    def send(environment, **spec):
        made = draft([write(tmp_path, in_environment(environment, **spec))], Choices(), needs_keys=True)
        upload(made, spec := made.spec.to_json(), cache)
        EvalRunSpec.model_validate(spec)
        return spec["environments"][0]["spec"]

    return send


def test_a_file_is_one_entry_with_its_bytes_and_its_executable_bit(tmp_path, sent, cache):
    (tmp_path / "tool").write_bytes(b"\x00\xff\r\n")
    (tmp_path / "tool").chmod(0o700)
    (file,) = sent({"files": [{"path": "bin/tool", "file": "tool"}]})["files"]
    assert file.keys() == {"path", "blob"}
    assert cache.entries(file["blob"]) == {archive.ONE_FILE: ("executable", b"\x00\xff\r\n")}


@pytest.mark.parametrize(
    ("fields", "kept"),
    [
        ({}, {".gitignore", "NOTES.md", "src/a.js", "src/build/b.js"}),
        ({"glob": ["!NOTES.md", "!src", "a.js", "node_modules/"]}, {"src/a.js"}),
        (
            {"glob": ["*.js"], "defaultIgnores": False},
            {"src/a.js", "src/build/b.js", "build/c.js", "node_modules/d.js"},
        ),
    ],
)
def test_globs_and_default_ignores_select_a_directorys_files(tmp_path, sent, cache, fields, kept):
    names = [".gitignore", "NOTES.md", "src/a.js", "src/build/b.js", "build/c.js", "node_modules/d.js", ".git/e.js"]
    os.mkfifo(tree(tmp_path / "project", dict.fromkeys(names, "")) / "pipe")
    (file,) = sent({"files": [{"path": ".", "directory": "project", **fields}]})["files"]
    assert file.keys() == {"path", "blob"}
    assert cache.entries(file["blob"]).keys() == kept


def test_the_digest_ignores_times_and_where_the_directory_is(tmp_path, sent):
    for name in "ab":
        tree(tmp_path / name, {"x": "1", "y/z": "2"})
    os.utime(tmp_path / "a/x", (0, 0))
    one, other = sent({"files": [{"path": name, "directory": name} for name in "ab"]})["files"]
    assert one["blob"] == other["blob"]


def test_a_link_stays_a_link_and_never_leads_out(tmp_path, sent, cache):
    project = tree(tmp_path, {"project/src/a": "inside", "private": "outside"}) / "project"
    (project / "alias").symlink_to("src")
    (project / "src/out").symlink_to("../../private")
    source = {"path": ".", "directory": "project"}
    with pytest.raises(Invalid, match=r'leads out of .*glob: \["!/src/out"\]'):
        sent({"files": [source]})
    (file,) = sent({"files": [source | {"glob": ["!/src/out"]}]})["files"]
    assert cache.entries(file["blob"]) == {"alias": ("link", "src"), "src/a": ("file", b"inside")}


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ({"file": "absent"}, "absent does not exist"),
        ({"file": "project"}, "use `directory`"),
        ({"file": "pipe"}, "not a regular file"),
        ({"directory": "project/a"}, "use `file`"),
        ({"directory": "project", "glob": ["*.rs"]}, "no file in"),
        ({"git": {"repo": "project"}}, "not the top of a git repository"),
        ({"git": {"repo": "github.com/a/b"}}, "not an https or ssh URL"),
    ],
)
def test_a_wrong_path_is_a_mistake_at_its_line(tmp_path, sent, source, said):
    os.mkfifo(tree(tmp_path, {"project/a": ""}) / "pipe")
    with pytest.raises(Invalid, match=rf"evals.yaml:\d+: .*{said}"):
        sent({"files": [{"path": "a", **source}]})


def test_a_folder_that_is_no_skill_is_found_before_the_run(tmp_path, sent):
    tree(tmp_path, {"skill/README.md": ""})
    with pytest.raises(Invalid, match=r"it has no SKILL\.md"):
        sent({"skills": [{"name": "mine", "directory": "skill"}]})


def test_paths_are_relative_to_the_file_that_names_them(tmp_path):
    tree(tmp_path, {"shared/rules.md": "", "run/task.md": ""})
    base = {"apiVersion": "reeval.dev/v1alpha1", "kind": "Environment", "metadata": {"name": "base"}}
    write(tmp_path / "shared", base | {"spec": {"rules": {"file": "rules.md"}}})
    write(tmp_path / "run", in_environment({"extends": "base", "files": [{"path": "a", "file": "task.md"}]}))
    assert len(draft([tmp_path / "shared", tmp_path / "run"], Choices(), needs_keys=True).listings) == 2


def test_a_local_repository_gives_its_commit_not_its_work_tree(tmp_path, sent, cache, monkeypatch):
    commit = repository(tmp_path / "repo", {"app/a": "committed", "other": ""})
    tree(tmp_path / "repo", {"app/a": "edited"})
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))  # as in a git hook
    for ref in (None, "v1.0.0", commit):
        uploaded = sent({"workspace": {"repo": "./repo", "ref": ref, "path": "app"}})["workspace"]["uploaded"]
        assert (uploaded["commit"], cache.entries(uploaded["blob"])) == (commit, {"a": ("file", b"committed")})
    with pytest.raises(InfraError, match='no ref "v9"'):
        sent({"workspace": {"repo": "./repo", "ref": "v9"}})


def test_fetch_client_uses_the_users_git_and_sends_no_credential(tmp_path, sent, monkeypatch):
    commit = repository(tmp_path / "repo", {"a": ""})
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{tmp_path}/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "https://git.test/")
    given = {"repo": "https://git.test/repo", "fetch": "client", "token": {"fromEnv": "REEVAL_TEST_UNSET"}}
    workspace = sent({"workspace": given})["workspace"]
    assert (workspace.keys(), workspace["uploaded"]["commit"]) == ({"repo", "uploaded"}, commit)


def test_an_absent_optional_source_selects_nothing(tmp_path, sent, cache):
    repository(tmp_path / "repo", {"a": ""})
    sources = [{"file": "absent"}, {"directory": "absent"}, {"git": {"repo": "repo", "path": "absent"}}]
    for file in sent({"files": [{"path": "a", "optional": True, **source} for source in sources]})["files"]:
        assert (file["optional"], file["glob"], cache.entries(file["blob"])) == (True, ["*"], {})


def test_large_inline_files_go_up_as_blobs_unless_they_hold_variables(sent, cache):
    text = "$(name) " * 200_000
    small, large = sent({"files": [{"path": "a", "content": "a"}, {"path": "b", "content": text}]})["files"]
    assert (small["content"], cache.entries(large["blob"])) == ("a", {archive.ONE_FILE: ("file", text.encode())})
    with pytest.raises(Invalid, match="Kubernetes stores at most"):
        sent({}, evals=[HELLO | {"files": [{"path": "b", "content": text}]}])
