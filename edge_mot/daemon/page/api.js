// Requests to the daemon. The token is kept until the tab is closed.

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (text) => sessionStorage.setItem("token", text.trim()),
  forget: () => sessionStorage.removeItem("token"),
};

export class Refusal extends Error {
  constructor(status, answer) {
    super(answer.error ?? `error ${status}`);
    Object.assign(this, { status, answer });
  }
}

export async function request(path, query = {}, options = {}) {
  const headers = { ...options.headers };
  // A header cannot hold other characters, and no token does.
  if (token.get()) headers.Authorization = `Bearer ${token.get().replace(/[^!-~]/g, "?")}`;
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, {
    ...options,
    headers,
    signal: options.signal ?? AbortSignal.timeout(30000),
  });
  const isHealth = path === "healthz" && response.status === 503;
  if (!response.ok && !isHealth) throw new Refusal(response.status, await response.json().catch(() => ({})));
  return response;
}

const read = (response) => (response.status === 204 ? null : response.json());

export const get = async (path, query) => read(await request(path, query));

export async function post(path, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return read(await request(path, {}, options));
}

export const explain = (error) => (error instanceof Refusal ? error.message : "the daemon does not answer");
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
