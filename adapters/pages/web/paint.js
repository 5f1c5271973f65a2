// Draws the axis and the lanes. A frame costs one pass over the events in sight, however many
// share a pixel.

import { firstWhere } from "./lane.js";

export const STRIP = 12; // Above the tracks for rejects, and below them for CTIs.
const FONT = "12px system-ui, sans-serif";

/** Which offsets are in sight, and where. */
export class Sight {
  resize(width) {
    this.width = width;
    this.left = Math.min(150, Math.round(width / 4));
    this.pixels = width - this.left - 14;
  }

  x(offset) {
    const x = ((offset - this.from) / (this.to - this.from)) * this.pixels;
    return this.left + Math.min(Math.max(x, -8), this.pixels + 8);
  }

  offsetAt(x) {
    return this.from + ((x - this.left) / this.pixels) * (this.to - this.from);
  }
}

export const trackHeight = (lane) => Math.min(22, 352 / Math.max(lane.tracks.length, 1));
const tracksHeight = (lane) => Math.round(trackHeight(lane) * lane.tracks.length);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

function prepare(canvas, width, height) {
  const [wide, high] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== wide || canvas.height !== high) [canvas.width, canvas.height] = [wide, high];
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = FONT;
  pen.textBaseline = "middle";
  return pen;
}

const graphemes = new Intl.Segmenter();

/** The text up to the character in which that position lies. */
const before = (text, position) => text.slice(0, graphemes.segment(text).containing(position)?.index);

function fittedText(pen, text, x, y, room) {
  if (text.length < room && pen.measureText(text).width <= room) return pen.fillText(text, x, y);
  let part = before(text, Math.max(room / 4, 0));
  while (part && pen.measureText(`${part}…`).width > room) part = before(part, part.length * 0.9);
  if (part.length > 3) pen.fillText(`${part}…`, x, y);
}

/** A caption that has no room beside the labels stands above them. */
export function paintAxis(canvas, sight, marks, caption) {
  const pen = prepare(canvas, sight.width, 34);
  const isNarrow = pen.measureText(caption).width > sight.left - 36;
  pen.fillStyle = colour("soft");
  pen.textAlign = "left";
  pen.fillText(caption, 14, isNarrow ? 8 : 16);
  pen.textAlign = "center";
  for (const { offset, label } of marks) {
    const x = Math.round(sight.x(offset));
    pen.fillRect(x, 27, 1, 7);
    pen.fillText(label, Math.min(x, sight.width - pen.measureText(label).width / 2 - 4), isNarrow ? 21 : 16);
  }
}

/** `visit` is given the event, where it starts and ends, and the next event of its track. */
function forEachInSight(lane, sight, track, visit) {
  let next = firstWhere(track, (event) => lane.ends[event] > sight.from);
  for (; next < track.length && lane.starts[track[next]] <= sight.to; ++next) {
    visit(track[next], sight.x(lane.starts[track[next]]), sight.x(lane.ends[track[next]]), track[next + 1]);
  }
}

function paintBar(pen, lane, event, box, inks) {
  const isHollow = box.width > 4 && box.height > 6 && lane.hasNull(event);
  pen.fillStyle = inks.bar;
  pen.fillRect(box.x, box.y, box.width, box.height);
  if (isHollow) {
    pen.fillStyle = inks.card;
    pen.fillRect(box.x + 1, box.y + 1, box.width - 2, box.height - 2);
  }
  if (box.width < 34 || box.height < 13) return;
  const x = Math.max(box.x, inks.left) + 5;
  pen.fillStyle = isHollow ? inks.text : inks.onBar;
  fittedText(pen, lane.label(event), x, box.y + box.height / 2 + 1, box.x + box.width - x - 3);
}

/** What is too short to hold its values has them beside it, if they fit whole. */
function paintCaption(pen, lane, event, box, limit, inks) {
  const x = box.x + box.width + 4;
  if (box.width >= 34 || box.height < 13 || limit - x < 30) return;
  const label = lane.label(event);
  pen.fillStyle = inks.soft;
  if (label.length < limit - x && pen.measureText(label).width < limit - x - 6) pen.fillText(label, x, box.y + box.height / 2 + 1);
}

function paintBars(pen, lane, sight) {
  const height = trackHeight(lane);
  const gap = height > 10 ? 4 : 1;
  const inks = { bar: colour(lane.data.kind), card: colour("card"), text: colour("text"), soft: colour("soft"), onBar: colour("on-bar"), left: sight.left };
  lane.tracks.forEach((track, index) => {
    const y = Math.round(STRIP + index * height + gap / 2);
    let paintedTo = -Infinity;
    forEachInSight(lane, sight, track, (event, from, to, next) => {
      const x = Math.round(from);
      const width = Math.max(Math.round(to) - x - 1, 2);
      if (x + width <= paintedTo + 1) return;
      paintedTo = x + width;
      const box = { x, y, width, height: Math.round(height - gap) };
      paintBar(pen, lane, event, box, inks);
      paintCaption(pen, lane, event, box, sight.x(next === undefined ? Infinity : lane.starts[next]), inks);
    });
  });
}

