// The events of one input, view or output, laid out on tracks in which none overlap.

const MOST_GROUPS = 24;

/** The first position in a sorted list for which `test` holds. */
export function firstWhere(list, test) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(list[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

const compare = (a, b) => (a > b) - (a < b);

export class Lane {
  /** `length` is the offset of the run's last time. */
  constructor(data, times, length) {
    this.data = data;
    this.starts = Float64Array.from(data.starts, (time) => times.offset(time, -Infinity));
    this.ends = Float64Array.from(data.ends, (time) => times.offset(time, Infinity));
    this.ctis = data.ctis.map((time) => times.offset(time));
    this.rejects = data.rejects.map((reject) => Math.min(Math.max(times.offset(reject.time, 0), 0), length));
    this.all = Array.from(data.starts.keys()).sort(
      (a, b) => compare(this.starts[a], this.starts[b]) || compare(this.ends[a], this.ends[b]),
    );
    /** The event that starts last, if some are not drawn. */
    this.lastDrawn = data.events > this.all.length ? this.all.at(-1) : undefined;
    this.filter("");
  }

  value(column, event) {
    return this.data.values[column][event] ?? "null";
  }

  hasNull(event) {
    return this.data.values.some((values) => values[event] === null);
  }

  /** Without the key, which stands beside the track. */
  label(event) {
    const { columns } = this.data;
    const others = Array.from(columns.keys()).filter((column) => column !== this.key);
    return others.map((column) => `${columns[column]}=${this.value(column, event)}`).join("  ");
  }

  /** The filter that picks out the event's key. */
  filterFor(event) {
    const { key, columns } = this.data;
    return key === null ? "" : `${columns[key]}=${this.value(key, event)}`;
  }

  hasColumn(name) {
    return this.data.columns.some((column) => column.toLowerCase() === name);
  }

  /** `isRead` says whether any lane has a column of that name, in lower case. */
  filter(text, isRead) {
    const test = text === "" ? () => true : this.test(text, isRead);
    this.canTell = test !== undefined;
    this.shown = this.all.filter(test ?? (() => true));
    this.layOut();
  }

  /**
   * A key often changes its name on the way, so where the column is missing any other will do. One
   * that the query does not read is only in an input's text. Nothing if the lane cannot tell.
   */
  test(text, isRead) {
    const { texts, columns } = this.data;
    const all = Array.from(columns.keys());
    const [, written, value] = text.match(/^([^=]*)=(.*)$/s) ?? [];
    if (all.length === 0 && !texts) return undefined;
    if (value === undefined) {
      const has = (whole) => whole?.toLowerCase().includes(text.toLowerCase());
      return (event) => has(texts?.[event]) || all.some((column) => has(this.value(column, event)));
    }
    const name = written.trim().toLowerCase();
    const wanted = [value, value.trim(), value.trim().replace(/^'(.*)'$/s, "$1")];
    const isIn = (some) => (event) => some.some((column) => wanted.includes(this.value(column, event)));
    if (this.hasColumn(name)) return isIn(all.filter((column) => columns[column].toLowerCase() === name));
    if (!texts) return isRead(name) ? isIn(all) : undefined;
    const field = new RegExp(String.raw`(^|[\s,;|"':=[])${wanted[2].replace(/\W/g, "\\$&")}($|[\s,;|"'}\]])`);
    return (event) => isIn(all)(event) || field.test(texts[event]);
  }

  layOut() {
    this.tracks = [];
    this.groups = [];
    this.trackOf = new Int32Array(this.starts.length);
    for (const [label, events] of this.grouped()) {
      const first = this.tracks.length;
      this.pack(events);
      this.groups.push({ label, first, count: this.tracks.length - first });
    }
  }

  /** By the key, if it has few enough values to list. */
  grouped() {
    const groups = new Map();
    this.key = undefined;
    if (this.data.key === null) return [["", this.shown]];
    for (const event of this.shown) {
      const key = this.value(this.data.key, event);
      if (!groups.has(key)) groups.set(key, []);
      if (groups.size > MOST_GROUPS) return [["", this.shown]];
      groups.get(key).push(event);
    }
    this.key = this.data.key;
    return [...groups].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  }

  /** A track is free again once its last event has ended. */
  pack(events) {
    const byEnd = [...events].sort((a, b) => compare(this.ends[a], this.ends[b]));
    const isPlaced = new Set();
    const free = [];
    let ended = 0;
    for (const event of events) {
      while (isPlaced.has(byEnd[ended]) && this.ends[byEnd[ended]] <= this.starts[event]) {
        free.push(this.trackOf[byEnd[ended++]]);
      }
      this.trackOf[event] = free.pop() ?? this.tracks.push([]) - 1;
      this.tracks[this.trackOf[event]].push(event);
      isPlaced.add(event);
    }
  }

  /** The event of those tracks that is nearest to the offset, if one is within reach. */
  nearest(firstTrack, pastTrack, offset, reach) {
    let best;
    for (const track of this.tracks.slice(Math.max(firstTrack, 0), Math.max(pastTrack, 0))) {
      const next = firstWhere(track, (event) => this.ends[event] > offset);
      for (const event of track.slice(Math.max(next - 1, 0), next + 1)) {
        const distance = Math.max(this.starts[event] - offset, offset - this.ends[event], 0);
        if (distance <= reach) [best, reach] = [event, distance];
      }
    }
    return best;
  }
}
