import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Cluster, buildJob, folder, inProject, jar, mustRun, until } from "./cluster.mjs";

const EVENTS = 40000;
const starting = Cluster.start(2);

let seed = 1;
const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
const iso = (milliseconds) => new Date(Date.UTC(2026, 0, 1) + milliseconds).toISOString();

/** Up to a second out of order, with a late record and a bad one in each thousand. */
function writeEvents(name, files) {
  const line = (_, i) => {
    const start = 100 * i - (i % 1000 === 500 ? 9000 : below(1000));
    return `${iso(start)},${iso(start + 1 + below(20000))},host-${below(200)},${i % 1000 === 999 ? "many" : below(10)}\n`;
  };
  const lines = Array.from({ length: EVENTS }, line);
  for (let file = 0; file < files; ++file) {
    const own = lines.filter((_, i) => i % files === file);
    writeFileSync(join(folder, `${name}${files > 1 ? file : ""}.csv`), `start,end,host,v\n${own.join("")}`);
  }
}

writeEvents("l", 1);
writeEvents("r", 5);
writeFileSync(join(folder, "grades.csv"), "v,grade\n1,low\n2,low\n9,high\n");
writeFileSync(join(folder, "q.sql"), `
  CREATE INPUT l (host STRING, v INT) FROM 'l.csv' WITH (delay = 1s, late = 'drop', on_error = 'skip');
  CREATE INPUT r (host STRING, v INT) FROM 'r?.csv' WITH (delay = 1s, late = 'drop', on_error = 'skip');
  CREATE INPUT grades FROM 'grades.csv' WITH (shape = 'table');
  CREATE OUTPUT joined WITH (format = 'csv') AS SELECT host, l.v AS lv, r.v AS rv FROM l LEFT JOIN r USING (host);
  CREATE OUTPUT windowed AS SELECT host, count(grade) AS graded, sum(v) AS total
    FROM l LEFT JOIN grades USING (v) GROUP BY host, TUMBLE(1m);`);

const places = (name) => ["-o", `joined=${name}-joined`, "-o", `windowed=${name}-windowed`, "--rejects", `${name}-rejects`];
const linesOf = (path) => readFileSync(path, "utf8").split("\n").slice(0, -1);
const partsOf = (name) => (existsSync(join(folder, name)) ? readdirSync(join(folder, name)) : []).filter((file) => file.startsWith("part-"));

/** The lines of the files that Flink has committed. Each must begin with the header, if there is one. */
function committed(name, header) {
  const lines = (file) => {
    const all = linesOf(join(folder, name, file));
    if (header) assert.equal(all.shift(), header);
    return all;
  };
  return partsOf(name).flatMap(lines).sort();
}

mustRun(inProject("build/bin/whilst"), ["run", join(folder, "q.sql"), ...places("whole")]);
const whole = Object.fromEntries(["joined", "windowed", "rejects"].map((name) => [name, linesOf(join(folder, `whole-${name}`))]));
const header = whole.joined.shift();
const rowsJob = buildJob(inProject("tests/flink"));

function assertSameBags(name) {
  for (const [output, expected] of Object.entries(whole)) {
    const lines = committed(`${name}-${output}`, output === "joined" && header);
    assert.ok(expected.length > 100);
    assert.equal(lines.length, expected.length, output);
    assert.equal([...expected].sort().find((line, i) => line !== lines[i]), undefined, output);
  }
}

const cluster = await starting;
const slowly = ["-D", "execution.checkpointing.interval=500ms", jar, "q.sql", "--rate", "4000"];

/** Results have then been committed, so a checkpoint has state. */
async function partWay(name) {
  await until(() => partsOf(`${name}-windowed`).length > 0);
  assert.ok(committed(`${name}-windowed`).length < whole.windowed.length / 2);
}

await test("undisturbed, it gives the bags of `whilst run`", async () => {
  const printed = await cluster.command("run", "-p", "2", jar, "q.sql", ...places("calm"));
  assert.match(printed, /the key groups get `l` by host, `r` by host, `grades` to every key group/);
  assert.match(printed, /numBadRecords \S+ 80\n/);
  assertSameBags("calm");
  const job = `/jobs/${printed.match(/JobID (\w+)/)[1]}`;
  const { id } = (await cluster.get(job)).vertices.find(({ name }) => name.includes("Whilst files"));
  const sent = (await cluster.get(`${job}/vertices/${id}`)).subtasks.map(({ metrics }) => metrics["write-records"] > 0);
  assert.deepEqual(sent, [true, true]);
});

