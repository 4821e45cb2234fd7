"""bootstrap.py and the Makefile, in a scratch checkout. Stand-ins take the place of what would be downloaded."""

import ast
import importlib.util
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EARLY = ["bootstrap.py", *(f"cli/reeval_cli/cluster/{name}.py" for name in ("__init__", "machine", "conda"))]
UV = """#!/bin/sh
echo "$1" >>uv.log
[ "$1" = pip ] || { mkdir -p "$7/bin" && ln -s "$6" "$7/bin/python"; }
"""
PIP = """import pathlib, shutil, sys
target = pathlib.Path(sys.argv[sys.argv.index("--target") + 1])
(target / "bin").mkdir(parents=True)
shutil.copy("uv", target / "bin")
if "py-rattler" in sys.argv:
    shutil.copy("rattler.txt", target / "rattler.py")
"""
RATTLER = """import shutil, sys
class VirtualPackage: detect = list
Gateway = dict
async def solve(channels, packages, **_):
    assert (channels, packages) == (["conda-forge"], ["python=3.13"])
async def install(records, prefix, **_):
    (prefix / "bin").mkdir(parents=True)
    shutil.copy("newer", prefix / "bin/python3")
"""


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def python_at(path):
    """Makes a suitable Python that is not the one that runs the tests."""
    return program(path, f"#!/bin/sh\necho {path}\n")


def load(checkout):
    spec = importlib.util.spec_from_file_location("bootstrap", checkout / "bootstrap.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    root = tmp_path / "check out"
    for name in (*EARLY, "cli/reeval_cli/__init__.py", "Makefile", ".ci/in-docker", "pyproject.toml"):
        program(root / name, (ROOT / name).read_text())
    program(root / "requirements/dev.txt", "")
    (root / "operator").mkdir()
    for name, text in {"uv": UV, "pip.py": PIP, "rattler.txt": RATTLER}.items():
        program(root / name, text)
    python_at(tmp_path / "cache/reeval/python/bin/python3").rename(root / "newer")
    (tmp_path / "bin").mkdir()
    for name in ("make", "sh", "rm", "mkdir", "ln", "cat", "dirname"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    (tmp_path / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    monkeypatch.setenv("PYTHONPATH", str(root))
    monkeypatch.syspath_prepend(root)
    for name in ("PYTHON", "MAKEFLAGS", "MAKELEVEL", "BESIDE", "ONLY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return root


def make(checkout, *arguments):
    return subprocess.run(["make", *arguments], cwd=checkout, capture_output=True, text=True)


def work_done_by(checkout, *arguments):
    (checkout / "uv.log").write_text("")
    done = make(checkout, "venv", *arguments)
    assert done.returncode == 0, done.stderr
    return (checkout / "uv.log").read_text().split()


def test_what_runs_before_a_python_is_fetched_is_python_3_8():
    for name in EARLY:
        ast.parse((ROOT / name).read_text(), feature_version=(3, 8))


def test_each_run_does_only_what_is_missing(checkout):
    assert work_done_by(checkout) == ["venv", "pip"]
    assert work_done_by(checkout) == work_done_by(checkout, "PYTHON=python3") == []
    (checkout / "requirements/dev.txt").write_text("six==1.17.0")
    assert work_done_by(checkout) == ["pip"]
    assert work_done_by(checkout.rename(checkout.with_name("moved"))) == ["venv", "pip"]


@pytest.mark.parametrize("damage", ["no uv", "no Python", "too old", "another Python"])
def test_a_stale_venv_is_made_again_with_the_python_that_was_named(checkout, damage, tmp_path):
    work_done_by(checkout)
    python = checkout / ".venv/bin/python"
    (checkout / ".venv/bin/uv" if damage == "no uv" else python).unlink()
    if damage == "too old":
        program(python, "#!/bin/sh\n")
    if damage == "another Python":
        python.symlink_to(python_at(tmp_path / "other"))
        assert work_done_by(checkout) == []
    assert work_done_by(checkout, "PYTHON=python3") == ["venv", "pip"]
    assert python.resolve() == Path(sys.executable).resolve()


def test_a_python_that_is_too_old_fetches_another_once_after_saying_so(checkout, capfd):
    bootstrap = load(checkout)
    bootstrap.PROBE = bootstrap.PROBE.replace("(3, 11, 4)", "(4,)")
    for _ in range(2):
        shutil.rmtree(checkout / ".venv", ignore_errors=True)
        bootstrap.ensure_venv(insist=False)
        assert (checkout / ".venv/bin/python").resolve() == bootstrap.FETCHED / "bin/python3"
    said = capfd.readouterr().err
    assert said.startswith("The project needs Python 3.11.4") and said.count("from conda-forge") == 1


def test_a_python_without_pip_borrows_dockers_or_says_what_to_install(checkout, monkeypatch, tmp_path):
    bootstrap = load(checkout)
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    python = program(tmp_path / "python", f'#!/bin/sh\n[ "$2" != venv ] && exec {sys.executable} "$@"\n')
    monkeypatch.setattr(sys, "executable", str(python))
    with pytest.raises(SystemExit, match=r"has no pip.*python3-venv"):
        bootstrap.find_pip(tmp_path)
    with zipfile.ZipFile(wheel := tmp_path / "bundled.whl", "w") as archive:
        archive.writestr("pip/__main__.py", "print('pip 1')")
    program(tmp_path / "bin/docker", f'#!/bin/sh\n[ "$1" = info ] || cat {wheel}\n')
    assert subprocess.check_output([*bootstrap.find_pip(tmp_path), "--version"]).startswith(b"pip ")


@pytest.mark.parametrize("goal", [[], ["demo"], ["test"]])
def test_where_no_cluster_can_run_that_is_the_first_message_and_nothing_is_fetched(checkout, goal, tmp_path):
    program(tmp_path / "bin/docker", "#!/bin/sh\necho permission denied >&2; exit 1\n")
    program(tmp_path / "bin/unshare", "#!/bin/sh\nexit 1\n")
    done = make(checkout, *goal)
    assert done.returncode and not done.stdout and not (checkout / ".venv").exists()
    assert "needs Docker, or root on Linux, but `docker info` fails (permission denied)" in done.stderr.splitlines()[0]


def test_without_a_python_make_says_so(checkout):
    assert make(checkout, "PYTHON=absent").stderr.startswith("error: `absent` is missing")


def test_with_docker_the_cluster_tests_run_in_a_container(checkout, tmp_path):
    program(tmp_path / "bin/docker", '#!/bin/sh\necho "$@"\n')
    done = make(checkout, "test", "BESIDE=lint")
    assert "privileged container" in done.stderr and not (checkout / ".venv").exists()
    assert done.stdout.startswith("run ") and done.stdout.endswith(" test-here ONLY= BESIDE=lint\n")
