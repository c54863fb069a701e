// Answers with what it was sent, and echoes what follows an upgrade.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

createServer(async (request, response) => {
  const { method, url, headers } = request;
  response.end(JSON.stringify({ method, url, headers, body: await text(request), pid: process.pid }));
})
  .on("upgrade", (_request, socket) => {
    socket.write("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
    socket.on("error", () => socket.destroy()).pipe(socket);
  })
  .listen(3000, "127.0.0.1", () => console.log("listening"));
