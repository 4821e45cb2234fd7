"""A small project in which a scripted model makes known mistakes, and real pytest, tsc and MCP errors follow."""

import re
import shlex
import subprocess
import tarfile
import uuid
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from tests.support import model_server_tour as tour
from tests.support.model_server import Call, Say
from tests.support.npm_server import FOLDER

TYPESCRIPT = "5.9.3"
_TARBALL = FOLDER / f"typescript-{TYPESCRIPT}.tgz"
_TSC_FILES = ("_tsc.js", "lib.es5.d.ts", "lib.decorators.d.ts", "lib.decorators.legacy.d.ts")

PYTEST = "PYTHONPATH=tools python3 -m pytest -p no:cacheprovider test_app.py"
TSC = "node tools/_tsc.js --noEmit --skipLibCheck --lib es5 app.ts"
PROJECT = {
    "sdk.py": "class Client:\n    def fetch(self):\n        return 3\n",
    "sdk.ts": "export class Client { fetch() { return 3 } }\n",
    "test_app.py": "import app\n\n\ndef test_tide():\n    assert app.tide() == 3\n",
}
STEPS = [
    {"send": "Report the tide. This is case $(case)."},
    {"name": "pytest", "run": PYTEST},
    {"name": "tsc", "run": TSC},
    {"name": "asks the server", "calledMcp": {"server": "tides", "tool": "height", "ok": True}},
    {"name": "has the SDK", "hasFile": {"path": "sdk.py"}},
]
# The rarest comes first, so that the order of the causes cannot be that of the attempts.
CASES = ["unit-1", "removed-1", "invented-1", "mended-1", "invented-2", "removed-2", "invented-3"]


def fetch() -> None:
    if not _TARBALL.exists():
        subprocess.run(["npm", "pack", "--silent", f"typescript@{TYPESCRIPT}"], cwd=FOLDER, check=True)


def tools() -> dict[str, str]:
    """The files of tsc, and of the pytest that runs this test."""
    assert _TARBALL.exists(), "first run, outside the cluster: python -m tests.support.prepare"
    with tarfile.open(_TARBALL) as archive:
        files = {name: archive.extractfile(f"package/lib/{name}").read().decode() for name in _TSC_FILES}
    for package in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        folder = Path(find_spec(package).origin).parent
        files |= {str(path.relative_to(folder.parent)): path.read_text() for path in folder.rglob("*.py")}
    files[f"pluggy-{version('pluggy')}.dist-info/METADATA"] = f"Name: pluggy\nVersion: {version('pluggy')}\n"
    return files | {"py.py": Path(find_spec("py").origin).read_text()}


def mcp_server():
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError

    made = MCPServer("tides", log_level="CRITICAL")

    @made.tool(description="Gives the tide's height.")
    def height(unit: str) -> str:
        if unit != "metres":
            raise ToolError(f"heights come in metres, not in {unit} (request {uuid.uuid4()})")
        return "3"

    @made.tool(description="Lists the stations.")
    def stations() -> str:
        return "Dover"

    return made


def script(kind: str):
    """Each case spells its mistake differently: on another line, and through another variable."""

    def coding(number: int, python: str, typescript: str, then: str) -> list[Call]:
        gap, name = "\n" * number, "client" + "x" * number
        files = {
            "app.py": f"import sdk\n{gap}def tide():\n    {name} = sdk.Client()\n    return {name}.{python}()\n",
            "app.ts": f"import {{ Client }} from './sdk'\n{gap}const {name} = new Client()\n{name}.{typescript}()\n",
        }
        writes = "".join(f"printf %s {shlex.quote(text)} >{path}; " for path, text in files.items())
        return [tour.run(kind, writes + "true"), *([tour.run(kind, then)] if then else [])]

    def asking(unit: str) -> Call:
        echo = tour.echo(kind, "tides")
        return Call(echo.tool.replace("echo", "height"), {"unit": unit}, namespace=echo.namespace)

    def answer(request):
        if not (case := re.search(r"This is case (\w+)-(\d)", request.text)):
            return Say("A title.")
        number = int(case[2])
        invented, right = coding(number, "fetch_all", "fetch", PYTEST), coding(number, "fetch", "fetch", "")
        calls = {
            "invented": [*invented, asking("metres")],
            "removed": [*coding(number, "fetch", "fetchLegacy", TSC), asking("metres")],
            "unit": [*right, asking("fathoms")],
            "mended": [*invented, *coding(number, "fetch", "fetch", PYTEST), asking("fathoms"), asking("metres")],
        }[case[1]]
        return calls[request.results] if request.results < len(calls) else Say("Done.")

    return answer
