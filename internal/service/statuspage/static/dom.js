// Building blocks. Strings only ever become text nodes.

import { now } from "./client.js";

export const byId = (id) => document.getElementById(id);

// el("p.quiet", "text", child) makes an element. Empty children are left out.
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const set = Object.assign;

const tones = {
  good: ["succeeded", "created", "updated", "removed", "on"],
  bad: ["failed", "broken", "drifted", "unreachable"],
  busy: ["running", "cancelling"],
  warn: ["cancelled", "skipped", "extra", "incomplete", "unconfirmed", "interrupted", "reboot needed"],
};

export function badge(text, meaning = text) {
  return el(`span.badge.${Object.keys(tones).find((tone) => tones[tone].includes(meaning)) ?? "plain"}`, text);
}

export function duration(ms) {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 60e3) return `${(ms / 1000).toFixed(1)} s`;
  if (ms < 3600e3) return `${Math.floor(ms / 60e3)} min ${Math.floor(ms / 1000) % 60} s`;
  return `${Math.floor(ms / 3600e3)} h ${Math.floor(ms / 60e3) % 60} min`;
}

function rough(ms) {
  const units = [["d", 86400e3], ["h", 3600e3], ["min", 60e3]];
  const [unit, size] = units.find(([, size]) => ms >= 2 * size) ?? ["s", 1000];
  return `${Math.floor(ms / size)} ${unit}`;
}

const timeFormat = new Intl.DateTimeFormat([], { timeStyle: "medium" });
const dateFormat = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

// clock gives a time, and how far it is from the service's present.
export function clock(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date(now()).toDateString();
  const text = (today ? timeFormat : dateFormat).format(date);
  const ahead = date - now();
  const distance = ahead > 2000 ? `in ${rough(ahead)}` : `${rough(Math.max(0, -ahead))} ago`;
  return set(el("time", `${text} (${distance})`), { dateTime: date.toISOString() });
}

export function failure(error) {
  const hint = error.hint && el("p.quiet", `Fix: ${error.hint}`);
  return el("div.failure", el("code", error.code), el("p", error.message), hint);
}

// keyed tells show which node this is, wherever it moves in its list.
export function keyed(key, node) {
  node.dataset.key = key;
  return node;
}

// show changes only what differs, so that focus, selections and tooltips survive a refresh.
export function show(node, ...children) {
  const focused = document.activeElement;
  patch(node, el("div", ...children));
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key}`;

function patch(node, wanted) {
  const spare = Map.groupBy([...node.childNodes], identity);
  const children = [...wanted.childNodes].map((child) => {
    const kept = spare.get(identity(child))?.shift();
    if (kept && !kept.isEqualNode(child)) update(kept, child);
    return kept ?? child;
  });
  [...spare.values()].flat().forEach((child) => child.remove());
  let next = node.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else node.insertBefore(child, next);
  }
}

function update(node, wanted) {
  if (node instanceof Text) {
    node.data = wanted.data;
    return;
  }
  node.getAttributeNames().filter((name) => !wanted.hasAttribute(name)).forEach((name) => node.removeAttribute(name));
  for (const { name, value } of wanted.attributes) {
    if (name === "style") node.style.cssText = value; // the page's policy refuses it as an attribute
    else node.setAttribute(name, value);
  }
  patch(node, wanted);
}
