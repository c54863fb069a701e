"""Is checked by mypy, and never run. Strict mode reports an `ignore` on a line that has no error."""

import hutch


@hutch.tool(effect="read", input={"type": "object"})
def get(key: str) -> int:
    return len(key)


def blocking() -> tuple[str, int, bytes]:
    with hutch.open(policy={"limits": {"time": "2s"}}, pool=4) as h:
        hutch.open(policy={"limits": {"tme": "2s"}})  # type: ignore[arg-type]
        h.run(["true"], narow={})  # type: ignore[call-arg]
        h.session().run(["true"], tenant="a")  # type: ignore[call-arg]
        h.script(source="", tools={}, ceiling="all")  # type: ignore[arg-type]
        get(1)  # type: ignore[arg-type]
        hutch.opn()  # type: ignore[attr-defined]
        tools = {"kv": {"get": get, "put": lambda key, value: None}}
        h.script(source="", tools=[tools, h.mcp(".mcp.json")], journal="a", decisions=[hutch.approve(1)])
        h.plugin("p", api={"a": print, "b": {"call": print, "capability": "c"}}, vault={"dir": "v"})
        return h.run(["true"]).stdout, get("a"), h.jobs().machines.download("m", "f")


async def twin() -> tuple[int, bytes]:
    h = await hutch.open_async()
    await hutch.open_async(pol=1)  # type: ignore[call-arg]
    async with h.session(tenant="a") as session, session.spawn(["cat"]) as process:
        return (await process.wait()).exit_code, await process.stdout.readline()
