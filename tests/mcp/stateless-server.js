// A server on the official SDK with a tool that asks for input before it answers.

import { McpServer, acceptedContent, inputRequired } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

serveStdio(() => {
  const server = new McpServer({ name: "stateless", version: "1" });
  server.registerTool("greet", { inputSchema: z.object({ greeting: z.string() }) }, ({ greeting }, context) => {
    const answer = acceptedContent(context.mcpReq.inputResponses, "who");
    if (!answer) {
      const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
      return inputRequired({ inputRequests: { who: inputRequired.elicit({ message: "Who?", requestedSchema }) } });
    }
    server.sendToolListChanged();
    return { content: [{ type: "text", text: `${greeting}, ${answer.name}` }] };
  });
  server.registerTool("echo", { inputSchema: z.object({ message: z.string() }) }, ({ message }) => ({
    content: [{ type: "text", text: `Echo: ${message}` }],
  }));
  return server;
});
