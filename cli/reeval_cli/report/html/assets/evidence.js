// Draws one attempt. What an agent wrote only ever becomes a text node.

const data = JSON.parse(document.getElementById("data").textContent);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

const pre = (text) => text?.trim() && element("pre", "", text.trimEnd());
const pill = (outcome, text = outcome.replace("-", " ")) => element("span", `pill ${outcome}`, text);

function fold(className, open, summary, ...body) {
  if (!body.flat().some(Boolean)) return element("div", `line ${className}`, summary);
  return Object.assign(element("details", className, element("summary", "line", summary), ...body), { open });
}

async function loadEvidence(id) {
  if (!data.evidence[id]) return { transcript: [], changes: [], hosts: [], checkLogs: {}, patch: "" };
  const bytes = Uint8Array.from(atob(data.evidence[id]), (char) => char.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function checkView(check, logs) {
  const log = Object.hasOwn(logs, check.name) && !check.message.includes(logs[check.name].trim()) && logs[check.name];
  const status = pill(check.status === "error" ? "undecided" : check.status);
  const summary = [status, element("span", "", check.name), check.unavailable && pill("", "unavailable")];
  return fold("check", check.status !== "pass", summary, pre(check.message), log && pre(log));
}

// The changed files that a failed check names: the steps that touched them are the likeliest to be at fault.
function suspects(attempt, evidence) {
  const failed = (evidence.checks ?? attempt.checks ?? []).filter((check) => check.status !== "pass");
  const blame = failed.map((check) => `${check.name} ${check.message} ${evidence.checkLogs[check.name]}`).join();
  return evidence.changes.map((change) => change.path).filter((path) => blame.includes(path));
}

function eventView(event, suspected) {
  const at = Math.floor(event.at ?? 0);
  const time = element("time", "", `${Math.floor(at / 60)}:${String(at % 60).padStart(2, "0")}`);
  const failed = event.ok === false || event.type === "error";
  if (event.type !== "tool") {
    const names = { text: "agent", "turn-end": `turn ${event.turn ?? 1} ${failed ? "failed" : "done"}` };
    const summary = [time, element("b", "", names[event.type] ?? event.type)];
    return fold(`${event.type} ${failed ? "clue" : ""}`, event.type !== "reasoning", summary, pre(event.text));
  }
  const named = event.kind !== "read" && suspected.some((path) => event.title.includes(path));
  const marks = [failed && pill("fail", "failed"), named && pill("infra-error", "file in a failed check")];
  const inputs = Object.entries(event.input ?? {}).map(([name, value]) =>
    element("pre", "input", element("i", "", `${name}: `), typeof value === "string" ? value : JSON.stringify(value)),
  );
  const summary = [time, element("code", "", event.title), ...marks];
  return fold(failed || named ? "tool clue" : "tool", failed || named, summary, inputs, pre(event.output));
}

function diffView({ changes, patch }) {
  const tone = (line) =>
    /^(diff |index |--- |\+\+\+ )/.test(line) ? "file" : ({ "+": "added", "-": "removed", "@": "hunk" }[line[0]] ?? "");
  const lines = patch.trimEnd().split("\n").map((line) => element("span", tone(line), `${line}\n`));
  const files = changes.map((change) => element("div", "line", pill("", change.status), element("code", "", change.path)));
  return [...files, patch && element("pre", "diff", lines)];
}

function hostView({ host, phase, blocked, connections }) {
  const verdict = blocked ? pill("fail", "blocked") : pill("", "allowed");
  return element("div", "line", verdict, element("code", "", host), element("small", "", `${phase}, ${connections}\u00d7`));
}

// Always the same sections, so that two attempts line up side by side.
function attemptSections(attempt, evidence) {
  const section = (title, empty, ...body) =>
    element("section", "", element("h3", "", title), body.flat().some(Boolean) ? body.flat() : element("small", "", empty));
  const suspected = suspects(attempt, evidence);
  const unexplained = attempt.outcome !== "pass" && attempt.message;
  const log = (title, text, open) => text && fold("", Boolean(open), title, pre(text));
  const checks = (evidence.checks ?? attempt.checks ?? []).map((check) => checkView(check, evidence.checkLogs));
  return [
    section("Checks", "None ran.", unexplained && element("pre", "alert", attempt.message), ...checks),
    section("Transcript", "No turn ran.", evidence.transcript.map((event) => eventView(event, suspected))),
    Object.assign(section("Diff", "Nothing changed.", diffView(evidence)), { className: "changes" }),
    section("Hosts", "None contacted.", evidence.hosts.map(hostView)),
    section(
      "Setup and logs",
      "None.",
      pre(attempt.setup.join("\n")),
      log("given to the agent", attempt.arrivals.join("\n")),
      log("setup log", evidence.setupLog, unexplained && !evidence.transcript.length),
      log("harness log", evidence.agentLog, unexplained),
    ),
  ];
}
