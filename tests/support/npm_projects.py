"""Real npm projects, locked and kept with their packages, so that `npm ci` works in the sealed cluster."""

import json
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler

from tests.support import npm_server
from tests.support.model_server import Served

FOLDER = npm_server.FOLDER.with_name("npm-projects")
_SMALL = ["react@18.3.1", "react-dom@18.3.1", "eslint@9.17.0", "prettier@3.4.2"]
PROJECTS = {
    "small": _SMALL,
    "large": [
        *_SMALL,
        "typescript@5.7.2",
        "@mui/material@6.3.0",
        "@mui/icons-material@6.3.0",
        "jest@29.7.0",
        "next@15.1.3",
    ],
}


def fetch():
    for name, wanted in PROJECTS.items():
        folder = FOLDER / name
        if not (folder / "tarballs.json").exists():
            folder.mkdir(parents=True, exist_ok=True)
            _npm(folder, "install", "--package-lock-only", "--no-audit", "--omit=optional", "--prefix=.", *wanted)
            packages = {_spelt(*item) for item in _lock(folder)["packages"].items() if _is_needed(*item)}
            packed = json.loads(_npm(folder, "pack", "--json", *sorted(packages)))
            tarballs = {one["id"]: one["filename"] for one in (packed.values() if isinstance(packed, dict) else packed)}
            (folder / "tarballs.json").write_text(json.dumps(tarballs))


def _npm(folder, *arguments):
    return subprocess.run(
        ["npm", "--loglevel=error", *arguments], cwd=folder, check=True, stdout=subprocess.PIPE
    ).stdout


def _lock(folder):
    return json.loads((folder / "package-lock.json").read_text())


def _is_needed(path, entry):
    return path and not entry.get("optional")


def _spelt(path, entry):
    return f"{entry.get('name', path.rpartition('node_modules/')[2])}@{entry['version']}"


class _Files(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass


class Tarballs(Served):
    def __init__(self, address):
        assert FOLDER.exists(), "first run, outside the cluster: python -m tests.support.prepare bench"
        super().__init__((address, 0), partial(_Files, directory=FOLDER))

    def project(self, name):
        """Its files, with a lock that points here."""
        folder = FOLDER / name
        lock, tarballs = _lock(folder), json.loads((folder / "tarballs.json").read_text())
        for path, entry in lock["packages"].items():
            if _is_needed(path, entry):
                entry["resolved"] = f"http://npm.test:{self.port}/{name}/{tarballs[_spelt(path, entry)]}"
        return {"package.json": (folder / "package.json").read_text(), "package-lock.json": json.dumps(lock)}
