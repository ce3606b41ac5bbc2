// The list of jobs, and the one that is open.

import { chosen, chosenJob } from "./address.js";
import { follow, get, Refused } from "./client.js";
import { badge, byId, clock, el, keyed, set, show } from "./dom.js";
import { Timeline } from "./timeline.js";

const pageSize = 50;

let page; // { jobs, next, refusal }
let open; // { id, job, refusal, timeline, stop }

export const nextCursor = () => page?.next;

const filters = () => ({ stack: chosen("stack"), state: chosen("state"), cursor: chosen("cursor") });

// readJobs returns the newest jobs, whatever the list shows.
export async function readJobs() {
  const asked = filters();
  const newest = await get("v1/jobs", { limit: pageSize });
  const filtered = Object.values(asked).some(Boolean);
  const found = filtered ? await get("v1/jobs", { limit: pageSize, ...asked }).catch(refusal) : newest;
  if (JSON.stringify(asked) === JSON.stringify(filters())) page = { jobs: [], filtered, ...found };
  await readOpenJob();
  return newest.jobs;
}

function refusal(error) {
  if (error instanceof Refused && error.status !== 401 && error.status < 500) return { refusal: error.message };
  throw error;
}

// The newest job is opened only once: after that, the panel changes when the visitor says so.
export async function readOpenJob() {
  const id = chosenJob() || open?.id || page?.jobs[0]?.id;
  if (!id) return;
  if (id !== open?.id) {
    open?.stop.abort();
    open = { id, timeline: new Timeline(), stop: new AbortController() };
    listen(open).catch(() => {}); // reading the job meets the same refusal
  }
  const view = open;
  if (view.job?.finished) return;
  const found = await get(`v1/jobs/${encodeURIComponent(id)}`).catch(refusal);
  if (!view.job?.finished) set(view, { refusal: found.refusal, job: found.id && found });
}

async function listen(view) {
  for await (const [name, data] of follow(view.id, view.stop.signal)) {
    if (name === "end") view.job = data;
    else view.timeline.add(data);
  }
}

// drawJobs draws a running job up to the moment when the service was last heard.
export function drawJobs(heard) {
  if (!page) return;
  const nothing = page.refusal ?? (page.filtered ? "No job matches." : "No jobs yet.");
  show(byId("jobs"), page.jobs.length ? page.jobs.map(jobLink) : el("p.quiet", nothing));
  byId("older").disabled = !page.next;
  byId("newest").disabled = !chosen("cursor");
  const hint = "Send a manifest to the API, or drop one into the watched directory, and watch it here.";
  if (open?.job) show(byId("job"), open.timeline.render(open.job, heard));
  else show(byId("job"), open ? el("p.bad", open.refusal) : el("p.quiet", hint));
}

function jobLink(job) {
  const name = el("span.name", el("span.quiet", `${job.kind} `), job.stack);
  const link = el("a.job", name, badge(job.state), el("small", job.origin), el("small", clock(job.created)));
  return keyed(job.id, set(link, { href: `#${job.id}`, ariaCurrent: job.id === open?.id ? "true" : null }));
}
