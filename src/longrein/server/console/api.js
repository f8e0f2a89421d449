// The token comes in the link's fragment, which no server or log sees, and is taken out of the address at once.
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    localStorage.token = token;
    history.replaceState(null, "", location.pathname);
  }
  return token;
}

export async function send(method, path, body, { headers, signal } = {}) {
  const isJson = body && !(body instanceof Blob);
  headers = { Authorization: `Bearer ${localStorage.token}`, ...headers };
  if (isJson) headers["Content-Type"] = "application/json";
  const response = await fetch(`v1/${path}`, { method, headers, signal, body: isJson ? JSON.stringify(body) : body });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  const problem = await response.json().catch(() => ({}));
  throw Object.assign(new Error(problem.error?.message ?? response.statusText), { status: response.status });
}

export const get = async (path) => (await send("GET", path)).json();
export const post = async (path, body) => (await send("POST", path, body)).json();
export const filePath = (path) => `files/${path.split("/").map(encodeURIComponent).join("/")}`;

// EventSource cannot send a token, so the stream is read by hand.
export async function* events(runId, after, signal) {
  const response = await send("GET", `runs/${runId}/events`, null, { headers: { "Last-Event-ID": after }, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
  }
}
