// A Flink cluster on 127.0.0.1, started by Flink's own scripts, and stopped when this process ends.
// FLINK_HOME is Flink's folder.

import { spawn, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, openSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const home = process.env.FLINK_HOME;
export const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const jar = inProject("build/lib/whilst-flink.jar");
export const folder = mkdtempSync(join(tmpdir(), "whilst-flink-"));

const children = new Set();
process.on("exit", (status) => {
  for (const child of children) child.kill("SIGKILL");
  if (status === 0) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  else console.error(`The cluster's logs are in ${folder}/log`);
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

/** What `probe` gives, as soon as that is truthy. */
export async function until(probe) {
  for (const deadline = Date.now() + 180000; Date.now() < deadline; await sleep(100)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`never true: ${probe}`);
}

export function mustRun(program, args) {
  const run = spawnSync(program, args, { cwd: folder, encoding: "utf8", maxBuffer: Infinity });
  if (run.status !== 0) throw new Error(`${program} failed: ${run.error ?? run.stdout + run.stderr}`);
  return run.stdout;
}

/** A job's jar, with the classes of a folder of sources, and all that whilst-flink.jar has. */
export function buildJob(sources) {
  const [classes, own] = [mkdtempSync(join(folder, "classes-")), join(folder, "job.jar")];
  const files = readdirSync(sources).filter((name) => name.endsWith(".java")).map((name) => join(sources, name));
  mustRun("javac", ["--release", "17", "-Xlint:all,-path,-processing", "-Werror", "-cp", `${home}/lib/*:${jar}`, "-d", classes, ...files]);
  cpSync(jar, own);
  mustRun("jar", ["--update", "--file", own, "-C", classes, "."]);
  return own;
}

async function freePorts(count) {
  const listen = () => new Promise((done) => createServer().listen(0, "127.0.0.1", function () { done(this); }));
  const servers = await Promise.all(Array.from({ length: count }, listen));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => new Promise((done) => server.close(done))));
  return ports;
}

function configure(restPort, rpcPort) {
  const settings = {
    "jobmanager.rpc.port": rpcPort,
    "rest.port": restPort,
    "jobmanager.memory.process.size": "1g",
    "taskmanager.memory.process.size": "2g",
    "taskmanager.memory.managed.size": "0m",
    "taskmanager.numberOfTaskSlots": 2,
    "taskmanager.load-balance.mode": "SLOTS",
    "heartbeat.interval": "1s",
    "restart-strategy.type": "fixed-delay",
    "restart-strategy.fixed-delay.attempts": 10,
    "metrics.fetcher.update-interval": "200ms",
    "execution.checkpointing.dir": `file://${folder}/checkpoints`,
    "io.tmp.dirs": folder,
    "web.tmpdir": folder,
    "env.pid.dir": folder,
  };
  for (const key of ["jobmanager.rpc.address", "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host", "rest.address", "rest.bind-address"]) {
    settings[key] = "127.0.0.1";
  }
  // Of Flink's own settings, only the options that Java 17 needs are kept.
  settings["env.java.opts.all"] = readFileSync(join(home, "conf/config.yaml"), "utf8").match(/all: (--add.*)/)[1];
  cpSync(join(home, "conf"), join(folder, "conf"), { recursive: true });
  writeFileSync(join(folder, "conf/config.yaml"), Object.entries(settings).map(([key, value]) => `${key}: ${value}\n`).join(""));
  mkdirSync(join(folder, "log"));
}

function launch(script, args, stdio) {
  const env = { ...process.env, FLINK_CONF_DIR: join(folder, "conf"), FLINK_LOG_DIR: join(folder, "log") };
  const child = spawn(join(home, "bin", script), args, { cwd: folder, env, stdio });
  children.add(child);
  child.on("exit", () => children.delete(child));
  return child;
}

export class Cluster {
  #workers = new Map();

  static async start(workers) {
    const cluster = new Cluster();
    const [restPort, rpcPort] = await freePorts(2);
    configure(restPort, rpcPort);
    cluster.address = `http://127.0.0.1:${restPort}`;
    cluster.#startDaemon("jobmanager.sh", "manager");
    for (let i = 0; i < workers; ++i) cluster.addWorker();
    await until(async () => (await cluster.get("/overview").catch(() => ({}))).taskmanagers === workers);
    return cluster;
  }

  #startDaemon(script, name, ...args) {
    const log = openSync(join(folder, "log", `${name}.out`), "w");
    const child = launch(script, ["start-foreground", ...args], ["ignore", log, log]);
    child.unref();
    return child;
  }

  addWorker() {
    const name = `worker-${this.#workers.size}`;
    this.#workers.set(name, this.#startDaemon("taskmanager.sh", name, "-D", `taskmanager.resource-id=${name}`));
  }

  workerIds() {
    return [...this.#workers.values()].map(({ pid }) => pid);
  }

  killWorker(name) {
    this.#workers.get(name).kill("SIGKILL");
  }

  async get(path) {
    return (await fetch(this.address + path)).json();
  }

  /** Runs the command `flink`, and gives its status and all that it printed. */
  flink(...args) {
    const child = launch("flink", args, ["ignore", "pipe", "pipe"]);
    let printed = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (printed += text));
    return new Promise((done) => child.on("close", (status) => done({ status, printed })));
  }

  /** The same for one that must succeed. */
  async command(...args) {
    const { status, printed } = await this.flink(...args);
    if (status !== 0) throw new Error(printed);
    return printed;
  }

  /** Gives the job's path in the REST API. */
  async submit(...args) {
    return `/jobs/${(await this.command("run", "--detached", ...args)).match(/JobID (\w+)/)[1]}`;
  }

  async finish(job) {
    const end = await until(async () => (await this.get(job)).state.match(/^(FINISHED|FAILED|CANCELED)$/));
    if (end[0] !== "FINISHED") throw new Error(JSON.stringify(await this.get(`${job}/exceptions`), null, 1));
  }

  /** The vertex that runs the query, with its subtasks. */
  async queryVertex(job) {
    const { id } = (await this.get(job)).vertices.find(({ name }) => /^Whilst( ->|$)/.test(name));
    return this.get(`${job}/vertices/${id}`);
  }
}
