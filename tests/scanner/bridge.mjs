// Lets Python call the engine's entry points: one line of JSON in, and one out.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const folder = process.argv[2];
const { startEngine } = await import(pathToFileURL(`${folder}/engine.js`));
const engine = await startEngine(await WebAssembly.compile(readFileSync(`${folder}/engine.wasm`)));
const handles = [];

function revive(key, value) {
  if (value?.bytes !== undefined) return Buffer.from(value.bytes, "base64");
  return value?.handle === undefined ? value : handles[value.handle];
}

function flatten(key, value) {
  if (value instanceof Uint8Array) return { bytes: Buffer.from(value).toString("base64") };
  if (ArrayBuffer.isView(value)) return Array.from(value);
  return value?.release ? { handle: handles.push(value) - 1 } : value;
}

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...values] = JSON.parse(line, revive);
  const before = process.cpuUsage();
  try {
    const result = engine[name](...values) ?? null;
    const { user, system } = process.cpuUsage(before);
    console.log(JSON.stringify({ result, ms: (user + system) / 1000, memory: engine.memory.buffer.byteLength }, flatten));
  } catch (error) {
    console.log(JSON.stringify({ error: String(error) }));
  }
}
