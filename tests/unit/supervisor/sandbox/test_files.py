import os

import pytest

from reeval_operator.contracts import pod_layout
from reeval_operator.supervisor.sandbox import files


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    for name in ("workspace", "home", "workspace-beside"):
        (tmp_path / name).mkdir()
    (tmp_path / "workspace-beside/own").write_text("the supervisor's own")
    monkeypatch.setattr(pod_layout, "WORKSPACE", f"{tmp_path}/workspace")
    monkeypatch.setattr(pod_layout, "HOME", f"{tmp_path}/home")
    monkeypatch.setattr(pod_layout, "VOLUMES", (pod_layout.WORKSPACE, pod_layout.HOME))
    return tmp_path


def write(path, **options):
    files.write(files.locate(path), [b"ours"], **options)


def read(path):
    return files.read(files.locate(path), 100)


def test_files_go_to_the_workspace_or_home_with_their_mode(root):
    write("a/b")
    write("~/bin/run", executable=True)
    write("~other")
    assert [os.access(root / path, os.X_OK) for path in ("workspace/a/b", "home/bin/run")] == [False, True]
    assert (root / "workspace/~other").read_bytes() == read("./a//b") == b"ours"


def test_a_link_within_the_volumes_is_followed(root):
    write("notes", link=f"{root}/home")
    write("notes/a")
    assert read("~/a") == read("notes/a") == b"ours"


@pytest.mark.parametrize(("link", "target", "path"), [("a", "own", "a"), ("a", "", "a/own"), ("a/b", "", "a/b/c/d")])
def test_a_link_that_leaves_is_not_read_and_is_replaced_by_a_write(root, link, target, path):
    write(link, link=f"{root}/workspace-beside/{target}")
    with pytest.raises(PermissionError):
        read(path)
    write(path)
    assert read(path) == b"ours"
    assert {one.name: one.read_text() for one in (root / "workspace-beside").iterdir()} == {
        "own": "the supervisor's own"
    }


@pytest.mark.parametrize("path", ["a", "a/b"])
@pytest.mark.parametrize(
    "plant", [os.mkfifo, lambda path: os.symlink("a", path), lambda path: os.makedirs(path / "b/c")]
)
def test_whatever_is_in_the_way_is_replaced_without_a_hang(root, plant, path):
    plant(root / "workspace/a")
    with pytest.raises(OSError, match=r"regular file|Not a directory|Too many levels"):
        read(path)
    write(path)
    assert read(path) == b"ours"


def test_a_hard_link_is_not_written_through(root):
    os.link(root / "workspace-beside/own", root / "workspace/a")
    write("a")
    assert (root / "workspace-beside/own").read_text() == "the supervisor's own"


def test_a_file_cannot_take_the_place_of_a_volume():
    with pytest.raises(IsADirectoryError):
        write(".")
