"""Skills as their authors write them."""


def skill(name, more=""):
    return f"---\nname: {name}\ndescription: Reads tide tables.\n{more}---\nRead the table.\n"


def _with(frontmatter):
    return f"---\n{frontmatter}\n---\nRead the table.\n"


def mark(folder):
    """The text that only this folder's description holds."""
    return f"of-{folder}-only"


_FRONTMATTER = {
    "colon": "name: colon\ndescription: {}: heights and times.",
    "tide-tables": "name: Tide Tables\ndescription: {}",
    "sea_ports": "name: sea_ports\ndescription: {}",
    "chinese": "name: 潮汐表\ndescription: {}",
    "scoped": "name: acme:tides\ndescription: {}",
    "nameless": "description: {}",
    "number": "name: 2048\ndescription: {}",
    "hint": "name: hint\ndescription: {}\nargument-hint: [port] [day]",
    "backtick": "name: backtick\ndescription: `tides` {}",
    "brackets": "name: brackets\ndescription: [{}, more]",
    "two-lines": "name: two-lines\ndescription: First\n  second: {}",
    "twice": "name: twice\ndescription: {}\nversion: 1\nversion: 2",
    "synced": "name: synced\ndescription: {}",
    "longest": f"name: {'a' * 64}\ndescription: {{}}",
    "manual": "name: manual\ndescription: {}\ndisable-model-invocation: true",
    "by-path": "name: by-path\ndescription: {}\npaths: ['*.rs']",
    "explicit": "name: explicit\ndescription: {}",
    "chat": "name: chat\ndescription: {}",
}
# All four CLIs load these once they are installed.
LOADED = {f"{folder}/SKILL.md": _with(text.format(mark(folder))) for folder, text in _FRONTMATTER.items()} | {
    "explicit/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
    "chat/agents/openai.yaml": "policy:\n  products: [chatgpt]\n",
}
UNLISTED = {"claude-code": {"manual", "by-path"}, "codex": {"explicit", "chat"}, "gemini": set(), "opencode": set()}
# Some CLI ignores each of these.
FAULTY = {
    "long/SKILL.md": _with(f"name: {'b' * 65}\ndescription: {mark('long')}"),
    "plain-metadata/SKILL.md": _with(f"name: plain-metadata\ndescription: {mark('plain-metadata')}\nmetadata: text"),
    "bare/SKILL.md": f"{mark('bare')}\n",
}
IGNORED = {"claude-code": set(), "codex": {"long", "plain-metadata", "bare"}, "gemini": {"bare"}, "opencode": {"bare"}}
