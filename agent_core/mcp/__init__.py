"""Tools that live on the operator's MCP servers."""
