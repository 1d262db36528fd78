// Validates the log in a file against the SARIF 2.1.0 schema, as Microsoft's package ships it.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import Ajv from "ajv";

const require = createRequire(import.meta.url);
const ajv = new Ajv({ schemaId: "auto", allErrors: true, format: "full", logger: false });
ajv.addMetaSchema(require("ajv/lib/refs/json-schema-draft-04.json"));
const schema = require("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");

if (!ajv.validate(schema, JSON.parse(readFileSync(process.argv[2], "utf8")))) {
  console.error(ajv.errorsText());
  process.exit(1);
}
