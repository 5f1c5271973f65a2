// For `tools/bench.sh capacity`: what an event costs a TaskManager, from a topic of Nexmark's bids
// through a windowed aggregate. The argument is the number of Nexmark's events.

import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startBroker } from "../../../tests/flink/broker.mjs";
import { Cluster, folder, inProject, jar, mustRun } from "../../../tests/flink/cluster.mjs";

const RUNS = 3;
const NANOSECONDS_IN_TICK = 1e7;
const [cluster, address] = await Promise.all([Cluster.start(2), startBroker("bids:4", "long:4")]);
const whilst = (query, ...flags) => mustRun(inProject("build/bin/whilst"), ["run", "-q", `IMPORT 'queries.sql'; ${query}`, "--shape", "point", ...flags]);

mustRun(inProject("build/bin/nexmark_generate"), [folder, process.argv[2], "100000"]);
cpSync(inProject("samples/nexmark/queries.sql"), join(folder, "queries.sql"));

function fill(name, query) {
  const topic = `kafka://${address}/${name}`;
  whilst(query, "-o", topic, "--with", "result.message_key=bidder");
  return { topic, events: JSON.parse(whilst(`SELECT count(*) AS n FROM (${query}) GROUP BY OVERALL()`)).n };
}
const bids = fill("bids", "SELECT * FROM bid");
// The cost of a bid's few bytes is lost in the noise.
const long = fill("long", "SELECT auction, bidder, price, repeat(url, 100) AS url FROM bid WHERE price % 16 = 0");

/** The processor time of the TaskManagers so far, with all their threads. */
function nanoseconds() {
  const ticks = cluster.workerIds().flatMap((id) => readFileSync(`/proc/${id}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13));
  return NANOSECONDS_IN_TICK * ticks.reduce((sum, count) => sum + Number(count), 0);
}

let outputs = 0;
async function measure({ topic, events }, aggregates) {
  const query = `CREATE INPUT bids (auction INT, price INT, url STRING) FROM '${topic}'
      WITH (time = 'time', delay = 1s, until = 'latest');
    SELECT auction, ${aggregates} FROM bids GROUP BY auction, TUMBLE(10s)`;
  const before = nanoseconds();
  // Three slots take both TaskManagers, so parcels cross the network.
  const job = await cluster.submit("-p", "3", jar, "-q", query, "--key-groups", "128", "-o", `results-${++outputs}`);
  await cluster.finish(job);
  const { metrics } = (await cluster.get(job)).vertices.find(({ name }) => name.includes("Whilst topic"));
  return { cost: (nanoseconds() - before) / events, bytes: metrics["write-bytes"] / events };
}

const narrow = "count(*) AS n, max(price) AS best";
const cases = [
  ["bids", bids, narrow],
  ["long bids, two numbers read", long, narrow],
  ["long bids, their text read too", long, `${narrow}, count(url) AS urls`],
].map(([name, ...how]) => ({ name, how, runs: [] }));
await measure(bids, narrow);
for (let run = 0; run < RUNS; ++run) {
  for (const { how, runs } of cases) runs.push(await measure(...how));
}
const medians = cases.map(({ name, runs }) => {
  runs.sort((a, b) => a.cost - b.cost);
  const { cost, bytes } = runs[RUNS >> 1];
  console.log(`${name.padEnd(32)}${cost.toFixed(0)} ns an event, from ${runs[0].cost.toFixed(0)} to ${runs.at(-1).cost.toFixed(0)}; ${bytes.toFixed(0)} bytes shuffled`);
  return { cost, bytes };
});
console.log(`a further shuffled byte: ${((medians[2].cost - medians[1].cost) / (medians[2].bytes - medians[1].bytes)).toFixed(2)} ns`);
