// node in_node.mjs PACK MEASURE < arguments.json

import fs from "node:fs";
import { pathToFileURL } from "node:url";
import * as measures from "./measures.mjs";

const [pack, name] = process.argv.slice(2);
if (name === "stills") globalThis.cpuMs = () => (process.cpuUsage().user + process.cpuUsage().system) / 1000;
const { open } = await import(pathToFileURL(`${pack}/seenit.js`));
const rows = await measures[name](await open(pack), fs.promises.readFile, ...JSON.parse(fs.readFileSync(0)));
console.log(JSON.stringify({ rows, peak_mb: process.resourceUsage().maxRSS / 1000 }));
