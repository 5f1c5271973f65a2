import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { Browser, folder, hostile, keys, whilst } from "./browser.mjs";

const overload = fileURLToPath(new URL("../../samples/sustained_overload/query.sql", import.meta.url));
const browser = await Browser.open();

/** Returns what the program said. */
async function draw(...args) {
  const run = spawnSync(whilst, ["run", ...args, "-o", "out.jsonl", "--timeline", "page.html"], { cwd: folder, encoding: "utf8" });
  assert.equal(run.status, 0, run.stderr);
  await browser.go(pathToFileURL(join(folder, "page.html")).href);
  await browser.painted();
  return run.stderr;
}

function writeRecords(records) {
  writeFileSync(join(folder, "e.jsonl"), records.map((record) => `${JSON.stringify(record)}\n`).join(""));
}

const headings = async () => (await browser.texts(".lane h2")).map((text) => text.replace(/\s+/g, " "));
const tip = async () => (await browser.text("#tip:not([hidden])")).replace(/\s+/g, " ");
const axis = () => browser.run(() => document.getElementById("axis").ariaLabel);

/** How many pixels of a lane have a colour of the page, and where in the window the first is. */
function ink(lane, name) {
  return browser.run((index, variable) => {
    const canvas = document.querySelectorAll(".lane canvas")[index];
    const wanted = parseInt(getComputedStyle(document.body).getPropertyValue(variable).slice(1), 16);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const isNear = (at) => [16, 8, 0].every((shift, part) => Math.abs(data[at + part] - ((wanted >> shift) & 255)) < 6);
    const found = { count: 0 };
    for (let at = data.length - 4; at >= 0; at -= 4) {
      if (data[at + 3] < 80 || !isNear(at)) continue;
      const corner = canvas.getBoundingClientRect();
      Object.assign(found, { count: found.count + 1, x: corner.x + ((at / 4) % canvas.width), y: corner.y + at / 4 / canvas.width });
    }
    return found;
  }, lane, `--${name}`);
}

function pageTest(name, body) {
  return test(name, async () => {
    await body();
    assert.deepEqual(await browser.errors(), []);
    assert.deepEqual(await browser.run(() => performance.getEntriesByType("resource").map((entry) => entry.name)), []);
  });
}

await pageTest("there is a lane for each input, view and output, and the plan", async () => {
  await draw(overload);
  assert.deepEqual(await headings(), ["INPUT cpu 16 events", "VIEW hot 4 events", "OUTPUT result 2 events"]);
  assert.match(await browser.text("#plan"), /^output result\n└─ sustained 5m/);
  for (const [lane, kind] of ["input", "view", "output"].entries()) assert.ok((await ink(lane, kind)).count > 100, kind);
});

await pageTest("hovering shows an event, and a click filters by its key", async () => {
  await draw(overload);
  const { x, y } = await ink(2, "output");
  const bar = { x: x + 20, y: y + 8 };
  await browser.point(bar);
  assert.equal(await tip(), "host api start 2026-03-02T10:07:00Z end 2026-03-02T10:10:00Z");
  await browser.photograph("timeline-light");
  await browser.point(bar, bar);
  assert.deepEqual(await headings(), ["INPUT cpu 8 of 16 events", "VIEW hot 2 of 4 events", "OUTPUT result 1 of 2 events"]);
});

await pageTest("the keyboard filters, zooms and goes through the events", async () => {
  await draw(overload);
  await browser.type("/host=db");
  assert.equal((await headings())[0], "INPUT cpu 8 of 16 events");
  await browser.type(keys.tab.repeat(5) + keys.right.repeat(3));
  assert.match(await tip(), /^host db load 70 start 2026-03-02T10:04:00Z .* record .*cpu.csv:7$/);
  await browser.type(keys.down + keys.right);
  assert.equal(await tip(), "host db start 2026-03-02T10:00:00Z end 2026-03-02T10:04:00Z");

  const whole = await axis();
  await browser.type("++");
  assert.match(await axis(), /from 2026-03-02T09:59:5.* to 2026-03-02T10:03:/);
  await browser.type(`0${keys.escape}`);
  assert.equal(await axis(), whole);
  assert.equal((await headings())[0], "INPUT cpu 16 events");
});

await pageTest("dragging pans", async () => {
  await draw(overload);
  await browser.type("+");
  assert.match(await axis(), /from 2026-03-02T10:03:/);
  const { y } = await ink(0, "input");
  await browser.point({ x: 700, y }, { x: 400, y });
  assert.match(await axis(), /from 2026-03-02T10:05:/);
});

