// Calls the entry points of engine.wasm, by the schemas that it carries. See tools/wasm/exports.py.

import { SeenitError } from "./errors.js";

const ARRAYS = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float32: Float32Array,
  float64: Float64Array,
};
const MATHS = {
  exp2: (x) => 2 ** x,
  fmod: (x, y) => x % y,
  ldexp: (x, power) => x * 2 ** power,
  round: (x) => Math.sign(x) * Math.round(Math.abs(x)),
};

/** An object in the engine's memory, which stays there until it is released. */
class Handle {
  constructor(address, exports) {
    this.address = address;
    this.release = () => {
      exports.NRT_decref(this.address);
      this.address = 0;
    };
  }
}

/** Returns an object with a function for each entry point, and the engine's `memory`. */
export async function startEngine(module) {
  const env = {};
  for (const { name } of WebAssembly.Module.imports(module)) {
    const wide = name.replace(/f$/, "");
    env[name] = MATHS[wide] ?? Math[wide];
  }
  const { exports } = await WebAssembly.instantiate(module, { env });
  const [section] = WebAssembly.Module.customSections(module, "seenit");
  const schemas = JSON.parse(new TextDecoder().decode(section));

  const allocate = (size) => new Handle(exports.NRT_MemInfo_alloc(BigInt(size)), exports);
  const view = (handle, Type) => {
    const [start, size] = new Uint32Array(exports.memory.buffer, handle.address + 4, 2);
    return new Type(exports.memory.buffer, start, size / Type.BYTES_PER_ELEMENT);
  };
  const take = (address, Type) => {
    const handle = new Handle(address, exports);
    const copy = view(handle, Type).slice();
    handle.release();
    return copy;
  };
  const returned = allocate(16); // the result, and numba's description of an exception

  function read([kind, inner], next) {
    if (kind === "nothing") return undefined;
    if (kind === "tuple") return inner.map((part) => read(part, next));
    if (kind === "object") {
      return Object.fromEntries(Object.entries(inner).map(([name, part]) => [name, read(part, next)]));
    }
    const number = next();
    if (kind === "list") return Array.from({ length: number }, () => read(inner, next));
    if (kind === "optional") return number ? read(inner, next) : null;
    if (kind === "array") return take(number, ARRAYS[inner]);
    if (kind === "handle") return new Handle(number, exports);
    if (kind === "word") return inner[number];
    return kind === "boolean" ? number !== 0 : number;
  }

  function call(name, values) {
    const copies = [];
    const numbers = schemas[name].arguments.map(([kind, type], at) => {
      if (kind === "number") return Number(values[at]);
      if (kind === "handle") {
        if (!values[at]?.address) throw new TypeError(`${name} was given an object that is closed.`);
        return values[at].address;
      }
      const copy = allocate(values[at].length * ARRAYS[type].BYTES_PER_ELEMENT);
      view(copy, ARRAYS[type]).set(values[at]);
      copies.push(copy);
      return copy.address;
    });
    const slot = view(returned, Float64Array).byteOffset;
    let failed = true;
    try {
      failed = exports[`seenit_${name}`](slot, slot + 8, ...numbers);
    } catch (error) {
      if (!(error instanceof WebAssembly.RuntimeError)) throw error;
    }
    for (const copy of copies) copy.release();
    if (failed) throw new SeenitError(`The scanner was given damaged data (in ${name}).`);
    const result = take(view(returned, Float64Array)[0], Float64Array).values();
    return read(schemas[name].result, () => result.next().value);
  }

  const engine = { memory: exports.memory };
  for (const name of Object.keys(schemas)) engine[name] = (...values) => call(name, values);
  return engine;
}
