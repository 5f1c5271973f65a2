// The box that says what is under the pointer, or chosen by keyboard.

import { byId, element, placeOf } from "./dom.js";

export function factsOfEvent(lane, event, times) {
  const { data } = lane;
  // The lines that the window has for columns, beside the times and the record.
  const room = Math.max(Math.floor((0.9 * innerHeight) / 22) - 6, 1);
  const facts = data.columns.slice(0, room).map((name, column) => [name, lane.value(column, event)]);
  if (data.columns.length > room) facts.push(["…", `${data.columns.length - room} more`]);
  facts.push(["start", times.text(data.starts[event], "always")], ["end", times.text(data.ends[event], "forever")]);
  if (data.lines) facts.push(["record", placeOf(data.sources[data.source_of[event]], data.lines[event])]);
  if (data.texts) facts.push(["text", data.texts[event]]);
  return facts;
}

export const factsOfReject = (reject) => [[reject.fate, reject.reason], ["record", placeOf(reject.source, reject.line)], ["text", reject.text]];

/** Beside a point of the window. With no facts it is hidden. */
export function showTip(facts, x, y) {
  const tip = byId("tip");
  tip.hidden = !facts;
  if (!facts) return;
  tip.replaceChildren(element("dl", "", ...facts.flatMap(([name, value]) => [element("dt", "", name), element("dd", "value", value)])));
  tip.style.left = "0";
  // Where it is too high for the window, each value gets one line.
  tip.classList.remove("tight");
  tip.classList.toggle("tight", tip.scrollHeight > tip.clientHeight);
  const { width, height } = tip.getBoundingClientRect();
  tip.style.left = `${Math.max(4, Math.min(x + 12, innerWidth - width - 20))}px`;
  tip.style.top = `${Math.max(4, y + 18 + height > innerHeight ? y - height - 18 : y + 18)}px`;
}
