// The official MCP SDK, from the packages that `npm ci --prefix tests/mcp` installs.

import { createRequire } from "node:module";

export const load = createRequire(new URL("../../../tests/mcp/package.json", import.meta.url));