await pageTest("it follows the colour scheme", async () => {
  await draw(overload);
  const background = () => browser.run(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await browser.setScheme("dark");
  assert.notEqual(await background(), light);
  assert.ok((await ink(2, "output")).count > 100, "the lanes are painted anew");
  await browser.photograph("timeline-dark");
  await browser.setScheme("light");
});

await pageTest("CTIs and rejects are drawn, and users' text stays text", async () => {
  writeRecords([{ start: 10, end: 60, [hostile]: hostile }, { $cti: 50 }, { start: 20, end: 30, [hostile]: hostile }, { start: hostile }]);
  await draw("-q", "SELECT * FROM e", "-i", "e=e.jsonl", "--with", "e.late=drop", "--with", "e.on_error=skip");
  assert.equal((await headings())[0], "INPUT e 1 event · 2 rejected");
  const [late, bad] = await browser.texts("#rejects tbody tr");
  assert.match(late, /^e.jsonl:3\s+dropped as late: it starts at 20, before the CTI of 50/);
  assert.ok(bad.includes("</script><img"), bad);

  const bar = await ink(0, "input");
  await browser.point({ x: bar.x + 30, y: bar.y + 8 });
  assert.equal(await tip(), `${hostile} ${hostile} start 10 end 60 record e.jsonl:1`);
  const pixelsPerTick = (await browser.run(() => document.getElementById("axis").clientWidth) - 164) / 53;
  await browser.point({ x: bar.x + 10 * pixelsPerTick, y: bar.y - 8 });
  assert.match(await tip(), /^dropped as late .* record e.jsonl:3 /);
  await browser.point({ x: bar.x + 40 * pixelsPerTick, y: bar.y + 25 });
  assert.equal(await tip(), "CTI 50");
  await browser.photograph("timeline-rejects");
  assert.equal(await browser.run(() => document.images.length), 0);
  assert.equal(await browser.run(() => document.title), "query · Whilst timeline");
});

await pageTest("times keep every digit", async () => {
  writeRecords([{ start: "2026-01-01T00:00:00.000000001Z", end: "2026-01-01T00:00:00.000000009Z", v: 1 }]);
  await draw("-q", "SELECT v + 9007199254740992 AS v FROM e", "-i", "e=e.jsonl");
  await browser.type(keys.tab.repeat(7) + keys.right);
  assert.equal(await tip(), "v 9007199254740993 start 2026-01-01T00:00:00.000000001Z end 2026-01-01T00:00:00.000000009Z");
});

await pageTest("a table and an empty output are drawn", async () => {
  writeRecords([{ v: 1 }]);
  await draw("-q", "SELECT v FROM e WHERE v > 1", "-i", "e=e.jsonl");
  assert.deepEqual(await headings(), ["INPUT e 1 event", "OUTPUT result 0 events"]);
  assert.ok((await ink(0, "input")).count > 10000);
});

await pageTest("past 100,000 events it says so, and a frame paints far fewer shapes", async () => {
  const event = (_, i) => ({ start: i, end: i + 1 + ((i * 7919) % 2000), k: i % 1000 });
  writeRecords(Array.from({ length: 100001 }, event));
  const said = await draw("-q", "SELECT k FROM lasting(e, 5) WHERE k < 999", "-i", "e=e.jsonl");
  const omission = /input e has 100001 events, of which the first 100000 are drawn/;
  assert.match(said, omission);
  assert.match(await browser.text("#notice"), omission);
  await browser.photograph("timeline-many");

  await browser.run(() => {
    const { fillRect } = CanvasRenderingContext2D.prototype;
    window.shapes = 0;
    CanvasRenderingContext2D.prototype.fillRect = function (...box) {
      ++window.shapes;
      fillRect.apply(this, box);
    };
  });
  await browser.type("0");
  const shapes = await browser.run(() => window.shapes);
  assert.ok(shapes > 0 && shapes < 5000, `${shapes} shapes`);
  assert.ok((await ink(0, "input")).count > 100000);
  await browser.type("/k=7");
  assert.deepEqual(await headings(), ["INPUT e 100 of the first 100,000 of 100,001 events, up to 99999", "OUTPUT result 100 of 99,901 events"]);
});

/** What the page writes on its canvases when it paints them anew. */
async function paintedTexts() {
  await browser.run(() => {
    window.texts = [];
    CanvasRenderingContext2D.prototype.fillText = (text) => window.texts.push(text);
  });
  await browser.type("0");
  return browser.run(() => window.texts);
}

await pageTest("the filter finds a value in a column that the query does not read", async () => {
  writeRecords([{ time: 1, region: "eu", v: 1 }, { time: 2, region: "europe", v: 1 }, { time: 3, region: "us", v: 1 }]);
  for (const column of ["count(*)", "sum(v)"]) {
    await draw("-q", `SELECT ${column} AS n FROM e GROUP BY TUMBLE(10)`, "-i", "e=e.jsonl");
    await browser.type("/region=eu");
    assert.deepEqual(await headings(), ["INPUT e 1 of 3 events", "OUTPUT result 1 event · not filtered, as it has no such column"]);
    await browser.type(`${keys.escape}eu`);
    assert.equal((await headings())[0], "INPUT e 2 of 3 events");
  }
});

await pageTest("a click filters by the key, wherever that stands", async () => {
  writeRecords([{ time: 1, id: 7 }, { time: 2, id: 8 }]);
  await draw("-q", "SELECT count(*) AS n, id FROM e GROUP BY id, TUMBLE(10)", "-i", "e=e.jsonl");
  await browser.type(keys.tab.repeat(7) + keys.right + keys.enter);
  assert.equal(await browser.run(() => document.getElementById("filter").value), "id=7");
});

await pageTest("a stray time stretches nothing, and rows that are skipped further on are listed", async () => {
  writeRecords([{ time: "2026-01-01T00:00:00Z", v: 0 }, { time: "1970-01-01T00:00:00Z", v: 1 }, { time: "2026-01-01T01:00:00Z", v: 1 }]);
  await draw("-q", "SELECT 9223372036854775807 - max(v) + 1 AS w FROM e GROUP BY TUMBLE(1m)", "-i", "e=e.jsonl",
    "--with", "e.delay=0", "--with", "e.late=drop", "--with", "e.on_error=skip");
  assert.match(await axis(), /from 2025-12-31T23:5/);
  assert.equal(await browser.text("#rejects summary"), "1 rejected record, and 1 row skipped further on");
  assert.match(await browser.text("#rejects tbody tr:last-child"), /skipped: .*in a row that starts at/);
  assert.equal(await browser.run(() => getComputedStyle(document.querySelector("#rejects .whole")).whiteSpace), "nowrap");
});

await pageTest("a wide record's tip keeps its times", async () => {
  writeRecords([{ start: 1, end: 9, ...Object.fromEntries(Array.from({ length: 80 }, (_, i) => [`c${i}`, "x".repeat(200)])) }]);
  await draw("-q", "SELECT * FROM e", "-i", "e=e.jsonl");
  await browser.type(keys.tab.repeat(6) + keys.right);
  assert.match(await tip(), / more start 1 end 9 /);
  assert.ok(await browser.run(() => document.querySelector("#tip dd:last-child").getBoundingClientRect().bottom <= innerHeight));
});

await pageTest("a tap shows an event, and a pinch zooms", async () => {
  await draw(overload);
  const { x, y } = await ink(2, "output");
  const touch = async (type, ...offsets) => {
    await browser.devTools("Input.dispatchTouchEvent", { type, touchPoints: offsets.map((offset, id) => ({ id, x: x + offset, y: y + 8 })) });
    await browser.painted();
  };
  await touch("touchStart", 20);
  await touch("touchEnd");
  assert.match(await tip(), /^host api start/);
  const whole = await axis();
  await touch("touchStart", 0, 60);
  for (const offset of [120, 240]) await touch("touchMove", 0, offset);
  await touch("touchEnd");
  assert.notEqual(await axis(), whole);
  assert.match(await axis(), /from 2026-03-02T10:0[3-6]/);
});

await pageTest("the axis has every month and its date, and no label cuts a character", async () => {
  const family = "👨‍👩‍👧";
  writeRecords([{ start: "2026-01-01", end: "2026-09-01", k: "a", s: "" }, { start: "2026-02-01", end: "2026-03-01", k: "a", s: family.repeat(30) }]);
  await draw("-q", "SELECT k, s FROM e", "-i", "e=e.jsonl");
  const texts = await paintedTexts();
  assert.deepEqual(texts.filter((text) => /^2026-\d\d$/.test(text)), [1, 2, 3, 4, 5, 6, 7, 8, 9].map((month) => `2026-0${month}`));
  assert.equal(texts.find((text) => text.endsWith("…")).replaceAll(family, ""), "s=…");
  await browser.resize(360, 800);
  await browser.painted();
  assert.ok((await paintedTexts()).includes("2026-01-01 UTC"));
  await browser.resize(1200, 800);
});

await browser.close();
