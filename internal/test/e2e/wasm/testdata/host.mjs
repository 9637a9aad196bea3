// @ts-check
// Runs a guest: node host.mjs MODULE IMAGE ROLE...
//
// Thread n has the nth role, and the first is Node's main thread. A thread sets up its block,
// calls work(n), and stays in the export that its role names, with these exceptions:
//
//   idle      returns to the event loop
//   baseless  stays in the module with no block
//   stranger  uses a memory of its own
//   task      is a cooperative thread of the main thread's instance
//   starter   is such a thread that runs on the block at __init_tls_base
//
// Each report is a line of JSON. Then the memory is written to IMAGE, and "ready" printed.
// If the main thread is idle, it answers each line of input with "alive" once all threads have run.
import { once } from "node:events";
import { readFileSync, writeFileSync, writeSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { Worker, isMainThread, parentPort, workerData } from "node:worker_threads";

const MEMORY_BASE = 0x2000;
/** @param {number} n */ const blockOf = (n) => 0x20000 + n * 0x400;
/** @param {number} n */ const roundsOf = (n) => 0x28000 + n * 4;
/** @param {number} n */ const stackOf = (n) => 0x31000 + n * 0x1000;

/** @param {boolean} shared */
const newMemory = (shared) => new WebAssembly.Memory({ initial: 4, maximum: 16, shared });

/**
 * @param {WebAssembly.Module} module
 * @param {WebAssembly.Memory} memory
 * @param {number} n
 */
function instantiate(module, memory, n) {
  const context = { n, base: 0, stack: stackOf(n) };
  const stack = new WebAssembly.Global({ value: "i32", mutable: true }, context.stack);
  const env = {
    memory,
    __memory_base: MEMORY_BASE,
    __table_base: 0,
    __stack_pointer: stack,
    __init_stack_pointer: stack,
    __indirect_function_table: new WebAssembly.Table({ initial: 1, element: "anyfunc" }),
    __wasm_get_tls_base: () => context.base,
    __wasm_set_tls_base: (/** @type {number} */ base) => (context.base = base),
    __wasm_get_stack_pointer: () => context.stack,
    __wasm_set_stack_pointer: (/** @type {number} */ top) => (context.stack = top),
    nap: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20),
    /** @type {(name: number, address: number, value: number) => void} */
    report(name, address, value) {
      const text = Buffer.from(memory.buffer, name, 32).toString().split("\0")[0];
      writeSync(1, JSON.stringify({ TID: context.n + 1, Name: text, Address: address, Value: `${value}` }) + "\n");
    },
  };
  const guest = /** @type {Record<string, any>} */ (new WebAssembly.Instance(module, { env }).exports);
  if (guest.__stack_pointer) guest.__stack_pointer.value = context.stack;
  return { guest, context };
}

function worker() {
  const { module, memory, n, role } = workerData;
  const { guest } = instantiate(module, role === "stranger" ? newMemory(true) : memory, n);
  if (role !== "baseless") {
    guest.__wasm_init_tls?.(blockOf(n));
    guest.work(n);
  }
  parentPort?.on("message", () => parentPort?.postMessage(guest.__stack_pointer?.value));
  parentPort?.postMessage("started");
  if (role !== "idle") (guest[role] ?? guest.doze)(roundsOf(n));
}

async function main() {
  const [path, image, ...roles] = process.argv.slice(2);
  const module = new WebAssembly.Module(readFileSync(path));
  const shared = process.env.SHARED === "true";
  const memory = newMemory(shared);
  const { guest, context } = instantiate(module, memory, 0);
  /** @type {Map<number, Worker>} */ const workers = new Map();
  for (const [n, role] of roles.entries()) {
    context.n = n;
    if (role === "starter") {
      context.base = guest.__init_tls_base.value;
    } else if (role === "task") {
      guest.__wasm_init_tls(blockOf(n));
    } else if (n > 0) {
      const workerData = { module, memory: shared ? memory : undefined, n, role };
      workers.set(n, new Worker(new URL(import.meta.url), { workerData }));
      await once(/** @type {Worker} */ (workers.get(n)), "message");
      continue;
    }
    guest.work(n);
  }
  writeFileSync(image, new Uint8Array(memory.buffer).slice());
  writeSync(1, "ready\n");
  if (roles[0] !== "idle") (guest[roles[0]] ?? guest.doze)(roundsOf(0));

  const words = new Int32Array(memory.buffer);
  for await (const _ of createInterface({ input: process.stdin })) {
    for (const [n, thread] of workers) {
      if (roles[n] === "idle") {
        thread.postMessage("ping");
        await once(thread, "message");
      } else if (roles[n] !== "stranger") {
        const before = words[roundsOf(n) / 4];
        while (words[roundsOf(n) / 4] === before) await setTimeout(5);
      }
    }
    writeSync(1, "alive\n");
  }
  process.exit();
}

if (isMainThread) {
  await main();
} else {
  workerData.memory ??= newMemory(false);
  worker();
}
