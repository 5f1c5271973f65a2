// A time is a BigInt, since a double cannot hold nanoseconds since 1970. What is drawn is its
// offset from the run's first time.

const SECOND = 1e9;
const MINUTE = 60 * SECOND;
const DAY = 1440 * MINUTE;

const floorTo = (time, step) => time - (((time % step) + step) % step);

function decimals(part, unit) {
  const digits = part.toString().padStart(unit.toString().length - 1, "0").replace(/0+$/, "");
  return digits ? `.${digits}` : "";
}

function isoText(time) {
  const unit = BigInt(SECOND);
  const whole = floorTo(time, unit);
  return new Date(Number(whole / 1000000n)).toISOString().slice(0, 19) + decimals(time - whole, unit);
}

function scaledText(time, unit) {
  const size = time < 0n ? -time : time;
  return `${time < 0n ? "-" : ""}${size / unit}${decimals(size % unit, unit)}`;
}

const PLAIN_STEPS = Array.from({ length: 19 }, (_, power) => [1, 2, 5].map((n) => n * 10 ** power)).flat();
const CLOCK_STEPS = [
  ...PLAIN_STEPS.filter((step) => step < SECOND),
  ...[1, 2, 5, 10, 15, 30].map((n) => n * SECOND),
  ...[1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map((n) => n * MINUTE),
  ...[1, 2, 7, 14, 31, 92, 366, 1830, 3660, 18300, 36600].map((n) => n * DAY),
];

export class Times {
  /** `unit` is the ticks in one of a time that is written as a number, or null for ISO 8601. */
  constructor(origin, unit) {
    this.origin = BigInt(origin);
    this.unit = unit === null ? null : BigInt(unit);
  }

  offset(time, ifNull) {
    return time === null ? ifNull : Number(BigInt(time) - this.origin);
  }

  at(offset) {
    return this.origin + BigInt(Math.floor(offset));
  }

  text(time, ifNull) {
    if (time === null) return ifNull;
    return this.unit ? scaledText(BigInt(time), this.unit) : `${isoText(BigInt(time))}Z`;
  }

  caption(offset) {
    return this.unit ? "" : `${isoText(this.at(offset)).slice(0, 10)} UTC`;
  }

  /** Round times from one offset to another, as many as have room in so many pixels. */
  marks(from, to, pixels) {
    const steps = this.unit ? PLAIN_STEPS : CLOCK_STEPS;
    const fits = (step) => (step / (to - from)) * pixels >= 44 + 7 * this.label(floorTo(this.at(to), BigInt(step)) + BigInt(step), step).length;
    const step = steps.find(fits) ?? steps.at(-1);
    const [first, last] = [this.at(from), this.at(to)];
    const all = this.unit || step < 31 * DAY ? multiples(first, last, BigInt(step)) : months(first, last, Math.round(step / (30.5 * DAY)));
    return [...all].map((time) => ({ offset: this.offset(time), label: this.label(time, step) })).filter(({ offset }) => offset >= from);
  }

  label(time, step) {
    if (this.unit) return scaledText(time, this.unit);
    const text = isoText(time);
    if (step >= 31 * DAY) return text.slice(0, step > 92 * DAY ? 4 : 7);
    if (step >= DAY || text.endsWith("T00:00:00")) return text.slice(5, 10);
    return step >= MINUTE ? text.slice(11, 16) : text.slice(11);
  }
}

function* multiples(first, last, step) {
  for (let time = floorTo(first, step); time <= last; time += step) yield time;
}

/** The start of every so many months, counted from the year 0. */
function* months(first, last, step) {
  const monthOf = (time) => {
    const date = new Date(Number(time / 1000000n));
    return BigInt(12 * date.getUTCFullYear() + date.getUTCMonth());
  };
  for (const month of multiples(monthOf(first), monthOf(last), BigInt(step))) yield BigInt(Date.UTC(Number(month / 12n), Number(month % 12n))) * 1000000n;
}
