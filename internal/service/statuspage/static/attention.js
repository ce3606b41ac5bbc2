// What is broken: watched files, stacks whose last job failed, and VMs that are not ready.

import { linkTo } from "./address.js";
import { get } from "./client.js";
import { badge, byId, clock, el, failure, keyed, set, show } from "./dom.js";
import { asked, clusterNotes, state, unwell, vms } from "./stacks.js";

const mostOfAKind = 10;

let files = [];
let failed;

export async function readFiles() {
  files = (await get("v1/watch")).troubles;
}

// A failure counts until its stack has had a later job.
export async function readFailures() {
  const { jobs } = await get("v1/jobs", { state: "failed", limit: 30 });
  const stacks = [...new Set(jobs.map((job) => job.stack))];
  const pages = await Promise.all(stacks.map((stack) => get("v1/jobs", { stack, limit: 1 })));
  failed = pages.flatMap((page) => page.jobs).filter((job) => job.state === "failed");
}

// busy has the stacks that a job is at work on, whose VMs are expected to be unfinished.
export function drawAttention(busy) {
  const items = [
    ...clusterNotes().map((note) => el("p.bad", note)),
    ...some((failed ?? []).filter((job) => !files.some((file) => file.job === job.id)), failedJob),
    ...some(files, troubledFile),
    ...some(vms().filter((vm) => unwell(vm) && !busy.has(vm.stack)), unwellVM),
  ];
  const nothing = el("p", failed && asked() ? "Nothing needs attention." : "Looking…");
  show(byId("attention"), items.length ? [el("h2", "Needs attention"), ...items] : nothing);
}

function some(all, draw) {
  const more = all.length - mostOfAKind;
  return [...all.slice(0, mostOfAKind).map(draw), ...(more > 0 ? [el("p.quiet", `And ${more} more of these.`)] : [])];
}

const link = (text, href) => set(el("a.name", text), { href });

function item(key, heading, ...details) {
  return keyed(key, el("div.item", el("p.facts", heading), ...details));
}

function failedJob({ id, kind, stack, finished, report }) {
  const culprit = [report, ...report.vms, ...(report.files ?? [])].find((part) => part.error);
  const heading = [link(`${kind} ${stack}`, `#${id}`), badge("failed"), clock(finished)];
  return item(id, heading, culprit && el("p", culprit.name && `${culprit.name}: `, culprit.error.message));
}

function troubledFile({ source, kind, job, error, vms = [] }) {
  const name = job ? link(source, `#${job}`) : el("span.name", source);
  const rows = vms.map((vm) => el("p", `${vm.name} (${vm.action}): ${vm.error?.message ?? vm.reason ?? ""}`));
  return item(source, [name, badge(kind)], error && failure(error), rows);
}

function unwellVM(vm) {
  const name = `${vm.name}.${vm.stack}`;
  return item(vm.vmid, [link(name, linkTo({ find: name })), ...state(vm)], vm.reason && el("p", vm.reason));
}
