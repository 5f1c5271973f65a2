import { byId, countOf, element, number, placeOf } from "./dom.js";
import { Lane, firstWhere } from "./lane.js";
import { STRIP, Sight, boxOf, paintAxis, paintLane, trackHeight } from "./paint.js";
import { Times } from "./times.js";
import { factsOfEvent, factsOfReject, showTip } from "./tip.js";

const run = JSON.parse(byId("run").textContent);
const times = new Times(run.first, run.unit);
const length = Math.max(times.offset(run.last), 1);
const sight = new Sight();
const panels = run.lanes.map(addPanel);
let chosen = {}; // A panel, and one of its events.
let isPaintDue = false;

function addPanel(data) {
  const panel = { lane: new Lane(data, times, length), canvas: element("canvas"), count: element("span", "soft") };
  const { canvas } = panel;
  canvas.tabIndex = 0;
  canvas.role = "application";
  canvas.ariaLabel = `${data.kind} ${data.name}: the arrow keys go through its events`;
  const heading = element("h2", "", element("span", "kind", data.kind), " ", data.name, " ", panel.count);
  byId("chart").append(element("section", `lane ${data.kind}`, heading, canvas));
  followPointer(panel);
  canvas.addEventListener("keydown", (key) => onLaneKey(panel, key));
  canvas.addEventListener("blur", () => chosen.panel === panel && choose());
  return panel;
}

function paint() {
  isPaintDue = false;
  sight.resize(byId("axis").clientWidth);
  const marks = run.has_times ? times.marks(sight.from, sight.to, sight.pixels) : [];
  paintAxis(byId("axis"), sight, marks, run.has_times ? times.caption(Math.max(sight.from, 0)) : "");
  byId("axis").ariaLabel = `Time from ${times.text(times.at(sight.from))} to ${times.text(times.at(sight.to))}`;
  for (const panel of panels) {
    const event = chosen.panel === panel ? chosen.event : undefined;
    paintLane(panel.canvas, panel.lane, sight, { marks, showsCtis: byId("ctis").checked, chosen: event });
  }
}

function repaint() {
  if (!isPaintDue) requestAnimationFrame(paint);
  isPaintDue = true;
}

function show(from, span) {
  const most = 1.06 * length;
  sight.from = Math.min(Math.max(from, -0.03 * length), 1.03 * length - Math.min(span, most));
  sight.to = sight.from + Math.min(span, most);
  repaint();
}

const fit = () => show(-Infinity, Infinity);
const pan = (share) => show(sight.from + share * (sight.to - sight.from), sight.to - sight.from);

function zoom(factor, centre = chosenOffset() ?? (sight.from + sight.to) / 2) {
  const span = sight.to - sight.from;
  const next = Math.max(span / factor, Math.min(4, span), length * 1e-13);
  show(centre - ((centre - sight.from) * next) / span, next);
  showTip();
}

function chosenOffset() {
  if (chosen.event === undefined) return undefined;
  return Math.max(chosen.panel.lane.starts[chosen.event], sight.from);
}

function choose(panel, event) {
  if (chosen.panel !== panel || chosen.event !== event) repaint();
  chosen = { panel, event };
  if (!panel) showTip();
}

function countText(lane) {
  const { events, starts } = lane.data;
  const isWhole = lane.lastDrawn === undefined;
  const part = lane.shown.length === lane.all.length ? "" : `${number(lane.shown.length)} of `;
  const drawn = isWhole ? "" : `the first ${number(lane.all.length)} of `;
  const reach = isWhole ? "" : `, up to ${times.text(starts[lane.lastDrawn], "always")}`;
  return part + drawn + countOf(events, "event") + reach + (lane.canTell ? "" : " · not filtered, as it has no such column");
}

function setFilter(text) {
  byId("filter").value = text;
  choose();
  const isRead = (name) => panels.some(({ lane }) => lane.hasColumn(name));
  for (const { lane, count } of panels) {
    lane.filter(text, isRead);
    count.replaceChildren(countText(lane));
    if (lane.data.rejected > 0) count.append(" · ", element("span", "bad", `${number(lane.data.rejected)} rejected`));
  }
  repaint();
}

function toggleFilter() {
  if (chosen.event === undefined) return;
  const text = chosen.panel.lane.filterFor(chosen.event);
  setFilter(byId("filter").value === text ? "" : text);
}

function factsAt(panel, x, y) {
  const { lane } = panel;
  const offset = sight.offsetAt(x);
  const reach = sight.offsetAt(x + 5) - offset;
  const near = (offsets) => offsets.findIndex((other) => Math.abs(other - offset) <= reach);
  const [first, last] = [y - 1, y + 1].map((edge) => Math.floor((edge - STRIP) / trackHeight(lane)));
  choose(panel, x < sight.left ? undefined : lane.nearest(first, last + 1, offset, reach));
  if (chosen.event !== undefined) return factsOfEvent(lane, chosen.event, times);
  if (y < STRIP && near(lane.rejects) >= 0) return factsOfReject(lane.data.rejects[near(lane.rejects)]);
  const isOnCti = last >= lane.tracks.length && byId("ctis").checked && near(lane.ctis) >= 0;
  return isOnCti ? [["CTI", times.text(lane.data.ctis[near(lane.ctis)])]] : undefined;
}

/** A finger cannot hover, so its first tap shows an event, and its second filters by it. */
function onClick(panel, pointer) {
  const before = chosen;
  const facts = factsAt(panel, pointer.offsetX, pointer.offsetY);
  const isNew = before.panel !== panel || before.event !== chosen.event || chosen.event === undefined;
  if (pointer.pointerType === "touch" && isNew) showTip(facts, pointer.clientX, pointer.clientY);
  else if (facts) toggleFilter();
}

