import { byId, countOf, element, number } from "./dom.js";
import { MOST_SHOWN, Results, parseExactly } from "./results.js";

const SAMPLES = 60;
const histories = new Map(); // For each input and output, its counts of events and their times.
let headers = {};
let results;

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
  const history = [...(known.at(-1)?.events > events ? [] : known.slice(-SAMPLES)), { events, time: performance.now() }];
  histories.set(key, history);
  if (history.length < 2) return numberCell(sparkline([]), element("span", "rate"));
  const rate = (from, to) => ((to.events - from.events) * 1000) / (to.time - from.time);
  const recent = rate(history.slice(-6)[0], history.at(-1));
  const rates = history.slice(1).map((sample, i) => rate(history[i], sample));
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
  return ["good", output.open > 0 ? `healthy, ${countOf(output.open, "open result")}` : "healthy"];
}

function showFigures(id, parts, extraCell, statusOf) {
  const row = ([name, part]) =>
    element("tr", "", element("th", "", name), numberCell(number(part.events)), rateCell(`${id} ${name}`, part.events),
      lagCell(part), numberCell(sizeText(part.state_bytes)), extraCell(part), element("td", ...statusOf(part, name)));
  byId(id).replaceChildren(...Object.entries(parts).map(row));
}

function follow(name) {
  results?.stop();
  results = new Results(name, headers);
  for (const button of byId("choices").children) button.ariaPressed = button.textContent === name;
}

/** The buttons stay as they are if the names do, so that they keep the focus. */
function offerOutputs(names) {
  const buttons = [...byId("choices").children];
  const areSame = JSON.stringify(buttons.map((button) => button.textContent)) === JSON.stringify(names);
  if (!areSame) {
    byId("choices").replaceChildren(...names.map((name) => Object.assign(element("button", "", name), { onclick: () => follow(name) })));
    byId("choices").hidden = names.length < 2;
  }
  if (!areSame || results.hasEnded) follow(names.includes(results?.name) ? results.name : names[0]);
}

function resultsNote(count) {
  if (!results.isFollowing) return "Connecting…";
  if (results.isFull) return "There are too many to follow them all. These are the latest.";
  if (count > MOST_SHOWN) return `These are the latest ${MOST_SHOWN}.`;
  return count === 0 ? "None at present." : "";
}

function showResults() {
  if (!results) return;
  const all = [...results.rows.values()];
  const shown = all.slice(-MOST_SHOWN).reverse();
  const names = Object.keys(shown[0]?.row ?? {});
  const count = all.reduce((sum, { copies }) => sum + copies, 0);
  const content = JSON.stringify([results.name, results.isFollowing, count, shown]);
  // Redrawing would undo a selection of text.
  if (content === showResults.content) return;
  showResults.content = content;
  const title = results.hasEdges ? `${countOf(count, "open result")} of ` : "Latest results of ";
  byId("results-title").textContent = title + results.name;
  byId("results").tHead.replaceChildren(element("tr", "", ...names.map((name) => element("th", "", name))));
  const line = ({ row, copies }) =>
    element("tr", "", ...names.map((name) => element("td", row[name] === null ? "value soft" : "value", valueText(row[name]))),
      ...(copies > 1 ? [element("td", "soft", `× ${copies}`)] : []));
  byId("results").tBodies[0].replaceChildren(...shown.map(line));
  byId("results-note").textContent = resultsNote(all.length);
  byId("results-note").hidden = byId("results-note").textContent === "";
}

function showStatus(status) {
  const summary = [`up ${lengthText(Math.max(status.uptime_seconds, 1))}`, `state ${sizeText(status.state_bytes)}`];
  const problemsOf = (name) => status.problems.filter(({ output }) => output === name);
  summary.push(...problemsOf(null).map(({ reason }) => reason));
  if (status.checkpoints) summary.push(countOf(status.checkpoints.count, "checkpoint"));
  byId("version").textContent = status.version;
  byId("summary").textContent = summary.join(" · ");
  showFigures("inputs", status.inputs, rejectsCell, inputStatus);
  showFigures("outputs", status.outputs, (output) => numberCell(number(output.subscribers ?? 0)),
    (output, name) => outputStatus(output, problemsOf(name)));
  offerOutputs(Object.keys(status.outputs));
}

function showLink(className, text, isStale = true) {
  if (byId("link").textContent !== text) Object.assign(byId("link"), { className, textContent: text });
  byId("main").classList.toggle("stale", isStale);
}

function askForToken() {
  showLink("warn", headers.Authorization ? "That token is wrong" : "Locked");
  byId("main").hidden = true;
  byId("login").hidden = false;
  byId("token").select();
}

async function poll() {
  try {
    const reply = await fetch("status", { headers, signal: AbortSignal.timeout(5000) });
    if (reply.status === 401) return askForToken();
    const status = parseExactly(await reply.text());
    showStatus(status);
    showLink(status.healthy ? "good" : "bad", status.healthy ? "Live" : "Results are being lost or held", false);
    byId("main").hidden = false;
  } catch {
    showLink("bad", "No answer from the server; trying again");
  }
  setTimeout(poll, 1000);
}

byId("login").addEventListener("submit", (submit) => {
  submit.preventDefault();
  headers = { Authorization: `Bearer ${byId("token").value.trim().replace(/[^!-~]/g, "?")}` };
  byId("login").hidden = true;
  poll();
});
setInterval(showResults, 250);
poll();
