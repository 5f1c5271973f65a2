// For `tools/bench.sh capacity`: what an event costs a TaskManager, from a topic of Nexmark's bids
// through a windowed aggregate. The argument is the number of Nexmark's events.

import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startBroker } from "../../../tests/flink/broker.mjs";
import { Cluster, folder, inProject, jar, mustRun } from "../../../tests/flink/cluster.mjs";

const RUNS = 3;
const NANOSECONDS_IN_TICK = 1e7;
const [cluster, address] = await Promise.all([Cluster.start(2), startBroker("bids:4")]);
const topic = `kafka://${address}/bids`;
const whilst = (query, ...flags) => mustRun(inProject("build/bin/whilst"), ["run", "-q", query, "--shape", "point", ...flags]);

mustRun(inProject("build/bin/nexmark_generate"), [folder, process.argv[2], "100000"]);
cpSync(inProject("samples/nexmark/queries.sql"), join(folder, "queries.sql"));
whilst("IMPORT 'queries.sql'; SELECT * FROM bid", "-o", topic, "--with", "result.message_key=bidder");
const events = JSON.parse(whilst("IMPORT 'queries.sql'; SELECT count(*) AS n FROM bid GROUP BY OVERALL()")).n;

/** The processor time of the TaskManagers so far, with all their threads. */
function nanoseconds() {
  const ticks = cluster.workerIds().flatMap((id) => readFileSync(`/proc/${id}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13));
  return NANOSECONDS_IN_TICK * ticks.reduce((sum, count) => sum + Number(count), 0);
}

let outputs = 0;
async function measure(aggregates, groups) {
  const query = `CREATE INPUT bids (auction INT, price INT, url STRING, extra STRING) FROM '${topic}'
      WITH (time = 'time', delay = 1s, until = 'latest');
    SELECT auction, ${aggregates} FROM bids GROUP BY auction, TUMBLE(10s)`;
  const before = nanoseconds();
  // Three slots take both TaskManagers, so parcels cross the network.
  const job = await cluster.submit("-p", "3", jar, "-q", query, "--key-groups", `${groups}`, "-o", `results-${++outputs}`);
  await cluster.finish(job);
  const { metrics } = (await cluster.get(job)).vertices.find(({ name }) => name.includes("Whilst topic"));
  return { cost: (nanoseconds() - before) / events, bytes: metrics["write-bytes"] / events };
}

const narrow = "count(*) AS n, max(price) AS best";
const cases = [
  ["two numbers, 24 key groups", narrow, 24],
  ["two numbers, 128 key groups", narrow, 128],
  ["and two strings, 24 key groups", `${narrow}, count(url) AS urls, count(extra) AS extras`, 24],
].map(([name, ...how]) => ({ name, how, runs: [] }));
await measure(narrow, 24);
for (let run = 0; run < RUNS; ++run) {
  for (const { how, runs } of cases) runs.push(await measure(...how));
}
const medians = cases.map(({ name, runs }) => {
  runs.sort((a, b) => a.cost - b.cost);
  const { cost, bytes } = runs[RUNS >> 1];
  console.log(`${name.padEnd(32)}${cost.toFixed(0)} ns an event, from ${runs[0].cost.toFixed(0)} to ${runs.at(-1).cost.toFixed(0)}; ${bytes.toFixed(0)} bytes shuffled`);
  return { cost, bytes };
});
console.log(`a further shuffled byte: ${((medians[2].cost - medians[0].cost) / (medians[2].bytes - medians[0].bytes)).toFixed(1)} ns`);
