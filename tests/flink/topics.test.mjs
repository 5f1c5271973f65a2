import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startBroker } from "./broker.mjs";
import { Cluster, folder, inProject, jar, mustRun, until } from "./cluster.mjs";

const [cluster, address] = await Promise.all([
  Cluster.start(2),
  startBroker("orders:5", "payments:1", "served:3", "clustered:3", "served-big:1", "clustered-big:1", "odd:2"),
]);
const whilst = inProject("build/bin/whilst");
const place = (topic) => `kafka://${address}/${topic}`;
const read = (topic) => mustRun("kcat", ["-b", address, "-C", "-t", topic, "-e", "-q", "-f", "%p %k %s\n"]).split("\n").slice(0, -1).sort();

function write(topic, partition, lines, ...flags) {
  const input = lines.map((line) => `${typeof line === "string" ? line : JSON.stringify(line)}\n`).join("");
  assert.equal(spawnSync("kcat", ["-b", address, "-P", "-t", topic, "-p", `${partition}`, ...flags], { input }).status, 0);
}

let seed = 1;
const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
const BEGINNING = Date.UTC(2026, 0, 1) / 1000;
const record = (second) => ({ at: BEGINNING + second, shop: `shop-${below(50)}`, amount: below(100) });

/** Two partitions of orders are busy, one is nearly idle, and two stay empty. Payments come in large steps. */
function writeMinutes(first, count) {
  const seconds = Array.from({ length: 60 * count }, (_, i) => 60 * first + i);
  write("orders", 0, seconds.flatMap((second) => [second, second, second - below(3)].map(record)), "-X", `transactional.id=orders`);
  write("orders", 1, seconds.map(record));
  write("orders", 3, [record(seconds.at(-1)), "{poison"]);
  write("payments", 0, seconds.filter((second) => second % 3 === 0).map(record));
}

writeFileSync(join(folder, "q.sql"), `
  CREATE INPUT orders (shop STRING, amount INT) FROM '${place("orders")}' WITH (time = 'at', unit = 's', delay = 10m);
  CREATE INPUT payments (shop STRING, amount INT) FROM '${place("payments")}' WITH (time = 'at', unit = 's', delay = 0);
  CREATE OUTPUT unpaid TO '${place("clustered")}' WITH (message_key = 'shop') AS
    SELECT shop, count(*) AS n, sum(amount) AS total
    FROM orders ANTI JOIN lasting(payments, 1m) USING (shop) GROUP BY shop, TUMBLE(1m);
  CREATE OUTPUT big TO '${place("clustered-big")}' WITH (shape = 'point', format = 'csv') AS
    SELECT shop, amount, "$partition" AS p, "$offset" AS o FROM orders WHERE amount > 95;`);

await test("from topic to topic it gives a server's answer, through a kill and a rescale", async () => {
  writeMinutes(0, 200);
  const server = spawn(whilst, ["serve", "q.sql", "-o", `unpaid=${place("served")}`, "-o", `big=${place("served-big")}`], { cwd: folder });
  try {
    const often = ["-D", "execution.checkpointing.interval=500ms", jar, "q.sql"];
    const first = await cluster.submit("-p", "2", ...often);
    await until(() => read("clustered").length > 0);
    const sources = (await cluster.get(first)).vertices.filter(({ name }) => name.includes("Whilst topic"));
    assert.deepEqual(sources.map(({ parallelism }) => parallelism), [2, 2]);

    let minute = 200;
    const goOn = async (turns) => {
      for (let turn = 0; turn < turns; ++turn, await sleep(200)) writeMinutes((minute += 5) - 5, 5);
    };
    await goOn(5);
    cluster.killWorker((await cluster.queryVertex(first)).subtasks[1]["taskmanager-id"]);
    cluster.addWorker();
    await goOn(10);
    await until(async () => (await cluster.get(`${first}/checkpoints`)).counts.restored > 0);
    const before = read("clustered").length;
    await goOn(5);
    await until(() => read("clustered").length > before);

    const stopped = await cluster.command("stop", "--savepointPath", join(folder, "savepoints"), first.split("/")[2]);
    await goOn(5);
    const second = await cluster.submit("-p", "3", "-s", stopped.match(/Path: (\S+)/)[1], ...often);
    await goOn(5);
    const last = new Date((BEGINNING + 60 * (minute - 12)) * 1000).toISOString().slice(0, 16);
    for (const topic of ["served", "clustered"]) await until(() => read(topic).some((line) => line.includes(`"start":"${last}`)));
    await until(() => read("clustered").length >= read("served").length && read("clustered-big").length >= read("served-big").length);
    assert.equal((await cluster.queryVertex(second)).parallelism, 3);
    assert.ok(read("served").length > 20000 && read("served-big").length > 2000);
    assert.ok(read("clustered").join("\n") === read("served").join("\n"));
    assert.ok(read("clustered-big").join("\n") === read("served-big").join("\n"));
    await cluster.command("cancel", second.split("/")[2]);
  } finally {
    server.kill();
  }
});

await test("with `until` it ends, and a poison message has its place", async () => {
  write("odd", 1, ['k1|{"n": 1}', "k2|{", 'k3|{"n": 3}', 'k4|{"n": 4}'], "-K", "|", "-H", "from=web");
  const query = `CREATE INPUT t (n INT) FROM '${place("odd")}' WITH (until = 3);
    SELECT n, "$key", "$headers", "$timestamp" AS at FROM t`;
  await cluster.command("run", "-p", "3", jar, "-q", query, "-o", "odd", "--rejects", "odd-rejects");
  const linesIn = (name) => readdirSync(join(folder, name)).filter((file) => file.startsWith("part-")).flatMap((file) => readFileSync(join(folder, name, file), "utf8").trim().split("\n")).sort();
  mustRun(whilst, ["run", "-q", query, "--with", "t.on_error=skip", "-o", "odd.jsonl", "--rejects", "rejects.jsonl"]);
  for (const [clustered, whole, count] of [["odd", "odd.jsonl", 2], ["odd-rejects", "rejects.jsonl", 1]]) {
    assert.deepEqual(linesIn(clustered), readFileSync(join(folder, whole), "utf8").trim().split("\n").sort());
    assert.equal(linesIn(clustered).length, count);
  }
});

await test("a topic whose time nothing moves is refused", async () => {
  const query = `CREATE INPUT t (n INT) FROM '${place("odd")}'; SELECT n, count(*) AS c FROM t GROUP BY n, TUMBLE(1m)`;
  assert.match((await cluster.flink("run", jar, "-q", query, "-o", "none")).printed, /whilst: query:1:14: nothing moves this input's time/);
});
