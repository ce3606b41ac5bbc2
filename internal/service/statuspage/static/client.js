// The API, with the visitor's token. Paths are relative, so that a proxy may serve the page below a prefix.

// The service sends something every 15 s, so a stream that is quiet for longer has lost it.
const streamSilence = 35e3;

let skew = 0;

// now is the service's time, which is the one that jobs and VMs carry.
export const now = () => Date.now() + skew;

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Refused is the service's own answer. Any other error means that it was not heard.
export class Refused extends Error {
  constructor(problem) {
    super([problem.detail, problem.hint].filter(Boolean).join(": "));
    this.status = problem.status;
  }
}

async function request(path, signal, headers) {
  const Authorization = `Bearer ${sessionStorage.token}`;
  const response = await fetch(path, { signal, headers: { ...headers, Authorization } });
  // The header counts whole seconds, and following its every step would make durations jump.
  const seen = Date.parse(response.headers.get("Date")) + 500 - Date.now();
  if (Math.abs(seen - skew) > 1500) skew = seen;
  if (response.ok) return response;
  const problem = await response.json();
  throw problem.code ? new Refused(problem) : new Error(response.statusText);
}

// get leaves out the parameters that are empty.
export async function get(path, parameters = {}, timeout = 8e3) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  return (await request(`${path}?${query}`, AbortSignal.timeout(timeout))).json();
}

// follow yields a job's events as [name, data], resuming after a break. EventSource cannot send a token.
export async function* follow(id, stop) {
  let last = "0";
  while (!stop.aborted) {
    const silent = new AbortController();
    const expect = () => setTimeout(() => silent.abort(), streamSilence);
    let timer = expect();
    try {
      const signal = AbortSignal.any([stop, silent.signal]);
      const response = await request(`v1/jobs/${encodeURIComponent(id)}/events`, signal, { "Last-Event-ID": last });
      for await (const fields of messages(response)) {
        clearTimeout(timer);
        timer = expect();
        last = fields.id ?? last;
        if (fields.data) yield [fields.event, JSON.parse(fields.data)];
        if (fields.event === "end") return;
      }
    } catch (error) {
      if (error.status < 500) throw error;
    } finally {
      clearTimeout(timer);
    }
    await pause(1000);
  }
}

async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const blocks = (rest + chunk.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      yield Object.fromEntries(block.split("\n").map((line) => line.match(/^([^:]*):? ?(.*)$/s).slice(1)));
    }
  }
}
