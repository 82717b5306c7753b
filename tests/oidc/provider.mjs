// A real OpenID Connect provider on a free loopback port. It prints its address, and ends when its input closes.
// A POST to /configure sets its clients, accounts and keys. Its pages are its own, as the stock ones load web fonts.

import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import Provider from "oidc-provider";

const keys = {};
const keyOf = (kid) => (keys[kid] ??= generateKeyPairSync("rsa", { modulusLength: 2048 }));
const jwk = (key, kid) => ({ ...key.export({ format: "jwk" }), kid });
const page = (body) => `<!doctype html><link rel=icon href=data:,><title>Provider</title>${body}`;
let issuer, options, provider;

function configure() {
  const { clients, accounts, kid, userinfoOnly, authMethods } = options;
  provider = new Provider(issuer, {
    clients,
    ...(authMethods && { clientAuthMethods: authMethods }),
    jwks: { keys: [jwk(keyOf(kid).privateKey, kid)] },
    cookies: { keys: ["for tests only"] },
    pkce: { required: () => true },
    conformIdTokenClaims: userinfoOnly,
    claims: { email: ["email", "email_verified"], profile: ["name", "preferred_username", "groups", "realm_access"] },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    renderError: (context, said) => (context.body = said),
    features: {
      devInteractions: { enabled: false },
      rpInitiatedLogout: {
        logoutSource(context, form) {
          context.body = page(`${form}<button form="op.logoutForm" name=logout value=yes>Leave</button>`);
        },
        postLogoutSuccessSource: (context) => (context.body = page("<h1>Left</h1>")),
      },
    },
  });
}

async function interact(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end(page("<form method=post><label>Account <input name=account></label></form>"));
  }
  const accountId = new URLSearchParams(await text(request)).get("account");
  if (!options.accounts[accountId]) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const server = createServer(async (request, response) => {
  if (request.url === "/configure") {
    options = await json(request);
    configure();
    response.end();
  } else if (options.failing?.includes(request.url)) {
    response.writeHead(503).end();
  } else if (request.url === "/token" && options.tokenError) {
    response.writeHead(403).end(JSON.stringify({ error: options.tokenError }));
  } else if (request.url === "/jwks" && options.publishes) {
    response.end(JSON.stringify({ keys: [jwk(keyOf(options.publishes).publicKey, options.kid)] }));
  } else if (request.url.startsWith("/interaction/")) {
    await interact(request, response);
  } else {
    await provider.callback()(request, response);
  }
});
server.listen(0, "127.0.0.1", () => console.log((issuer = `http://127.0.0.1:${server.address().port}`)));
process.stdin.on("end", () => process.exit()).resume();
