// The API, with the visitor's token. Paths are relative, so that a proxy may serve the page below a prefix.

export class Refused extends Error {
  constructor(problem) {
    super(problem.detail);
    this.status = problem.status;
  }
}

async function request(path, signal, headers) {
  const response = await fetch(path, { signal, headers: { ...headers, Authorization: `Bearer ${sessionStorage.token}` } });
  if (response.ok) return response;
  throw new Refused(await response.json().catch(() => ({ status: response.status, detail: response.statusText })));
}

export const get = async (path) => (await request(path)).json();

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// follow yields a job's events as [name, data], resuming after a break. EventSource cannot send a token.
export async function* follow(id, signal) {
  let last = "0";
  while (!signal.aborted) {
    try {
      const response = await request(`v1/jobs/${encodeURIComponent(id)}/events`, signal, { "Last-Event-ID": last });
      for await (const fields of messages(response)) {
        last = fields.id ?? last;
        if (fields.data) yield [fields.event, JSON.parse(fields.data)];
        if (fields.event === "end") return;
      }
    } catch (error) {
      if (error.status < 500) throw error;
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