await test("the same after a TaskManager is killed under RocksDB, and rejects are counted in metrics", async () => {
  const rocksDb = ["-D", "state.backend.type=rocksdb", "-D", "state.backend.rocksdb.timer-service.factory=HEAP"];
  const job = await cluster.submit("-p", "2", ...rocksDb, ...slowly, ...places("killed"));
  await partWay("killed");
  const { id, subtasks } = await cluster.queryVertex(job);
  assert.equal(subtasks.length, 2);
  const metrics = `${job}/vertices/${id}/subtasks/metrics?get=Whilst.numLateRecordsDropped,Whilst.numBadRecords`;
  await until(async () => (await cluster.get(metrics)).filter(({ sum }) => sum > 0).length === 2);
  cluster.killWorker(subtasks[1]["taskmanager-id"]);
  cluster.addWorker();
  await cluster.finish(job);
  assert.ok((await cluster.get(`${job}/checkpoints`)).counts.restored > 0);
  assertSameBags("killed");
});

await test("the same after a rescale from 2 to 3 through a savepoint", async () => {
  const first = await cluster.submit("-p", "2", ...slowly, ...places("rescaled"));
  await partWay("rescaled");
  const stopped = await cluster.command("stop", "--savepointPath", join(folder, "savepoints"), first.split("/")[2]);
  const savepoint = stopped.match(/Path: (\S+)/)[1];
  assert.ok(committed("rescaled-windowed").length < whole.windowed.length);

  const second = await cluster.submit("-p", "3", "-s", savepoint, jar, "q.sql", ...places("rescaled"));
  await cluster.finish(second);
  assert.equal((await cluster.queryVertex(second)).parallelism, 3);
  assertSameBags("rescaled");

  const changed = await cluster.flink("run", "-s", savepoint, jar, "q.sql", "--shape", "edge", ...places("rescaled"));
  assert.match(changed.printed, /the checkpoint is of a different query/);
  const moved = await cluster.flink("run", "-s", savepoint, jar, "q.sql", ...places("moved"));
  assert.match(moved.printed, /allowNonRestoredState/);
});

await test("a plan with no key runs at parallelism 1, and says why", async () => {
  const query = ["-q", "SELECT count(*) AS n FROM l GROUP BY TUMBLE(1m)", "-i", "l=l.csv"];
  const printed = await cluster.command("run", "-p", "2", jar, ...query, "-o", "counts");
  assert.match(printed, /parallelism 1, since `aggregate over TUMBLE\(1m\): count\(\*\)` needs all its events in one place/);
  assert.equal((await cluster.queryVertex(`/jobs/${printed.match(/JobID (\w+)/)[1]}`)).parallelism, 1);
  assert.deepEqual(committed("counts"), mustRun(inProject("build/bin/whilst"), ["run", ...query]).trim().split("\n").sort());
});

await test("a mistake is named, and a failing record restarts nothing", async () => {
  const mistaken = await cluster.flink("run", jar, "-q", "SELECT hots FROM l", "-i", "l=l.csv", "-o", "none");
  assert.notEqual(mistaken.status, 0);
  assert.match(mistaken.printed, /whilst: query:1:8: no column `hots`/);

  const job = await cluster.submit(jar, "q.sql", "--with", "l.late=fail", ...places("failed"));
  await assert.rejects(cluster.finish(job), /l.csv:502: input `l`: a late event/);
  assert.equal((await cluster.get(`${job}/exceptions`)).exceptionHistory.entries.length, 1);
});

await test("a job's own streams go in and come out as rows, with watermarks", async () => {
  const printed = await cluster.command("run", "-p", "2", "-c", "RowsJob", rowsJob);
  const seen = printed.split("\n").filter((line) => line.startsWith("seen "));
  assert.deepEqual(seen, linesOf(inProject("tests/flink/rows.expected")), seen.join("\n"));
});

await test("a deletion is refused, and not taken as an insertion", async () => {
  const { printed } = await cluster.flink("run", "-c", "RowsJob", rowsJob, "DELETE");
  assert.match(printed, /input `e` takes only insertions, and not -D\[9999/);
});

await test("the job of the manual", async () => {
  const [, script] = readFileSync(inProject("docs/flink.md"), "utf8").match(/```sql file=hot.sql\n([^]*?)```/);
  writeFileSync(join(folder, "hot.sql"), script);
  assert.match(await cluster.command("run", "-p", "2", "-c", "ManualJob", rowsJob), /db is hot from 1970-01-01T00:02:00Z/);
});
