// usage: provider.mjs NPM_PREFIX CALLBACK ADDRESS
// A real OpenID provider, with its own log-in page. A name's groups follow a +, as in ann+sre.
import { createRequire } from "node:module";

const [prefix, callback, address] = process.argv.slice(2);
const { default: Provider } = await import(createRequire(`${prefix}/`).resolve("oidc-provider"));
const robot = (id) => ({ client_id: id, client_secret: "made-up", grant_types: ["client_credentials"], redirect_uris: [], response_types: [] });

new Provider(`http://${address}`, {
  clients: [{ client_id: "claw", client_secret: "made-up-secret", redirect_uris: [callback] }, robot("bot+eng+sre"), robot("script+sre")],
  claims: { email: ["email", "email_verified"], profile: ["groups"] },
  findAccount: (_, id) => ({
    accountId: id,
    claims: () => ({ sub: id, email: `${id.split("+")[0]}@example.com`, email_verified: true, groups: id.split("+").slice(1) }),
  }),
  extraTokenClaims: (_, token) => ({ groups: token.clientId.split("+").slice(1) }),
  features: {
    clientCredentials: { enabled: true },
    resourceIndicators: { getResourceServerInfo: (_, resource) => ({ scope: "", audience: resource.slice(4), accessTokenFormat: "jwt" }) },
  },
}).listen(Number(address.split(":")[1]), "127.0.0.1");
