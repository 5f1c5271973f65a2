// Follows one output's events, and keeps its open and its latest finished results.

const MOST_OPEN = 100000;
export const MOST_SHOWN = 200;

/** Numbers stay as they were written, since a double cannot hold every INT. */
export function parseExactly(text) {
  const keep = (key, value, context) => (typeof value === "number" && !Number.isSafeInteger(value) && context ? JSON.rawJSON(context.source) : value);
  return JSON.parse(text, keep);
}

export class Results {
  /** By their text, with the number of copies. */
  open = new Map();
  /** Those that have ended, or that came whole. */
  finished = [];
  isFull = false;
  isFollowing = false;
  #stop = new AbortController();

  constructor(name, headers) {
    this.name = name;
    this.#follow(headers)
      .catch(() => {})
      .finally(() => (this.hasEnded = true));
  }

  stop() {
    this.#stop.abort();
  }

  // An EventSource cannot send the token.
  async #follow(headers) {
    const reply = await fetch(`outputs/${encodeURIComponent(this.name)}`, { headers, signal: this.#stop.signal });
    if (!reply.ok) return;
    this.isFollowing = true;
    const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      const lines = (rest + part.value).split("\n");
      rest = lines.pop();
      for (const line of lines) if (line.startsWith("data: ")) this.#take(parseExactly(line.slice(6)));
    }
  }

  #take({ $edge: edge, $cti: cti, ...row }) {
    if (cti !== undefined) return;
    if (edge !== "start" && this.finished.push({ row, copies: 1 }) > MOST_SHOWN) this.finished.shift();
    if (edge === undefined) return;
    const key = JSON.stringify({ ...row, end: undefined });
    const known = this.open.get(key) ?? { row, copies: 0 };
    known.copies += edge === "end" ? -1 : 1;
    if (known.copies > 0) this.open.set(key, known);
    else this.open.delete(key);
    if (this.open.size <= MOST_OPEN) return;
    this.open.delete(this.open.keys().next().value);
    this.isFull = true;
  }
}

/** A browser makes six connections to a server, so only the four latest tabs may hold one. */
export class Tabs {
  #own = Math.random();
  #later = new Set();
  #channel = new BroadcastChannel("following");

  constructor() {
    this.#channel.onmessage = ({ data: [tab, follows] }) => (follows ? this.#later.add(tab) : this.#later.delete(tab));
    addEventListener("pagehide", () => this.say(false));
  }

  get mayFollow() {
    return !document.hidden && this.#later.size < 4;
  }

  say(follows) {
    if (follows) this.#later.clear();
    this.#channel.postMessage([this.#own, follows]);
  }
}
