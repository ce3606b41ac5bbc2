// Keeps the three panels fresh: jobs, the chosen job, and stacks.

import { follow, get, pause } from "./client.js";
import { badge, byId, clock, el, set, show } from "./dom.js";
import { Timeline } from "./timeline.js";

const pageSize = 30;
const mostJobs = 480;
// Listing stacks asks Proxmox about every VM, so it is done sparingly.
const stacksEvery = { idle: 60e3, afterAJob: 3e3 };

let limit = pageSize;
let jobs = [];
let chosen; // { id, job, timeline, stop }
let stacksRead = { at: 0, ended: "" };

function signOut(why = "") {
  delete sessionStorage.token;
  sessionStorage.refused = why;
  location.reload();
}

function complain(error) {
  if (error.status === 401) return signOut("That token was not accepted.");
  show(byId("trouble"), error.status ? error.message : "The service does not answer. Trying again…");
}

async function refreshJobs() {
  const page = await get(`v1/jobs?limit=${limit}`);
  jobs = page.jobs;
  byId("older").hidden = !page.next || limit >= mostJobs;
  show(byId("trouble"));
  choose();
}

// choose shows the job that the address names, or else the newest.
function choose() {
  const id = location.hash.slice(1) || jobs[0]?.id;
  show(byId("jobs"), jobs.length ? jobs.map((job) => jobLink(job, job.id === id)) : el("p.quiet", "No jobs yet."));
  if (!id) return show(byId("job"), el("p.quiet", "Send a manifest to the API, or drop one into the watched directory, and watch it here."));
  if (id !== chosen?.id) {
    chosen?.stop.abort();
    chosen = { id, timeline: new Timeline(), stop: new AbortController() };
    watch(chosen);
  }
  if (!chosen.job?.finished) chosen.job = jobs.find((job) => job.id === id) ?? chosen.job;
  chosen.changed = true;
}

function jobLink(job, current) {
  const link = el("a.job", el("span.name", el("span.quiet", `${job.kind} `), job.stack), badge(job.state), el("small", job.origin), el("small", clock(job.created)));
  return set(link, { href: `#${job.id}`, ariaCurrent: current ? "true" : null });
}

async function watch(view) {
  try {
    view.job = await get(`v1/jobs/${encodeURIComponent(view.id)}`);
    for await (const [name, data] of follow(view.id, view.stop.signal)) {
      if (name === "end") view.job = data;
      else view.timeline.add(data);
      view.changed = true;
    }
  } catch (error) {
    if (view !== chosen) return;
    if (error.status !== 404) chosen = undefined; // the next refresh tries again
    show(byId("job"), el("p.bad", error.message));
  }
}

function draw() {
  if (chosen?.job && (chosen.changed || chosen.job.state === "running")) {
    chosen.changed = false;
    show(byId("job"), chosen.timeline.render(chosen.job));
  }
}

async function refreshStacks() {
  const ended = jobs.filter((job) => job.finished).map((job) => job.id).join();
  if (Date.now() - stacksRead.at < (ended === stacksRead.ended ? stacksEvery.idle : stacksEvery.afterAJob)) return;
  stacksRead = { at: Date.now(), ended };
  try {
    const page = await get("v1/stacks?limit=1000");
    const notes = [...(page.warnings ?? []), page.next && "Only the first 1,000 stacks are shown."].filter(Boolean);
    show(byId("stacks"), notes.map((note) => el("p.note", note)), page.stacks.length ? stackTable(page.stacks) : el("p.quiet", "No VMs yet."));
  } catch (error) {
    stacksRead.ended = undefined;
    show(byId("stacks"), el("p.bad", error.message));
  }
}

function stackTable(stacks) {
  const titles = ["VM", "VMID", "Node", "Template", "State", "Expires"];
  const heading = (stack) => el("tr", set(el("th", stack.stack), { colSpan: titles.length, scope: "rowgroup" }));
  const row = (vm) => el("tr",
    [vm.name, String(vm.vmid ?? ""), vm.node, vm.template].map((cell) => el("td", cell)),
    el("td", vm.state === "ready" && vm.status ? badge(vm.status, vm.status === "running" ? "on" : "off") : badge(vm.state)),
    el("td", vm.expires && clock(vm.expires)));
  return el("table",
    el("thead", el("tr", titles.map((title) => el("th", title)))),
    stacks.map((stack) => el("tbody", heading(stack), stack.vms.map(row))));
}

async function repeat(task, ms) {
  for (;;) {
    try {
      if (!document.hidden) await task();
    } catch (error) {
      complain(error);
    }
    await pause(ms);
  }
}

function start() {
  byId("sign-in").hidden = true;
  byId("main").hidden = byId("sign-out").hidden = false;
  addEventListener("hashchange", choose);
  repeat(refreshJobs, 1500);
  repeat(refreshStacks, 500);
  repeat(draw, 200);
}

byId("sign-out").onclick = () => signOut();
byId("older").onclick = () => {
  limit *= 2;
  refreshJobs().catch(complain);
};
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = byId("token").value.trim();
  byId("token").value = "";
  start();
};

if (sessionStorage.token) {
  start();
} else {
  byId("sign-in").hidden = false;
  byId("token").focus();
  show(byId("refused"), sessionStorage.refused);
}
