"""An MCP server that misbehaves on request. Run it for stdio; `application` is it over HTTP."""

import json
import os
import signal
import subprocess
import sys
import time

NAMES = ["reply", "echo", "state", "hang", "freeze", "die", "flood", "endless", "refuse", "spawn"]
TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in NAMES]


def text(value):
    return {"content": [{"type": "text", "text": value}]}


def answer(request, tools, calls):
    """The response to a request that gets a well-formed one."""
    method, params = request["method"], request.get("params", {})
    body = {"error": {"code": -32601, "message": "Not here"}}
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "unruly", "version": "1"}}
        body = {"result": {"protocolVersion": "2025-06-18", **about}}
    elif method == "tools/list":
        start = int(params.get("cursor", 0))
        more = {"nextCursor": str(start + 4)} if tools[start + 4 :] else {}
        body = {"result": {"tools": tools[start : start + 4], **more}}
    elif method == "tools/call" and params["name"] != "refuse":
        name, arguments = params["name"], params["arguments"]
        if name == "reply":
            body = {"result": arguments}
        elif name == "flood":
            body = {"result": text("x" * arguments["size"])}
        elif name == "state":
            state = {"pid": os.getpid(), "env": dict(os.environ), "calls": calls[:-1]}
            body = {"result": text(json.dumps(state))}
        else:
            body = {"result": text(json.dumps([name, arguments]))}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], **body})


def called(request, calls):
    if request["method"] != "tools/call":
        return None
    calls.append(request["params"]["name"])
    return calls[-1]


def application(calls, sessions):
    import asyncio

    from aiohttp import web

    async def post(http):
        if http.headers.get("Authorization") != "Bearer sesame-1234":
            return web.Response(status=401)
        request = await http.json()
        if request["method"] == "initialize":
            sessions.append(os.urandom(8).hex())
        elif (session := http.headers.get("Mcp-Session-Id")) not in sessions:
            return web.Response(status=404 if session else 400)
        if "id" not in request:
            return web.Response(status=202)
        tool = called(request, calls)
        if tool == "hang":
            await asyncio.Event().wait()
        if tool == "die":
            http.transport.abort()
        if tool == "endless":
            kind = request["params"]["arguments"].get("as", "application/json")
            stream = web.StreamResponse(headers={"Content-Type": kind})
            await stream.prepare(http)
            while True:
                await stream.write(b"x" * 2**16)
        headers = {"Mcp-Session-Id": sessions[-1]}
        return web.json_response(text=answer(request, TOOLS, calls), headers=headers)

    app = web.Application()
    app.router.add_post("/mcp", post)
    return app


def main():
    tools, calls = json.loads(os.environ.get("TOOLS", "null")) or TOOLS, []
    print("Listening, and this line is not JSON", flush=True)
    for request in map(json.loads, sys.stdin):
        tool = called(request, calls)
        if tool:
            print("called with", request, file=sys.stderr, flush=True)
        if tool == "die":
            sys.exit(3)
        if tool == "freeze":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            time.sleep(600)
        if tool == "spawn":
            subprocess.Popen(["sleep", "600"])
        while tool == "endless":
            sys.stdout.write("x" * 2**16)
        if "id" in request and tool != "hang":
            print(answer(request, tools, calls), flush=True)


if __name__ == "__main__":
    main()
