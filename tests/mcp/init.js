// `aura init` against a server that listens on HTTP.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { everythingOverHttp } from "./http.js";

await promisify(execFile)(process.argv[2], ["init", await everythingOverHttp()]);
process.exit(0);