/** For tracks thinner than a few pixels: each pixel is as dark as it is full. */
function paintDensity(pen, lane, sight) {
  const [width, rows] = [Math.ceil(sight.width), tracksHeight(lane)];
  const changes = new Int32Array(width * rows);
  const height = trackHeight(lane);
  lane.tracks.forEach((track, index) => {
    const first = Math.min(Math.floor(index * height), rows - 1);
    const past = Math.max(first + 1, Math.floor((index + 1) * height));
    forEachInSight(lane, sight, track, (event, from, to) => {
      for (let row = first; row < past; ++row) {
        ++changes[row * width + Math.round(from)];
        --changes[row * width + Math.max(Math.round(to), Math.round(from) + 1)];
      }
    });
  });
  const image = new ImageData(width, rows);
  const full = Math.max(1, 1 / height);
  for (let pixel = 0, live = 0; pixel < changes.length; ++pixel) {
    live += changes[pixel];
    if (live > 0) image.data[4 * pixel + 3] = 90 + (130 * Math.min(live, 2 * full)) / (2 * full);
  }
  const shape = new OffscreenCanvas(width, rows).getContext("2d");
  shape.putImageData(image, 0, 0);
  shape.globalCompositeOperation = "source-in";
  shape.fillStyle = colour(lane.data.kind);
  shape.fillRect(0, 0, width, rows);
  pen.drawImage(shape.canvas, 0, STRIP);
}

function paintSigns(pen, sight, offsets, paint) {
  const painted = new Set();
  for (const offset of offsets) {
    const x = Math.round(sight.x(offset));
    if (offset < sight.from || offset > sight.to || painted.has(x >> 2)) continue;
    painted.add(x >> 2);
    pen.beginPath();
    paint(x + 0.5);
  }
}

function paintStrips(pen, lane, sight, showsCtis) {
  const y = STRIP + tracksHeight(lane) + 2;
  pen.fillStyle = colour("soft");
  paintSigns(pen, sight, showsCtis ? lane.ctis : [], (x) => {
    for (const [across, down] of [[0, 0], [3.5, 6], [-3.5, 6]]) pen.lineTo(x + across, y + down);
    pen.fill();
  });
  pen.strokeStyle = colour("bad");
  paintSigns(pen, sight, lane.rejects, (x) => {
    for (const across of [-3.5, 3.5]) {
      pen.moveTo(x + across, 3);
      pen.lineTo(x - across, 10);
    }
    pen.stroke();
  });
}

function paintKeys(pen, lane, sight) {
  const height = trackHeight(lane);
  for (const { label, first, count } of lane.key === undefined ? [] : lane.groups) {
    const y = STRIP + first * height;
    pen.fillStyle = colour("grid");
    if (first > 0) pen.fillRect(14, Math.round(y), sight.width - 28, 1);
    pen.fillStyle = colour("soft");
    const text = `${lane.data.columns[lane.key]}=${label}`;
    const fits = pen.measureText(text).width <= sight.left - 24;
    if (count * height >= 12) fittedText(pen, fits ? text : label, 14, y + Math.min(count * height, 22) / 2 + 1, sight.left - 24);
  }
}

/** Shades the time after the last event that the lane holds, if it has more. */
function paintUndrawn(pen, lane, sight, height) {
  if (lane.lastDrawn === undefined) return;
  const x = Math.max(sight.x(lane.starts[lane.lastDrawn]), sight.left);
  pen.fillStyle = colour("warn-back");
  pen.fillRect(x, 0, sight.width - x, height);
  pen.fillStyle = colour("warn");
  fittedText(pen, "not drawn", x + 6, 7, sight.width - x - 20);
}

/** Where an event is, within its lane's canvas. */
export function boxOf(lane, event, sight) {
  const x = Math.max(sight.x(lane.starts[event]), sight.left);
  const height = trackHeight(lane);
  return { x, y: STRIP + lane.trackOf[event] * height, width: Math.max(sight.x(lane.ends[event]) - x, 2), height };
}

export function paintLane(canvas, lane, sight, { marks, showsCtis, chosen }) {
  const height = tracksHeight(lane) + 2 * STRIP;
  const pen = prepare(canvas, sight.width, height);
  pen.fillStyle = colour("grid");
  for (const { offset } of marks) pen.fillRect(Math.round(sight.x(offset)), 0, 1, height);
  paintKeys(pen, lane, sight);
  pen.save();
  pen.beginPath();
  pen.rect(sight.left, 0, sight.pixels, height);
  pen.clip();
  pen.lineWidth = 2;
  paintUndrawn(pen, lane, sight, height);
  (trackHeight(lane) < 4 ? paintDensity : paintBars)(pen, lane, sight);
  paintStrips(pen, lane, sight, showsCtis);
  if (chosen !== undefined) {
    const box = boxOf(lane, chosen, sight);
    pen.strokeStyle = colour("text");
    pen.strokeRect(box.x - 1, box.y + 1, box.width + 1, Math.max(box.height - 2, 2));
  }
  pen.restore();
}
