// Runs inside a sandbox. It describes each HTTP request, and echoes short WebSocket messages.

import { hash } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

createServer((request, response) => {
  void text(request).then((body) => response.end(`${request.method} ${request.headers.host}${request.url} ${body}`));
})
  .on("upgrade", (request, socket) => {
    const accept = hash(
      "sha1",
      `${request.headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`,
      "base64",
    );
    socket.write("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n");
    socket.write(`Sec-WebSocket-Accept: ${accept}\r\n\r\n`);
    socket.on("data", (frame: Buffer) => {
      const payload = frame.subarray(6).map((byte, index) => byte ^ frame.readUInt8(2 + (index % 4)));
      socket.write(Buffer.from([frame.readUInt8(0), payload.length, ...payload]));
    });
  })
  .listen(Number(process.env.PORT), process.env.SANDBOX_IP, () => console.log("listening"));
