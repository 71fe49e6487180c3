// Requests to the server, and the key that they carry.

const KEY = "omni.key";
const PATIENCE_MS = 30_000;

export class Refusal extends Error {}

/** Gets "refused" when the server does not know the key, as after a restart. */
export const access = new EventTarget();

export const key = () => localStorage.getItem(KEY) ?? "";

async function request(path, secret, options) {
  const headers = { authorization: `Bearer ${secret}` };
  const response = await fetch(path, { headers, signal: AbortSignal.timeout(PATIENCE_MS), ...options });
  const body = await response.json();
  if (!response.ok) throw new (response.status === 401 ? Refusal : Error)(body.error);
  return body;
}

/** A POST, if there is a `body`. */
export async function ask(path, body) {
  const used = key();
  try {
    return await request(path, used, body && { method: "POST", body: JSON.stringify(body) });
  } catch (error) {
    if (error instanceof Refusal && used === key()) access.dispatchEvent(new Event("refused"));
    throw error;
  }
}

/** Trades a ticket or the token for a key. */
export async function signIn(secret) {
  if (!/^[!-~]+$/.test(secret)) throw new Refusal("That is not the token, which is ASCII with no spaces.");
  localStorage.setItem(KEY, (await request("/api/sign-in", secret, { method: "POST" })).key);
}