function followPointer(panel) {
  const { canvas } = panel;
  const down = new Map(); // Where each pointer that is down has last been.
  let hasMoved = false;
  canvas.addEventListener("pointerdown", (pointer) => {
    hasMoved = down.set(pointer.pointerId, pointer.offsetX).size > 1;
    canvas.setPointerCapture(pointer.pointerId);
  });
  canvas.addEventListener("pointermove", ({ pointerId, offsetX, offsetY, clientX, clientY }) => {
    byId("cursor").hidden = offsetX < sight.left;
    byId("cursor").style.left = `${offsetX}px`;
    const last = down.get(pointerId);
    if (last === undefined) return showTip(factsAt(panel, offsetX, offsetY), clientX, clientY);
    hasMoved ||= Math.abs(offsetX - last) >= 4;
    if (!hasMoved) return;
    choose();
    const other = [...down].find(([id]) => id !== pointerId)?.[1];
    const reach = (x) => Math.max(Math.abs(x - other), 20);
    if (other === undefined) pan((last - offsetX) / sight.pixels);
    else zoom(reach(offsetX) / reach(last), sight.offsetAt(other));
    down.set(pointerId, offsetX);
  });
  canvas.addEventListener("pointerup", (pointer) => {
    if (down.has(pointer.pointerId) && !hasMoved) onClick(panel, pointer);
  });
  canvas.addEventListener("lostpointercapture", (pointer) => down.delete(pointer.pointerId));
  canvas.addEventListener("pointerleave", (pointer) => {
    byId("cursor").hidden = true;
    if (pointer.pointerType !== "touch") choose();
  });
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

/** A plain turn of the wheel is left to scroll the page. */
function onWheel(wheel) {
  if (wheel.ctrlKey || wheel.metaKey) zoom(2 ** Math.max(-1, Math.min(-wheel.deltaY / 100, 1)), sight.offsetAt(wheel.offsetX));
  else if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) pan(wheel.deltaX / sight.pixels);
  else return;
  wheel.preventDefault();
}

function stepThroughEvents(panel, step) {
  const { lane, canvas } = panel;
  const own = chosen.panel === panel ? lane.shown.indexOf(chosen.event) : -1;
  const firstInSight = sight.from <= 0 ? 0 : firstWhere(lane.shown, (event) => lane.starts[event] >= sight.from);
  const event = lane.shown[Math.max(0, Math.min(own < 0 ? firstInSight : own + step, lane.shown.length - 1))];
  if (event === undefined) return;
  const span = sight.to - sight.from;
  if (lane.ends[event] <= sight.from || lane.starts[event] >= sight.to) show(lane.starts[event] - span / 2, span);
  choose(panel, event);
  const [box, corner] = [boxOf(lane, event, sight), canvas.getBoundingClientRect()];
  showTip(factsOfEvent(lane, event, times), corner.x + box.x, corner.y + box.y + box.height / 2);
}

function onLaneKey(panel, key) {
  const across = { ArrowLeft: -1, ArrowRight: 1 }[key.key];
  const down = { ArrowUp: -1, ArrowDown: 1 }[key.key];
  if (key.altKey || key.ctrlKey || key.metaKey) return;
  if (across && key.shiftKey) pan(across / 4);
  else if (across) stepThroughEvents(panel, across);
  else if (down) panels[panels.indexOf(panel) + down]?.canvas.focus();
  else if (key.key === "Enter") toggleFilter();
  else return;
  key.preventDefault();
}

function onPageKey(key) {
  if (key.key === "Escape") setFilter("");
  if (key.target === byId("filter") || key.altKey || key.ctrlKey || key.metaKey) return;
  const zoomIn = () => zoom(2);
  const action = { "+": zoomIn, "=": zoomIn, "-": () => zoom(0.5), 0: fit, "/": () => byId("filter").select() }[key.key];
  if (!action) return;
  key.preventDefault();
  action();
}

function listRejects() {
  const rejects = run.lanes.flatMap((lane) => lane.rejects);
  const row = (place, what, text) => element("tr", "", element("td", "value", place), element("td", "", what), element("td", "value", text));
  const rows = [
    ...rejects.map(({ source, line, fate, reason, text }) => row(placeOf(source, line), `${fate}: ${reason}`, text)),
    ...run.skipped_reasons.map((reason) => row("a row further on", `skipped: ${reason}`, "")),
  ];
  const further = run.skipped_rows > 0 ? `, and ${countOf(run.skipped_rows, "row")} skipped further on` : "";
  byId("rejects").hidden = rows.length === 0;
  byId("rejects").open = rows.length <= 20;
  byId("rejects").querySelector("summary").textContent = countOf(rejects.length, "rejected record") + further;
  for (const one of rows) byId("rejects").querySelector("tbody").append(one);
}

document.title = `${run.name} · Whilst timeline`;
byId("name").textContent = run.name;
byId("plan").textContent = run.plan;
byId("notice").textContent = `This page leaves some out: ${run.omissions.join("; ")}.`;
byId("notice").hidden = run.omissions.length === 0;
byId("filter").addEventListener("input", () => setFilter(byId("filter").value));
byId("ctis").addEventListener("change", repaint);
byId("in").addEventListener("click", () => zoom(2));
byId("out").addEventListener("click", () => zoom(0.5));
byId("fit").addEventListener("click", fit);
addEventListener("keydown", onPageKey);
new ResizeObserver(repaint).observe(byId("axis"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
listRejects();
setFilter("");
fit();
paint();
