"""Makes .venv, or mends it, on a machine that has only some Python 3. The Makefile runs this before each target.

It runs on Python 3.8, with the standard library alone. Whatever it fetches, it says so first.
"""

from __future__ import annotations

import argparse
import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT / "cli"))

from reeval_cli.cluster import machine  # noqa: E402

VENV = ROOT / ".venv"
STAMP = VENV / ".installed"  # holds the checkout's path, then a digest of the files that were installed from
LOCK = ROOT / "requirements/dev.txt"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "reeval"
FETCHED = CACHE / "python"
FETCHED_VERSION = "3.13"
# A Python that was built by hand often lacks one of these modules.
PROBE = """import ctypes, os, sqlite3, ssl, sys
if sys.version_info >= (3, 11, 4): print(os.path.realpath(sys.executable))"""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(*command: str | Path, **variables: str) -> None:
    words = [str(word) for word in command]
    if subprocess.run(words, cwd=ROOT, env={**os.environ, **variables}).returncode:
        sys.exit(f"error: `{shlex.join(words)}` failed, as it says above. Mend that, and run make again.")


def if_suitable(python: str | Path) -> str | None:
    """Returns the real path of a Python that can run the project, and None for any other."""
    try:
        return subprocess.run([str(python), "-I", "-c", PROBE], capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None


def find_pip(scratch: Path) -> list[str | Path]:
    """Returns a command that runs pip. Debian and Ubuntu ship Python without it, and without ensurepip."""
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    if not machine.failure_of(sys.executable, "-m", "venv", str(scratch / "venv")):
        return [scratch / "venv/bin/python", "-m", "pip"]
    version = f"{sys.version_info[0]}.{sys.version_info[1]}"
    if os.geteuid() == 0 and shutil.which("apt-get"):
        say(f"This Python has no pip. Installing with apt-get: python{version}-venv")
        run("apt-get", "update", "-qq")
        run("apt-get", "install", "-y", "-qq", f"python{version}-venv", DEBIAN_FRONTEND="noninteractive")
        run(sys.executable, "-m", "venv", "--clear", scratch / "venv")
        return [scratch / "venv/bin/python", "-m", "pip"]
    if machine.why_no_docker():
        sys.exit(
            f"error: {sys.executable} has no pip. Install it (in Debian and Ubuntu, python3-venv), or start Docker."
        )
    image = f"python:{version}-slim"
    say(f"This Python has no pip. Borrowing the one in Docker's image {image}")
    read_wheel = "cat /usr/local/lib/python3*/ensurepip/_bundled/pip-*.whl"
    run("sh", "-c", 'docker run --rm "$1" sh -c "$2" >"$3"', "-", image, read_wheel, scratch / "pip.whl")
    return [sys.executable, scratch / "pip.whl/pip"]


def fetch_python(libraries: Path) -> str:
    """Installs Python from conda-forge, with the py-rattler in `libraries`."""
    shutil.rmtree(FETCHED, ignore_errors=True)
    arguments = (FETCHED, CACHE / "conda", f"python={FETCHED_VERSION}")
    path = os.pathsep.join([str(libraries), str(ROOT / "cli")])
    run(sys.executable, "-m", "reeval_cli.cluster.conda", *arguments, PYTHONPATH=path)
    (FETCHED / ".whole").touch()
    return str(FETCHED / "bin/python3")


def create(python: str | None) -> None:
    """Makes an empty .venv with uv in it. Without a `python`, it fetches one."""
    if not python:
        say(
            f"The project needs Python 3.11.4 or later, with ssl, sqlite3 and ctypes. {sys.executable} "
            f"({sys.version.split()[0]}) will not do.\n"
            f"Installing from conda-forge into {FETCHED}: python={FETCHED_VERSION}"
        )
    with tempfile.TemporaryDirectory(prefix=".venv-", dir=ROOT) as folder:  # /tmp may forbid running programs
        scratch = Path(folder)
        wanted = ["uv"] if python else ["uv", "py-rattler"]
        options = ["--quiet", "--disable-pip-version-check", "--only-binary=:all:", "--target", scratch / "lib"]
        settings = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0", "PIP_ROOT_USER_ACTION": "ignore"}
        run(*find_pip(scratch), "install", *options, *wanted, **settings)
        python = python or fetch_python(scratch / "lib")
        say(f"Making .venv with {python}")
        run("rm", "-rf", VENV)
        run(scratch / "lib/bin/uv", "venv", "--quiet", "--seed", "--no-project", "--python", python, VENV)
        (scratch / "lib/bin/uv").rename(VENV / "bin/uv")  # This comes last, so a .venv that has uv is whole.


def stamp_lines() -> list[str]:
    return STAMP.read_text().splitlines() if STAMP.exists() else []


def ensure_venv(insist: bool) -> None:
    """Keeps a .venv that works, unless told to `insist` on this Python and it was made with another."""
    current = if_suitable(VENV / "bin/python") if (VENV / "bin/uv").exists() else None
    if stamp_lines()[:1] not in ([], [str(ROOT)]):  # The checkout has moved, and the scripts name the old path.
        current = None
    if current and not insist:
        return
    python = if_suitable(sys.executable)
    if not python and (FETCHED / ".whole").exists():
        python = if_suitable(FETCHED / "bin/python3")
    if not current or current != python:
        create(python)


def ensure_packages() -> None:
    wanted = [str(ROOT), hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + LOCK.read_bytes()).hexdigest()]
    if stamp_lines() != wanted:
        say("Installing the project and its locked packages into .venv")
        options = ("--quiet", "--compile-bytecode", "--python", VENV)
        run(VENV / "bin/uv", "pip", "install", *options, "--requirements", LOCK, "--editable", ROOT)
        # Where PYTHONDONTWRITEBYTECODE is set, every command would otherwise compile the project again.
        run(VENV / "bin/python", "-m", "compileall", "-q", "cli", "operator")
        STAMP.write_text("\n".join(wanted))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--insist", action="store_true", help="replace a .venv that was made with another Python")
    parser.add_argument("--for-cluster", action="store_true", help="stop at once where no cluster can run")
    parser.add_argument("--empty", action="store_true", help="install no packages")
    options = parser.parse_args()
    if options.for_cluster and (cause := machine.obstacle()):
        sys.exit(f"error: the throwaway cluster cannot run here: {cause}.\n`make test-unit` needs neither.")
    ensure_venv(options.insist)
    if not options.empty:
        ensure_packages()


if __name__ == "__main__":
    main()
