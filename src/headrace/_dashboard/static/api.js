// Requests to the server, with the token of the printed URL.

const TOKEN_KEY = "headrace.token";

/** Sends "unauthorized", which concerns the whole page rather than one request. */
export const connection = new EventTarget();

class ApiError extends Error {
  /** `errors` maps a field, or "" for the whole request, to its message. */
  constructor(status, errors) {
    super(Object.values(errors).join(" "));
    this.status = status;
    this.errors = errors;
  }
}

export const hasToken = () => Boolean(localStorage.getItem(TOKEN_KEY));

export const saveToken = (token) => localStorage.setItem(TOKEN_KEY, token);

/** Move the token out of the address, where screenshots and bookmarks would keep it. */
export function adoptToken() {
  const token = new URLSearchParams(location.search).get("token");
  if (token === null) return;
  saveToken(token);
  history.replaceState(null, "", location.pathname + location.hash);
}

async function send(method, path, { query, body, headers, signal } = {}) {
  const search = String(new URLSearchParams(query));
  const authorization = `Bearer ${encodeURI(localStorage.getItem(TOKEN_KEY) ?? "")}`;
  let response;
  try {
    response = await fetch(`/api/${path}${search && `?${search}`}`, {
      method,
      body,
      signal,
      headers: { authorization, ...headers },
    });
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new ApiError(0, { "": "The server does not answer. Is headrace serve still running?" });
  }
  if (response.ok) return response;
  if (response.status === 401) connection.dispatchEvent(new Event("unauthorized"));
  const answer = await response.json().catch(() => ({}));
  throw new ApiError(response.status, answer.errors ?? { "": `The server answered ${response.status}.` });
}

export const get = async (path, query, signal) => (await send("GET", path, { query, signal })).json();

export async function post(path, value = {}, signal) {
  const headers = { "content-type": "application/json" };
  return (await send("POST", path, { body: JSON.stringify(value), headers, signal })).json();
}

export const remove = (path) => send("DELETE", path);

export async function upload(file) {
  const headers = { "content-type": "application/octet-stream" };
  return (await send("POST", "uploads", { query: { name: file.name }, body: file, headers })).json();
}

/** A plain link could not carry the token, so the file goes through a blob. */
export async function download(path, query) {
  const response = await send("GET", path, { query });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = decodeURIComponent(response.headers.get("content-disposition").split("UTF-8''")[1]);
  link.click();
  URL.revokeObjectURL(link.href);
}

export const runPath = (id, ...action) => ["runs", encodeURIComponent(id), ...action].join("/");
