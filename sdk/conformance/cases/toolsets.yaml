# <server>/mcp is an MCP server with the tools add, which reads, and wipe, which does not say.

tools from an MCP file, beside one's own:
  - files:
      .mcp.json: "\uFEFF// As an editor saves it.\r\n{\"mcpServers\": {\"calc\": {\"url\": \"http://<server>/mcp\"},}}\r\n"
  - mcp: {file: <dir>/.mcp.json}
    gives: {warnings: []}
  - script:
      source: &both "return [(await calc.add({ a: await my.two(), b: 3 })).sum, await calc.wipe().then(() => 'wiped', (e) => e.code)]"
      toolset: true
      tools: &mine {my: {two: {effect: read, call: {gives: 2}}}}
      ceiling: read
    gives: {value: [5, effect_denied]}
  - script: {source: *both, toolset: true, tools: *mine}
    gives: {value: [5, wiped]}
  - declarations: {toolset: true}
    gives: !like '(?s)calc.*Adds two numbers.*add\('
  - toolset.close:

a server on standard input and output:
  - files: {.mcp.json: '{"mcpServers": {"inner": {"command": "<hutch>", "args": ["mcp", "--tools", "<dir>/inner.json"]}}}', inner.json: '{"mcpServers": {"calc": {"url": "http://<server>/mcp"}}}'}
  - mcp: {file: <dir>/.mcp.json}
  - script: {source: "return inner.run_code({ code: 'return (await calc.add({ a: 40, b: 2 })).sum' })", toolset: true}
    gives: {value: !like "42"}

a server that cannot be had:
  - mcp:
      servers: &servers
        - {name: calc, url: "http://<server>/mcp", exclude: [wipe]}
        - {name: absent, command: <dir>/no-such-server}
    throws: {message: !like absent}
  - mcp: {servers: *servers, partial: true}
    gives: {warnings: [!like absent]}
  - script: {source: "return Object.keys(calc)", toolset: true}
    gives: {value: [add]}

a browser that keeps to its origins:
  - only: [node, asyncio]
  - needs: chromium
  - browser: {origins: ["http://<server>"]}
  - script:
      source: |
        const { title } = await browser.act({ kind: "navigate", url: "http://<server>/page" });
        await browser.screenshot();
        return [title, await browser.act({ kind: "navigate", url: "http://<other>/page" }).then(() => "went", () => "refused")];
      toolset: true
      onImage: {}
    gives: {value: [A page, refused]}
    heard: {onImage: [{mimeType: image/png, data: {$hex: !like ^89504e47}}]}
  - toolset.close:
