"""The MCP server behind `shellgate mcp`. It needs the `mcp` extra."""
