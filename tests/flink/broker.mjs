// A Kafka broker on 127.0.0.1, which ends with this process.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { inProject } from "./cluster.mjs";

/** Gives its address. Each topic is "NAME:PARTITIONS". */
export async function startBroker(...topics) {
  const broker = spawn(inProject("build/venv/bin/python"), ["-B", inProject("tests/kafka/broker.py"), ...topics], { stdio: ["pipe", "pipe", "inherit"] });
  const [line] = await once(broker.stdout, "data");
  for (const handle of [broker, broker.stdin, broker.stdout]) handle.unref();
  return `${line}`.trim();
}
