import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { Provider } from "oidc-provider";
import { close, listen } from "./loopback";

const CLIENT = { client_id: "siesta", client_secret: randomUUID() };
const LOGIN_PAGE = `<!doctype html><title>Acme</title>
<form><label>Acme name <input name="name"></label><button>Allow</button><button name="deny" value="1">Deny</button></form>`;

/** Stands in for the library's own pages, which load a font from the internet. */
async function interact(provider: Provider, request: IncomingMessage, response: ServerResponse) {
  const answers = new URL(request.url ?? "", provider.issuer).searchParams;
  const accountId = answers.get("name");
  if (answers.has("deny")) return provider.interactionFinished(request, response, { error: "access_denied" });
  if (!accountId) return void response.setHeader("Content-Type", "text/html").end(LOGIN_PAGE);

  const grant = new provider.Grant({ accountId, clientId: CLIENT.client_id });
  grant.addOIDCScope("openid email");
  const consent = { grantId: await grant.save() };
  return provider.interactionFinished(request, response, { login: { accountId }, consent });
}

/** A real OpenID provider, at which NAME is NAME@acme.test. `run` gets the settings that point Siesta to it. */
export async function withIdentityProvider(
  siestaUrl: string,
  run: (settings: Record<string, string>) => Promise<void>,
) {
  const server = createServer();
  server.keepAliveTimeout = 0;
  const issuer = await listen(server);
  const provider = new Provider(issuer, {
    clients: [{ ...CLIENT, redirect_uris: [`${siestaUrl}/api/auth/oidc/callback`] }],
    jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
    cookies: { keys: [randomUUID()] },
    pkce: { required: () => true },
    claims: { email: ["email", "email_verified"] },
    features: { devInteractions: { enabled: false } },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_context, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@acme.test`, email_verified: true }),
    }),
    renderError(context, problem) {
      context.body = problem;
    },
  });

  const answer = provider.callback();
  server.on("request", (request, response) => {
    const isInteraction = request.url?.startsWith("/interaction/");
    (isInteraction ? interact(provider, request, response) : answer(request, response)).catch(() => response.destroy());
  });

  try {
    await run({
      SIESTA_PUBLIC_URL: siestaUrl,
      SIESTA_OIDC_ISSUER: issuer,
      SIESTA_OIDC_CLIENT_ID: CLIENT.client_id,
      SIESTA_OIDC_CLIENT_SECRET: CLIENT.client_secret,
      SIESTA_OIDC_LABEL: "Acme",
    });
  } finally {
    close(server);
  }
}
