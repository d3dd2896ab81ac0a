// claw's plugin for OpenClaw. It holds no policy: it passes each event to claw's
// gateway, and claw's answer back. OpenClaw runs tools unguarded if a plugin
// throws while loading, so nothing here does any work before a call comes.
import { spawn } from "node:child_process";
import { connect } from "node:net";

/**
 * @typedef {{hook?: string[], socket?: string, userHome?: string}} Settings
 * @typedef {{toolName?: string, toolCallId?: string, params?: object, result?: object}} ToolEvent
 * @typedef {{agentId?: string, sessionKey?: string, runId?: string, requester?: object}} Context
 * @typedef {{block?: boolean, blockReason?: string, params?: object, result?: object, notice?: string,
 *   requireApproval?: {onResolution?: (resolution: string) => void}}} Reply
 * @typedef {(event: ToolEvent, ctx: Context) => Promise<Reply | undefined>} Handler
 * @typedef {object} Api
 * @property {Settings} [pluginConfig]
 * @property {object} config
 * @property {{warn: (message: string) => void}} logger
 * @property {{agent: {resolveAgentWorkspaceDir: (config: object, agent?: string) => string}}} runtime
 * @property {(policy: {id: string, description: string, evaluate: Handler}) => void} registerTrustedToolPolicy
 * @property {(handler: Handler, options: {runtimes: string[]}) => void} registerAgentToolResultMiddleware
 * @property {(hook: string, handler: Handler, options?: {priority: number}) => void} on
 */

// OpenClaw gives a hook 15 s.
const DEADLINE_MS = 12_000;
const REMEMBERED_CALLS = 256;

/** The arguments that claw let through, by the JSON of each call that the first gate has judged. @type {Map<string, object | undefined>} */
const judged = new Map();
/** The ids of the calls that OpenClaw's prompt has stopped. They have no outcome. @type {Set<string | undefined>} */
const stopped = new Set();

/** @template T @param {Set<T> | Map<T, unknown>} set @returns {void} */
function forgetOldest(set) {
  for (const oldest of set.keys()) {
    if (set.size <= REMEMBERED_CALLS) break;
    set.delete(oldest);
  }
}

/**
 * Asks the running gateway. The format is described in claw's gateway/wire.
 * @param {Settings} settings @param {string} payload @param {AbortSignal} signal
 * @returns {Promise<string>}
 */
async function askGateway(settings, payload, signal) {
  const header = ["openclaw", "", settings.userHome ?? ""].join("\0");
  const socket = connect({ path: settings.socket ?? "", signal });
  socket.end(`${Buffer.byteLength(header)}\n${header}${payload}`);
  const reply = Buffer.concat(await socket.toArray());
  const start = reply.indexOf("\n") + 1;
  const [, out = NaN, err = NaN] = reply.toString("utf8", 0, start).split(" ").map(Number);
  if (start + out + err !== reply.length) throw new Error("the gateway gave no answer");
  return reply.toString("utf8", start, start + out);
}

/**
 * Asks through claw-hook, which starts a gateway.
 * @param {Settings} settings @param {string} payload @param {AbortSignal} signal
 * @returns {Promise<string>}
 */
async function askHook(settings, payload, signal) {
  const [program = "", ...args] = settings.hook ?? [];
  const child = spawn(program, args, { env: {}, stdio: ["pipe", "pipe", "ignore"], signal });
  child.stdin.on("error", () => {}).end(payload); // the exit code tells
  const [chunks, code] = await Promise.all([
    child.stdout.toArray(),
    new Promise((resolve, reject) => child.on("error", reject).on("close", resolve)),
  ]);
  if (code !== 0 && chunks.length === 0) throw new Error(`claw-hook ended with ${code}`);
  return Buffer.concat(chunks).toString();
}

/**
 * Sends one event to claw. Any failure is a reply that blocks.
 * @param {Api} api @param {string} hook @param {object} event @param {Context} ctx
 * @returns {Promise<Reply>}
 */
