"""OpenCode."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

from reeval_operator.contracts import pod_layout
from reeval_operator.harnesses.base import NO_KEY, OWN, RELAY
from reeval_operator.harnesses.shared import events, mcp
from reeval_operator.harnesses.shared.cli import MODULES, NPM_INSTALL, Cli, place_binary
from reeval_operator.harnesses.shared.events import Meaning
from reeval_operator.providers.loose import Json, dig, mapping, text

if TYPE_CHECKING:
    from reeval_operator.contracts.attempt import Event, Layer

RIPGREP = "@vscode/ripgrep@1.18.0"  # its search and skill tools need `rg`, and would download it in each attempt

_STUB = "node_modules/opencode-ai/bin/opencode.exe"
_BUILDS = "node_modules/opencode-linux"
_CONFIG = f"{OWN}/opencode.json"
_FOLDER = "~/.config/opencode"
_PATCHED = re.compile(r"^\*\*\* (?:Add File|Update File|Delete File|Move to): (.+)$", re.MULTILINE)


class OpenCode(Cli):
    package = "opencode-ai"
    version = "1.19.5"
    after_install = (
        f"{NPM_INSTALL} {RIPGREP}",
        "mkdir tools",
        "mv node_modules/@vscode/ripgrep-linux-*/bin/rg tools/",
        # The baseline build runs on nodes without AVX2 too.
        place_binary(_STUB, f"{_BUILDS}-x64-baseline/bin/opencode", f"{_BUILDS}-*64/bin/opencode"),
        f"if [ -e {_STUB} ]; then rm -rf {_BUILDS}-*; fi",
    )
    program = "opencode"
    needs = "glibc 2.17 or later, as in Debian or Ubuntu but not Alpine"
    efforts = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
    rules_file = f"{_FOLDER}/AGENTS.md"
    skills_folder = f"{_FOLDER}/skills"
    plugin_manifests = ("package.json", "index.js", "index.ts")

    def launcher(self) -> str:
        return (
            f'PATH="$PATH:{pod_layout.HARNESS}/tools" {MODULES}/.bin/opencode' if self.agent["blob"] else self.program
        )

    def settings(self) -> list[Layer]:
        name, provider = self._provider()
        config = {
            "provider": {name: provider},
            "mcp": {server["name"]: _server(mcp.entry(server)) for server in self.agent["mcp"]},
            "plugin": [f"file://{path}" for path in self.plugin_paths().values()],
            "permission": {"webfetch": "deny", "websearch": "deny"} if self.agent["restricted"] else {},
            "snapshot": False,  # its undo history, kept with git
        }
        # With these in place, it does not install its plugin SDK from npm at each start.
        sdk = {"dependencies": {"@opencode-ai/plugin": "*"}}
        return [
            {"path": f"~/{_CONFIG}", "content": json.dumps(config)},
            {"path": f"{_FOLDER}/node_modules/.keep", "content": ""},
            {"path": f"{_FOLDER}/package-lock.json", "content": json.dumps({"packages": {"": sdk}})},
        ]

    def _provider(self) -> tuple[str, Json]:
        effort = self.agent["effort"] or ""
        name, path, options = {
            "anthropic": ("anthropic", "/v1", {"effort": effort}),
            "gemini": ("google", "/v1beta", {"thinkingConfig": {"thinkingLevel": effort}}),
            "openai": ("openai", "/v1", {"reasoningEffort": effort}),
        }[self.route["protocol"]]
        provider: Json = {
            "options": {"baseURL": RELAY + path, "apiKey": NO_KEY, "timeout": False},
            "models": {self.route["model"]: {"variants": {effort: options}} if effort else {}},
        }
        if name == "openai" and self.route["host"] != "api.openai.com":  # other servers are sure to speak only Chat
            return "compatible", provider | {"npm": "@ai-sdk/openai-compatible"}
        return name, provider

    def env(self) -> dict[str, str]:
        switches = ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD")
        return {"OPENCODE_CONFIG": f"{pod_layout.HOME}/{_CONFIG}"} | {
            f"OPENCODE_DISABLE_{name}": "1" for name in switches
        }

    def arguments(self) -> list[str]:
        options = {
            "model": f"{self._provider()[0]}/{self.route['model']}",
            "variant": self.agent["effort"],
            "session": self.session,
            "title": "reeval",  # or it asks the model for one
        }
        return ["run", "--format=json", "--auto", "--thinking", *(f"--{k}={v}" for k, v in options.items() if v)]

    def translate(self, event: Json) -> list[Event]:
        self.join(text(event, "sessionID"))
        part = mapping(event, "part")
        match text(event, "type"):
            case "text":
                return events.said("text", text(part, "text"))
            case "reasoning":
                return events.said("reasoning", text(part, "text"))
            case "tool_use":
                state = mapping(part, "state")
                ok = state.get("status") == "completed" and not dig(state, "metadata", "exit")
                self.begin_call(text(part, "callID"), text(part, "tool"), mapping(state, "input"))
                return self.end_call(text(part, "callID"), text(state, "output") or text(state, "error"), ok=ok)
            case "error":
                return events.failed(text(event, "error", "data", "message") or text(event, "error", "name"))
        return []

    def meaning(self, tool: str, arguments: Json) -> Meaning:
        paths = [text(arguments, key) for key in ("filePath", "path")]
        match tool:
            case "bash":
                return {"kind": "command", "command": text(arguments, "command")}
            case "write" | "edit" | "multiedit" | "apply_patch":
                return events.on_files("edit", paths + _PATCHED.findall(text(arguments, "patchText")))
            case "read" | "list" | "glob" | "grep":
                return events.on_files("read", paths)
            case "skill":
                return events.skill(text(arguments, "name"))
        server, _, name = tool.partition("_")
        if name and any(server == each["name"] for each in self.agent["mcp"]):
            return {"kind": "mcp", "server": server, "mcpTool": name}
        return {"kind": "other"}


def _server(entry: Json) -> Json:
    timeout = {"timeout": mcp.START_TIMEOUT * 1000}
    if "url" in entry:
        return {"type": "remote", "url": entry["url"], "oauth": False, **timeout}
    return {"type": "local", "command": [entry["command"], *entry["args"]], **timeout}


HARNESS = OpenCode
