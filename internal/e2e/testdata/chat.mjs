// Sends one chat message to an OpenClaw gateway on loopback, as its owner, and gives
// one answer to every approval prompt. Without an answer it offers no route for them.
const [port, answer] = process.argv.slice(2);

function attempt() {
  const socket = new WebSocket(`ws://127.0.0.1:${port}`);
  const request = (id, method, params) => socket.send(JSON.stringify({ type: "req", id, method, params }));
  socket.onerror = () => {};
  socket.onclose = () => setTimeout(attempt, 500); // it is still starting
  socket.onmessage = ({ data }) => {
    const { event, id, ok, payload, error } = JSON.parse(data);
    if (event === "connect.challenge") {
      request("connect", "connect", {
        minProtocol: 1,
        maxProtocol: 99,
        client: { id: "gateway-client", version: "1", platform: "linux", mode: "backend" },
        role: "operator",
        scopes: answer ? ["operator.admin", "operator.approvals"] : ["operator.read", "operator.write"],
        caps: answer ? ["approvals", "plugin-approvals"] : [],
        auth: { token: "test-token" },
      });
    } else if (ok === false && id === "connect") {
      console.log(JSON.stringify(error));
    } else if (ok === false) {
      throw new Error(JSON.stringify(error));
    } else if (id === "connect") {
      request("chat", "chat.send", { sessionKey: "agent:main:test", message: "go", idempotencyKey: crypto.randomUUID() });
    } else if (event === "plugin.approval.requested") {
      console.log(`asked: ${payload.request.title} ${payload.request.description}`);
      request("answer", "plugin.approval.resolve", { id: payload.id, decision: answer });
    } else if (event === "chat" && payload.state !== "delta" && payload.state !== "status") {
      process.exit(0);
    }
  };
}
attempt();
