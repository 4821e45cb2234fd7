"""A run as one page that needs nothing but itself."""

import base64
import hashlib
from collections.abc import Iterable
from importlib.resources import files

import jinja2

from reeval_cli.output import units
from reeval_cli.output.text import plain
from reeval_cli.records import facts
from reeval_cli.report import wording
from reeval_cli.report.html import grid, payload
from reeval_operator.contracts.attempt import Evidence
from reeval_operator.contracts.record import Record


def page(record: Record, evidence: Iterable[tuple[str, Evidence]], reference: str) -> str:
    """The page is ASCII, so that it is right whatever encoding a shell redirects it with."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: plain(value) if type(value) is str else value,  # markup is a subclass, and ours
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(facts=facts, units=units, wording=wording, grid=grid)
    script, style = asset("evidence.js") + asset("viewer.js") + asset("page.js"), asset("page.css")
    text = templates.get_template("page.html").render(
        record=record,
        data=payload.data(record, evidence, reference),
        script=script,
        style=style,
        policy=f"default-src 'none'; script-src {allowed(script)}; style-src {allowed(style)}; base-uri 'none'",
    )
    return text.encode("ascii", "xmlcharrefreplace").decode()


def asset(name: str) -> str:
    return (files(__name__) / "assets" / name).read_text("ascii")


def allowed(source: str) -> str:
    """Names a script or style by its hash, so that nothing an agent wrote could run even if it became markup."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
