import { byId, countOf, element, hasSelection, number, placeOf, setText, update } from "./dom.js";
import { MOST_SHOWN, Results, Tabs, parseExactly } from "./results.js";

const SAMPLES = 60;
const histories = new Map(); // For each input and output, its counts of events and their times.
const tabs = new Tabs();
let token = sessionStorage.getItem("token");
let outputs = {};
let chosen = new URLSearchParams(location.hash.slice(1)).get("output");
let asking; // The latest question about a result.
let shownResults = [];
let results; // Of the chosen output, while this tab follows it.

const headers = () => (token === null ? {} : { Authorization: `Bearer ${token}` });

function scaled(value, units) {
  const [size, unit] = units.findLast(([least]) => Math.abs(value) >= least) ?? units[0];
  return `${Number((value / size).toFixed(1))} ${unit}`;
}

const sizeText = (bytes) => scaled(bytes, [[1, "B"], [2 ** 10, "KiB"], [2 ** 20, "MiB"], [2 ** 30, "GiB"]]);
const lengthText = (seconds) => scaled(seconds, [[0.001, "ms"], [1, "s"], [60, "min"], [3600, "h"], [86400, "d"]]);
const valueText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const numberCell = (...children) => element("td", "number", ...children);

function sparkline(rates) {
  const [svg, line] = ["svg", "polyline"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const most = Math.max(...rates, 1e-9);
  const points = rates.map((rate, i) => `${90 - (rates.length - 1 - i) * 1.5},${17 - (16 * rate) / most}`);
  line.setAttribute("points", points.join(" "));
  for (const [name, value] of [["width", 90], ["height", 18], ["aria-hidden", true]]) svg.setAttribute(name, value);
  svg.append(line);
  return svg;
}

/** The figure is over the last five samples, and the line has one point for each. */
function rateCell(key, events) {
  const known = histories.get(key) ?? [];
  const samples = [...(known.at(-1)?.events > events ? [] : known.slice(-SAMPLES)), { events, time: performance.now() }];
  histories.set(key, samples);
  if (samples.length < 2) return numberCell(sparkline([]), element("span", "rate"));
  const rate = (from, to) => ((to.events - from.events) * 1000) / (to.time - from.time);
  const recent = rate(samples.slice(-6)[0], samples.at(-1));
  const rates = samples.slice(1).map((sample, i) => rate(samples[i], sample));
  return numberCell(sparkline(rates), element("span", "rate", number(Number(recent.toFixed(recent < 10 ? 1 : 0)))));
}

function lagCell({ cti, lag_seconds: lag }) {
  if (cti === null) return numberCell("–");
  const cell = numberCell(lag === null ? `CTI ${valueText(cti)}` : lengthText(Number(valueText(lag))));
  cell.title = `CTI ${valueText(cti)}`;
  return cell;
}

function rejectsCell(input) {
  const kinds = ["late", "adjusted", "bad"].filter((kind) => input[kind] > 0);
  return numberCell(...(kinds.length > 0 ? kinds.map((kind) => element("div", "bad", `${number(input[kind])} ${kind}`)) : ["0"]));
}

function inputStatus(input) {
  const senders = input.socket?.connections === undefined ? "" : `, ${countOf(input.socket.connections, "connection")}`;
  if (input.file?.problem) return ["bad", input.file.problem];
  if (input.paused) return ["warn", "paused until another input catches up"];
  if (input.ended) return ["soft", "read to its end"];
  if (input.idle) return ["warn", `idle, so the clock moves it${senders}`];
  return input.cti === null ? ["warn", `no CTI yet${senders}`] : ["good", `open${senders}`];
}

function outputStatus(output, problems) {
  if (problems.length > 0) return ["bad", problems.map(({ reason }) => reason).join("; ")];
  if (output.ended) return ["soft", "complete"];
  if (output.warming_until !== null) return ["warn", `warming up until ${valueText(output.warming_until)}`];
  return ["good", output.open > 0 ? `healthy, ${countOf(output.open, "open result")}` : "healthy"];
}

function showFigures(id, parts, extraCell, statusOf) {
  const row = ([name, part]) =>
    element("tr", "", element("th", "", name), numberCell(number(part.events)), rateCell(`${id} ${name}`, part.events),
      lagCell(part), numberCell(sizeText(part.state_bytes)), extraCell(part), element("td", ...statusOf(part, name)));
  update(byId(id), Object.entries(parts).map(row));
}

function showRejects(rejects) {
  byId("rejects").hidden = rejects.length === 0;
  if (hasSelection(byId("rejects"))) return;
  const row = ({ time, input, file, line, reason, text }) =>
    element("tr", "", element("td", "whole", `${time.slice(0, 19)}Z`), element("td", "", input ?? "a row further on"),
      element("td", "value sender", placeOf(file ?? "", line)), element("td", "", reason), element("td", "value", text ?? ""));
  update(byId("rejects").querySelector("tbody"), rejects.map(row));
}

function follow() {
  results?.stop();
  results = new Results(chosen, headers());
  tabs.say(true);
}

function followIfAllowed() {
  if (tabs.mayFollow && chosen !== null && (results?.name !== chosen || results.hasEnded)) follow();
  if (tabs.mayFollow || !results) return;
  results.stop();
  results = undefined;
  tabs.say(false);
}

function choose(name) {
  chosen = name;
  history.replaceState(null, "", `#${new URLSearchParams({ output: name })}`);
  follow();
  offerOutputs();
}

/** The buttons stay as they are if the names do, so that they keep the focus. */
function offerOutputs() {
  const names = Object.keys(outputs);
  if (!names.includes(chosen)) chosen = names[0];
  const { children } = byId("choices");
  if (JSON.stringify([...children].map((button) => button.textContent)) !== JSON.stringify(names)) {
    byId("choices").replaceChildren(...names.map((name) => Object.assign(element("button", "", name), { onclick: () => choose(name) })));
  }
  byId("choices").hidden = names.length < 2;
  for (const button of children) button.ariaPressed = button.textContent === chosen;
}

function resultsNote() {
  if (!results) return tabs.mayFollow ? "Connecting…" : "Other tabs are following this server's results. Close one to see them here.";
  if (!results.isFollowing) return "Connecting…";
  if (results.isFull) return "There are too many to follow them all. These are the latest.";
  if (results.open.size > MOST_SHOWN) return `These are the latest ${MOST_SHOWN}.`;
  if (results.open.size + results.finished.length > 0) return "";
  const earlier = outputs[chosen].events;
  return earlier === 0 ? "None yet." : `It has given ${countOf(earlier, "result")}. The next will show here.`;
}

/** The open results if there are any, and otherwise the latest. */
function showResults() {
  if (!(chosen in outputs) || hasSelection(byId("results"))) return;
  const open = [...(results?.open.values() ?? [])];
  const shown = (open.length > 0 ? open : (results?.finished ?? [])).slice(-MOST_SHOWN).reverse();
  const names = Object.keys(shown[0]?.row ?? {});
  const count = open.reduce((sum, { copies }) => sum + copies, 0);
  setText(byId("results-title"), `${count > 0 ? countOf(count, "open result") : "Latest finished results"} of ${chosen}`);
  update(byId("results").tHead, [element("tr", "", ...names.map((name) => element("th", "", name)))]);
  const line = ({ row, copies }) =>
    element("tr", "", ...names.map((name) => element("td", row[name] === null ? "value soft" : "value", valueText(row[name]))),
      ...(copies > 1 ? [element("td", "soft", `× ${copies}`)] : []));
  const lines = shown.map((result) => Object.assign(line(result), { tabIndex: 0, title: "Why?" }));
  shownResults = shown.map(({ row }) => ({ row, isOpen: open.length > 0 }));
  update(byId("results").tBodies[0], lines);
  setText(byId("results-note"), resultsNote());
  byId("results-note").hidden = byId("results-note").textContent === "";
}

async function explain({ row, isOpen }) {
  const at = isOpen ? "now" : valueText(row.start ?? row.time ?? "now");
  const values = Object.fromEntries(Object.entries(row).map(([name, value]) => [name, value === null ? null : valueText(value)]));
  const own = (asking = new URLSearchParams({ output: chosen, at, row: JSON.stringify(values) }));
  byId("why").hidden = false;
  setText(byId("why-text"), "Reading the recording…");
  byId("why").scrollIntoView({ block: "nearest" });
  const answer = await fetch(`why?${own}`, { headers: headers() })
    .then((reply) => reply.json())
    .catch(() => ({ error: "the server did not answer" }));
  if (asking === own) setText(byId("why-text"), answer.answers?.map(({ text }) => text).join("\n") ?? `There is no answer: ${answer.error}`);
}

function explainChosenResult(event) {
  const line = event.target.closest("tbody tr");
  const isChoice = event.type === "click" ? !hasSelection(byId("results")) : event.key === "Enter";
  if (line && isChoice) explain(shownResults[line.sectionRowIndex]);
}

function showStatus(status) {
  const summary = [`up ${lengthText(Math.max(status.uptime_seconds, 1))}`, `state ${sizeText(status.state_bytes)}`];
  const problemsOf = (name) => status.problems.filter(({ output }) => output === name);
  if (status.bad_rows > 0) summary.push(`${countOf(status.bad_rows, "row")} skipped further on`);
  summary.push(...problemsOf(null).map(({ reason }) => reason));
  if (status.checkpoints) summary.push(countOf(status.checkpoints.count, "checkpoint"));
  setText(byId("version"), status.version);
  setText(byId("summary"), summary.join(" · "));
  showFigures("inputs", status.inputs, rejectsCell, inputStatus);
  showFigures("outputs", status.outputs, (output) => numberCell(number(output.subscribers ?? 0)),
    (output, name) => outputStatus(output, problemsOf(name)));
  showRejects(status.rejects);
  outputs = status.outputs;
  offerOutputs();
}

function showLink(className, text, isStale = true) {
  byId("link").className = className;
  setText(byId("link"), text);
  byId("main").classList.toggle("stale", isStale);
}

function askForToken() {
  showLink("warn", token === null ? "Locked" : "That token is wrong");
  byId("main").hidden = true;
  byId("login").hidden = false;
  byId("token").select();
}

async function poll() {
  if (!tabs.mayFollow) followIfAllowed();
  try {
    const reply = await fetch("status", { headers: headers(), signal: AbortSignal.timeout(5000) });
    if (reply.status === 401) return askForToken();
    const status = parseExactly(await reply.text());
    showStatus(status);
    followIfAllowed();
    showLink(status.healthy ? "good" : "bad", status.healthy ? "Live" : "Results are being lost or held", false);
    byId("main").hidden = false;
  } catch {
    showLink("bad", "No answer from the server; trying again");
  }
  setTimeout(poll, 1000);
}

byId("login").addEventListener("submit", (submit) => {
  submit.preventDefault();
  token = byId("token").value.trim().replace(/[^!-~]/g, "?");
  sessionStorage.setItem("token", token);
  byId("login").hidden = true;
  poll();
});
for (const type of ["click", "keydown"]) byId("results").addEventListener(type, explainChosenResult);
byId("why-close").addEventListener("click", () => (byId("why").hidden = true));
document.addEventListener("visibilitychange", () => document.hidden && followIfAllowed());
setInterval(showResults, 250);
poll();
