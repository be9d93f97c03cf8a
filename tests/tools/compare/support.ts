// A mock server, which listens on a free port of loopback.
import { once } from "node:events";
import { createServer } from "node:http";

export const causesOf = ({ differences }) => differences.map(({ cause }) => cause);

/** `answer(path, body, response)` gives JSON, or nothing for a 404, or `response` if it has seen to that itself. */
export async function withMock(answer, use) {
  const seen = [];
  const server = createServer(async (request, response) => {
    let text = "";
    for await (const chunk of request) text += chunk;
    seen.push({ path: request.url, text, key: request.headers.authorization });
    const reply = answer(request.url, text && JSON.parse(text), response);
    if (reply !== response) {
      response.writeHead(reply ? 200 : 404).end(JSON.stringify(reply ?? { detail: "Not Found" }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    return await use(`http://127.0.0.1:${server.address().port}`, seen);
  } finally {
    server.closeAllConnections();
    await new Promise((resolve) => server.close(resolve));
  }
}
