// Lays out a DOT file with Graphviz, and prints it as SVG.

import { readFileSync } from "node:fs";
import { instance } from "@viz-js/viz";

console.log((await instance()).renderString(readFileSync(process.argv[2], "utf8"), { format: "svg" }));
