// Requests to the service. Every failure becomes an error whose message can be shown as it is.
import { spoken, t } from "./words.js";

const UNREACHABLE = "service-unreachable";

export async function send(method, path, body, { headers = {}, signal = undefined } = {}) {
  headers = { Authorization: `Bearer ${sessionStorage.token}`, ...(body && { "Content-Type": "application/json" }), ...headers };
  const response = await fetch(`v1/${path}`, { method, headers, signal, body: body && JSON.stringify(body) }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(t(UNREACHABLE));
  });
  if (response.ok) return response;
  throw refusal(response.status, await response.json().catch(() => null));
}

export const get = async (path, options) => (await send("GET", path, null, options)).json();
export const post = async (path, body, options) => (await send("POST", path, body, options)).json();
export const put = async (path, body) => (await send("PUT", path, body)).json();
export const remove = (path) => send("DELETE", path);
export const blobAt = async (path) => (await send("GET", path)).blob();
export const pathOf = (name) => name.split("/").map(encodeURIComponent).join("/");
export const sessionPath = (id) => `sessions/${encodeURIComponent(id)}`;

// Does the work now and after each pause, until the signal. A hidden tab rests, and a failure is left to the next time.
export async function poll(signal, pauseMs, work) {
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    if (isFirst || !document.hidden) await work().catch(() => {});
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

// fetch tells nothing of an upload's progress.
export function putFile(path, file, onProgress) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.open("PUT", `v1/${path}`);
    request.setRequestHeader("Authorization", `Bearer ${sessionStorage.token}`);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onload = () => (request.status < 300 ? resolve(request.response) : reject(refusal(request.status, request.response)));
    request.onerror = () => reject(new Error(t(UNREACHABLE)));
    request.send(file);
  });
}

// EventSource cannot send a token, so the stream is read by hand.
export async function* events(runId, after, signal) {
  const response = await send("GET", `runs/${runId}/events`, null, { headers: { "Last-Event-ID": after }, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
  }
}

function refusal(status, body) {
  if (status === 401) dispatchEvent(new Event("unauthorized"));
  const english = body?.error?.message;
  return Object.assign(new Error(english ? spoken(english) : t(UNREACHABLE)), { status, english });
}
