// Requests to the service.

const TIMEOUT_MS = 20000;

// Relative to the page, so that a proxy may serve it under any path; but without a user name from
// the page's address, which fetch refuses.
export const address = (path, query = {}) =>
  new URL(`${path}?${new URLSearchParams(query)}`, location.origin + location.pathname);

export function request(path, query, { method = "GET", body, timeout = TIMEOUT_MS } = {}) {
  const content = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  return fetch(address(path, query), { method, signal: AbortSignal.timeout(timeout), ...content });
}

// The service's own words, as against a proxy's error page or a lost connection.
export class Refusal extends Error {}

export async function json(response) {
  if (response.ok) return response.json();
  if (response.headers.get("Content-Type")?.startsWith("text/plain")) throw new Refusal(await response.text());
  throw new Error(`the service does not answer (HTTP ${response.status})`);
}

export const getJson = async (...given) => json(await request(...given));
