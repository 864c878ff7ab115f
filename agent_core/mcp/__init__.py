"""Tools that live on the operator's MCP servers.

`servers` turns what each server lists into a `tool`, with a `schema` that Claude accepts. A call
goes through the server's `connection`, which holds one `link` at a time over one of `transports`.
"""
