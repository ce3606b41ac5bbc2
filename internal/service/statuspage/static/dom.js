// Building blocks. Strings only ever become text nodes.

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
  bad: ["failed", "drifted", "unreachable"],
  busy: ["running", "cancelling"],
  warn: ["cancelled", "skipped", "extra", "incomplete"],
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

export function clock(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: today ? "medium" : "short" });
  return set(el("time", text), { dateTime: time, title: time });
}

export function failure(error) {
  return el("div.failure", el("code", error.code), el("p", error.message), error.hint && el("p.quiet", `Fix: ${error.hint}`));
}

// show changes only what differs, so that focus, selections and tooltips survive a refresh.
export function show(node, ...children) {
  const wanted = el("div", ...children);
  const have = [...node.childNodes];
  const want = [...wanted.childNodes];
  have.slice(want.length).forEach((child) => child.remove());
  want.forEach((child, i) => {
    if (!have[i]) node.append(child);
    else if (!alike(have[i], child)) have[i].replaceWith(child);
    else if (child instanceof Element) show(have[i], [...child.childNodes]);
  });
}

const alike = (a, b) => a.cloneNode().isEqualNode(b.cloneNode());
