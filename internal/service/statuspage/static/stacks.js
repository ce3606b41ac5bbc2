// Every VM, by stack, and the search for one.

import { chosen, linkTo } from "./address.js";
import { get, now } from "./client.js";
import { badge, byId, clock, el, keyed, set, show } from "./dom.js";

const mostRows = 500;
const titles = ["VM", "VMID", "Addresses", "Node", "Template", "State", "Expires"];

let listing; // { vms, warnings, at }
let trouble = "";

export const vms = () => listing?.vms ?? [];

export const asked = () => Boolean(listing || trouble);

export const unwell = (vm) => vm.state !== "ready" || Boolean(vm.reboot_needed);

export async function readStacks() {
  const read = { vms: [], warnings: [], at: now() };
  try {
    let cursor;
    do {
      const page = await get("v1/stacks", { limit: 500, cursor }, 90e3);
      read.vms.push(...page.stacks.flatMap(({ stack, vms }) => vms.map((vm) => ({ ...vm, stack }))));
      read.warnings.push(...(page.warnings ?? []));
      cursor = page.next;
    } while (cursor);
  } catch (error) {
    trouble = `The VMs could not be listed: ${error.status ? error.message : "the service did not answer"}`;
    throw error;
  }
  [listing, trouble] = [read, ""];
  const names = [...new Set(read.vms.map((vm) => vm.stack))];
  show(byId("stack-names"), names.map((value) => set(el("option"), { value })));
}

// clusterNotes says why the list of VMs may not be whole or fresh.
export const clusterNotes = () => [...new Set([trouble, ...(listing?.warnings ?? [])])].filter(Boolean);

function matches(vm, words) {
  const fields = [`${vm.name}.${vm.stack}`, String(vm.vmid), vm.node, ...(vm.addresses ?? [])];
  return words.every((word) => fields.some((field) => field?.toLowerCase().includes(word)));
}

export function drawStacks() {
  if (!listing) return show(byId("stacks"), el("p.quiet", trouble || "Asking the cluster…"));
  const words = chosen("find").toLowerCase().split(/\s+/).filter(Boolean);
  const found = listing.vms.filter((vm) => matches(vm, words)).sort((a, b) => unwell(b) - unwell(a));
  const nothing = words.length ? "No VM matches." : "No VMs yet.";
  show(byId("listed"), "Read at ", clock(listing.at), trouble && el("span.bad", ", and not since"));
  show(byId("stacks"),
    found.length ? table(found.slice(0, mostRows)) : el("p.quiet", nothing),
    found.length > mostRows && el("p.note", `These are ${mostRows} of ${found.length} VMs. The search finds any.`));
}

function table(shown) {
  const stacks = [...Map.groupBy(shown, (vm) => vm.stack)].map(([stack, members]) => {
    const jobs = set(el("a", stack), { href: linkTo({ stack, cursor: "" }), title: "Show its jobs" });
    const heading = el("tr", set(el("th", jobs), { colSpan: titles.length, scope: "rowgroup" }));
    return keyed(stack, el("tbody", heading, members.map(row)));
  });
  return el("table", el("thead", el("tr", titles.map((title) => el("th", title)))), stacks);
}

function row(vm) {
  const cells = [
    vm.name, String(vm.vmid ?? ""), vm.addresses?.join(" "), vm.node, vm.template, state(vm),
    vm.expires && clock(vm.expires),
  ];
  return keyed(vm.vmid, el("tr.vm", cells.map((cell) => el("td", cell))));
}

export function state(vm) {
  const power = vm.state === "ready" && vm.status && badge(vm.status, vm.status === "running" ? "on" : "off");
  return [power || badge(vm.state), vm.reboot_needed && badge("reboot needed")];
}