async function ask(api, hook, event, ctx) {
  try {
    const { agentId, sessionKey, runId, requester } = ctx;
    const workspace = api.runtime.agent.resolveAgentWorkspaceDir(api.config, agentId);
    const payload = JSON.stringify({ hook, event, ctx: { agentId, sessionKey, runId, requester }, workspace });
    const settings = api.pluginConfig ?? {};
    const signal = AbortSignal.timeout(DEADLINE_MS);
    const text = await askGateway(settings, payload, signal).catch(() => askHook(settings, payload, signal));
    /** @type {Reply} */
    const { notice, ...reply } = JSON.parse(text || "{}");
    if (notice) api.logger.warn(notice);
    return reply;
  } catch (error) {
    const blockReason = `claw denied this call: it could not be reached (${error}); ask the user to run: claw doctor`;
    api.logger.warn(blockReason);
    return { block: true, blockReason };
  }
}

/** @param {Api} api @param {ToolEvent} event @param {Context} ctx @returns {Promise<Reply>} */
async function judge(api, event, ctx) {
  // Both gates fire again for the tool inside this wrapper.
  if (event.toolName === "tool_call") return {};
  const reply = await ask(api, "before_tool_call", event, ctx);
  if (reply.requireApproval) {
    reply.requireApproval.onResolution = async (resolution) => {
      if (!resolution.startsWith("allow")) forgetOldest(stopped.add(event.toolCallId));
      // Without an answer the request moves to claw's queue, and a repeat is told its id.
      const { blockReason } = await ask(api, "approval_resolved", { toolName: event.toolName, toolCallId: event.toolCallId, resolution }, ctx);
      if (blockReason) api.logger.warn(blockReason);
    };
  }
  return reply;
}

/** @param {ToolEvent} event @param {Context} ctx @returns {string} */
function identify(event, ctx) {
  return JSON.stringify([ctx.sessionKey, ctx.runId, event.toolCallId, event.toolName, event.params]);
}

/**
 * The first gate, which is the only one under `openclaw agent exec`.
 * @param {Api} api @param {ToolEvent} event @param {Context} ctx @returns {Promise<Reply>}
 */
async function firstGate(api, event, ctx) {
  const reply = await judge(api, event, ctx);
  // The last gate may be shown either the call or claw's rewrite of it.
  const params = reply.params ?? event.params;
  if (!reply.block) forgetOldest(judged.set(identify(event, ctx), params).set(identify({ ...event, params }, ctx), params));
  return reply;
}

/**
 * The last gate judges a call again only if it has changed, and pins its arguments
 * against other plugins' rewrites.
 * @param {Api} api @param {ToolEvent} event @param {Context} ctx @returns {Promise<Reply>}
 */
async function lastGate(api, event, ctx) {
  const params = judged.get(identify(event, ctx));
  return judged.delete(identify(event, ctx)) ? { params } : { params: event.params, ...(await judge(api, event, ctx)) };
}

/**
 * Scrubs a result. A throw withholds it from the model.
 * @param {Api} api @param {ToolEvent} event @param {Context} ctx @returns {Promise<Reply | undefined>}
 */
async function scrub(api, event, ctx) {
  const reply = await ask(api, "agentToolResultMiddleware", { toolName: event.toolName, result: event.result }, ctx);
  if (reply.block) throw new Error(reply.blockReason);
  return reply.result && { result: reply.result };
}

/** @param {Api} api @param {ToolEvent} event @param {Context} ctx @returns {Promise<undefined>} */
async function recordOutcome(api, event, ctx) {
  if (event.toolName !== "tool_call" && !stopped.delete(event.toolCallId)) await ask(api, "after_tool_call", event, ctx);
}

export default {
  id: "claw",
  /** @param {Api} api */
  register(api) {
    const steps = [
      () => api.registerTrustedToolPolicy({ id: "gate", description: "claw's policy", evaluate: (event, ctx) => firstGate(api, event, ctx) }),
      () => api.on("before_tool_call", (event, ctx) => lastGate(api, event, ctx), { priority: Number.MIN_SAFE_INTEGER }),
      () => api.on("after_tool_call", (event, ctx) => recordOutcome(api, event, ctx)),
      () => api.registerAgentToolResultMiddleware((event, ctx) => scrub(api, event, ctx), { runtimes: ["openclaw", "codex"] }),
    ];
    for (const step of steps) {
      try {
        step();
      } catch (error) {
        console.error(`claw: a part of the plugin did not register: ${error}`);
      }
    }
  },
};
