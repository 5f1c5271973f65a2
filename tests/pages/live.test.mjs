import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Browser, folder, hostile, keys, start, until, whilst } from "./browser.mjs";

const script = `
  CREATE INPUT hosts (host STRING, id INT) WITH (advance = 'manual');
  CREATE INPUT maintenance (host STRING) WITH (advance = 'manual');
  CREATE OUTPUT alerts AS SELECT * FROM hosts ANTI JOIN maintenance USING (host);
  CREATE OUTPUT "all/<b>" WITH (shape = 'point') AS SELECT host FROM hosts`;
const browser = await Browser.open();
const at = (minute) => `2026-01-01T10:0${minute}:00Z`;

async function serve(...args) {
  const { child, match } = await start(whilst, ["serve", "-q", script, ...args], /listens at (http:\S+)[^]*ready/);
  const post = async (input, records, headers) => {
    const body = records.map((record) => (typeof record === "string" ? record : JSON.stringify(record))).join("\n");
    assert.ok((await fetch(`${match[1]}/inputs/${input}`, { method: "POST", body, headers })).ok);
  };
  return { address: match[1], post, stop: () => new Promise((done) => child.on("exit", done).kill()) };
}

const shows = (selector, pattern) => until(async () => pattern.test((await browser.text(selector)).replace(/[^\S\n]+/g, " ")));

await test("it shows the figures and open results as they change", async () => {
  const server = await serve("--http", "0");
  await browser.go(server.address);
  await shows("#inputs", /^hosts 0 .* no CTI yet/);
  await shows("#results-note", /None yet/);

  const edge = (host) => `{"$edge":"start","start":"${at(1)}","host":${JSON.stringify(host)},"id":9007199254740993}`;
  await server.post("hosts", [edge("web-1"), edge("db-1"), edge(hostile), { $cti: at(3) }, { time: at(0), host: "late" }]);
  await shows("#outputs", /^alerts 0 .*(healthy|waiting for input `maintenance`.*)\n/);
  await shows("#inputs", /^hosts 3 (0\.[1-9]|[1-9])[.\d]* [.\d]+ d [.\d]+ K?i?B\s+1 late\s+open/);

  await server.post("maintenance", [{ start: at(4), end: at(8), host: "db-1" }, { $cti: at(6) }]);
  await shows("#results-title", /^3 open results of alerts$/);
  await shows("#outputs", /^alerts 3 .*(healthy, 3 open results|waiting for input `hosts`.*)\n/);
  assert.ok((await browser.texts("#results tbody tr")).includes(`${at(1)}\t${hostile}\t9007199254740993`));
  await browser.photograph("live-light");

  await server.post("hosts", [{ $cti: at(5) }]);
  await shows("#results-title", /^2 open results/);
  assert.doesNotMatch(await browser.text("#results"), /db-1/);

  const background = () => browser.run(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await browser.setScheme("dark");
  assert.notEqual(await background(), light);
  await browser.photograph("live-dark");
  await browser.setScheme("light");

  await browser.type(keys.tab.repeat(2) + keys.enter);
  await shows("#results-title", /of all\/<b>$/);
  await shows("#results-note", /It has given 3 results/);
  await server.post("hosts", [{ time: at(7), host: "new" }]);
  await shows("#results tbody", /^2026-01-01T10:07:00Z new$/);

  assert.equal(await browser.run(() => document.querySelectorAll("img, b").length), 0);
  assert.deepEqual(await browser.errors(), []);
  const requests = await browser.run(() => performance.getEntriesByType("resource").map((entry) => entry.name));
  assert.deepEqual(requests.filter((name) => !name.startsWith(server.address)), []);
  await server.stop();
});

await test("a click on a result says why it is there", async () => {
  const server = await serve("--http", "0", "--record", "recording");
  await browser.go(server.address);
  await server.post("hosts", [...["web-1", hostile].map((host) => ({ $edge: "start", start: at(1), host, id: 1 })), { $cti: at(3) }]);
  await server.post("maintenance", [{ $cti: at(3) }]);
  await shows("#results-title", /^2 open results/);
  await browser.run(() => [...document.querySelectorAll("#results tbody tr")].find((row) => !row.textContent.includes("web-1")).click());
  await shows("#why-text", /has 1 row where[^]*still open[^]*no partner/);
  assert.doesNotMatch(await browser.text("#why-text"), /web-1/);
  assert.equal(await browser.run(() => document.querySelectorAll("img, b").length), 0);
  await browser.photograph("live-why");
  await server.stop();
});

await test("it asks for the token, and outlasts a restart", async () => {
  writeFileSync(join(folder, "token"), "secret");
  const first = await serve("--http", "0", "--token-file", "token");
  await browser.go(first.address);
  await shows("#link", /Locked/);
  await browser.photograph("live-locked");
  await browser.type(`wrong${keys.enter}`);
  await shows("#link", /That token is wrong/);
  await browser.type(`secret${keys.enter}`);
  await shows("#link", /Live/);

  await browser.run(() => document.querySelector("#choices button:last-child").click());
  await browser.send("/refresh", {});
  await shows("#results-title", /of all\/<b>$/);
  await browser.run(() => document.querySelector("#choices button").click());

  await first.stop();
  await shows("#link", /No answer/);
  const second = await serve("--http", new URL(first.address).port, "--token-file", "token");
  const headers = { Authorization: "Bearer secret" };
  await second.post("hosts", [{ $edge: "start", start: at(1), host: "a" }, { $cti: at(2) }], headers);
  await second.post("maintenance", [{ $cti: at(2) }], headers);
  await shows("#results-title", /^1 open result of alerts$/);
  await second.stop();
});

await test("it shows rejects and finished results, keeps a selection, and fits 800 pixels", async () => {
  const server = await serve("--http", "0");
  await browser.go(server.address);
  await browser.resize(800, 800);
  await shows("#results-note", /None yet/);
  await server.post("hosts", [{ time: at(1), host: "brief" }, { $cti: at(3) }, { time: at(0), host: hostile }]);
  await server.post("maintenance", [{ $cti: at(3) }]);
  await shows("#rejects tbody", /hosts 127\.0\.0\.1:\d+:3 a late event.* before the CTI .*<img src=x/);
  await shows("#results tbody", /10:01:00\.000000001Z brief/);
  await browser.photograph("live-narrow");
  const overflows = () => [...document.querySelectorAll(".figures, .figures td")].some((node) => node.scrollWidth > (node.rows ? node.parentNode : node).clientWidth);
  assert.equal(await browser.run(overflows), false);

  await browser.run(() => getSelection().selectAllChildren(document.querySelector("#inputs th")));
  await server.post("hosts", [{ time: at(4), host: "more" }]);
  await shows("#inputs", /^hosts 2 /);
  assert.equal(await browser.run(() => getSelection().toString()), "hosts");
  await browser.resize(1200, 800);
  await server.stop();
});

await test("seven windows all get their answers", async () => {
  const server = await serve("--http", "0");
  await browser.go(server.address);
  for (let count = 1; count < 7; ++count) {
    await shows("#results-note", /None yet/);
    await browser.send("/window", { handle: (await browser.send("/window/new", { type: "window" })).handle });
    await browser.go(server.address);
  }
  await server.post("hosts", [{ time: at(1), host: "a" }]);
  await shows("#inputs", /^hosts 1 /);
  await server.stop();
});

await browser.close();
