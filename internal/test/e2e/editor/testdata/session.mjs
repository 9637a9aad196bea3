// @ts-check
// Drives `tlv dap` with the client that VS Code's own adapters are tested with.
//
//   node session.mjs TLV PROGRAM CORE
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { DebugClient } from "@vscode/debugadapter-testsupport";

/** @typedef {import("@vscode/debugprotocol").DebugProtocol.Variable} Variable */
/** @typedef {import("@vscode/debugprotocol").DebugProtocol.StoppedEvent["body"]} Stop */

const [tlv, program, core] = process.argv.slice(2);

/**
 * Starts an adapter, and opens a target that stops at once.
 * @param {"launch" | "attach"} request
 * @param {object} configuration
 * @returns {Promise<[DebugClient, Stop]>}
 */
async function open(request, configuration) {
  const client = new DebugClient(tlv, "dap", "tlv", {}, true);
  client.defaultTimeout = 120_000;
  await client.start();
  await client.initializeRequest();
  const [stop] = await Promise.all([
    client.waitForEvent("stopped"),
    client.waitForEvent("initialized").then(() => client.configurationDoneRequest()),
    client.customRequest(request, { ...configuration, stopOnEntry: true }),
  ]);
  return [client, stop.body];
}

/**
 * @param {DebugClient} client
 * @param {Promise<unknown>} request one that runs the process
 * @returns {Promise<Stop>}
 */
async function stopAfter(client, request) {
  return (await Promise.all([client.waitForEvent("stopped"), request]))[0].body;
}

/**
 * Reads a scope of one of a thread's frames.
 * @param {DebugClient} client
 * @param {number} threadId
 * @param {number} frame
 * @param {string} name
 * @returns {Promise<{reference: number, rows: Record<string, Variable>}>}
 */
async function scope(client, threadId, frame, name) {
  const { stackFrames } = (await client.stackTraceRequest({ threadId, startFrame: frame, levels: 1 })).body;
  const { scopes } = (await client.scopesRequest({ frameId: stackFrames[0].id })).body;
  const reference = scopes.find((s) => s.name === name)?.variablesReference ?? assert.fail(`no scope ${name}`);
  const { variables } = (await client.variablesRequest({ variablesReference: reference })).body;
  return { reference, rows: Object.fromEntries(variables.map((v) => [v.name, v])) };
}

/**
 * @param {DebugClient} client
 * @returns {Promise<string[]>} every thread's `hits`, sorted
 */
async function allHits(client) {
  const { threads } = (await client.threadsRequest()).body;
  const scopes = await Promise.all(threads.map((thread) => scope(client, thread.id, 0, "Thread-locals")));
  return scopes.map(({ rows }) => rows.hits.value).sort();
}

/**
 * @param {DebugClient} client
 * @param {number} threadId
 */
async function watchHits(client, threadId) {
  const { reference } = await scope(client, threadId, 0, "Thread-locals");
  const { dataId, description } = (await client.dataBreakpointInfoRequest({ variablesReference: reference, name: "hits" })).body;
  assert.equal(description, "hits in every thread");
  const set = await client.setDataBreakpointsRequest({ breakpoints: [{ dataId: dataId ?? "", accessType: "write" }] });
  assert.ok(set.body.breakpoints[0].verified, set.body.breakpoints[0].message);
}

async function launchSession() {
  const [client, entry] = await open("launch", { program });
  const main = entry.threadId ?? 0;
  let output = "";
  client.on("output", (event) => (output += event.body.output));
  assert.equal((await client.threadsRequest()).body.threads.length, 1);
  await watchHits(client, main);

  const { reason, text, threadId = 0 } = await stopAfter(client, client.continueRequest({ threadId: main }));
  assert.deepEqual([reason, text], ["data breakpoint", `thread ${threadId} wrote hits: 5 -> 47`]);
  assert.notEqual(threadId, main);
  const { stackFrames } = (await client.stackTraceRequest({ threadId })).body;
  assert.deepEqual(stackFrames.slice(0, 3).map((f) => f.name), ["record (inlined)", "work", "report_thread"]);
  const source = readFileSync(stackFrames[1].source?.path ?? "", "utf8").split("\n");
  assert.match(source[stackFrames[1].line - 1], /mark: record/);
  assert.equal((await scope(client, threadId, 1, "Locals")).rows.doubled.value, "42");
  assert.equal((await scope(client, threadId, 1, "Arguments")).rows.id.value, "21");
  const { rows } = await scope(client, threadId, 2, "Thread-locals");
  assert.deepEqual([rows.hits.value, rows.shard.value], ["47", "21"]);
  assert.deepEqual(await allHits(client), ["47", "5"]);

  const [exited] = await Promise.all([client.waitForEvent("exited"), client.waitForEvent("terminated"), client.continueRequest({ threadId })]);
  assert.equal(exited.body.exitCode, 7);
  assert.ok(output.includes(`${threadId}\thits\t${rows.hits.memoryReference}\t47\n`), output);
  await client.stop();
}

async function attachSession() {
  const server = spawn(program, ["serve"]);
  const lines = createInterface({ input: server.stdout })[Symbol.asyncIterator]();
  while ((await lines.next()).value !== "ready");
  const [client] = await open("attach", { processId: server.pid });
  const main = server.pid ?? 0;
  assert.deepEqual(await allHits(client), ["47", "5", "5"]);
  await watchHits(client, main);
  server.stdin.write("\n");
  assert.equal((await stopAfter(client, client.continueRequest({ threadId: main }))).text, `thread ${main} wrote hits: 5 -> 6`);
  await client.stop();

  server.stdin.end("\n"); // which writes `hits` again
  assert.deepEqual(await once(server, "exit"), [7, null]);
}

async function coreSession() {
  const [client, stop] = await open("attach", { coreFile: core });
  assert.deepEqual(await allHits(client), ["47", "5", "5"]);
  await assert.rejects(client.continueRequest({ threadId: stop.threadId ?? 0 }), /a core cannot run/);
  await client.stop();
}

for (const session of [launchSession, attachSession, coreSession]) {
  await session();
  console.log(`${session.name} passed`);
}
process.exit(0); // the client's timers would hold it up
