// A job's events as one bar per VM: where the time went, and why something failed.

import { badge, clock, duration, el, failure, set } from "./dom.js";

const legendOrder = ["queued", "held up", "stop", "destroy", "clone", "migrate", "seed", "configure", "resize", "start", "wait", "clean-up"];

export class Timeline {
  lanes = new Map();
  notes = [];

  add(event) {
    const at = Date.parse(event.time);
    if (!event.vm) {
      if (event.detail) this.notes.push(`${event.kind === "waiting" ? "Waited for" : "Tried again:"} ${event.detail}`);
      return;
    }
    if (!this.lanes.has(event.vm)) this.lanes.set(event.vm, { spans: [], retries: [] });
    const lane = this.lanes.get(event.vm);
    const current = lane.spans.at(-1);
    const begin = (stage, waiting) => {
      if (current) current.to ??= at;
      lane.spans.push({ stage, waiting, from: at });
      lane.result = lane.percent = undefined;
    };
    lane.node = event.node ?? lane.node;
    switch (event.kind) {
      case "queued": return begin("queued");
      case "stage": return begin(event.stage);
      case "waiting": return begin(current?.stage ?? "queued", event.detail);
      case "retrying": return lane.retries.push(event.detail);
      case "progress": return (lane.percent = event.percent);
      case "done":
        if (current) current.to ??= at;
        set(lane, { result: event.result, reason: event.detail });
    }
  }

  render(job) {
    const from = Date.parse(job.started ?? job.created);
    const latest = Math.max(from + 1, ...[...this.lanes.values()].map((lane) => lane.spans.at(-1)?.from ?? 0));
    const to = Math.max(latest, job.finished ? Date.parse(job.finished) : Date.now());
    const rows = new Map([...(job.report?.files ?? []), ...(job.report?.vms ?? [])].map((row) => [row.name ?? row.volid, row]));
    const names = [...new Set([...this.lanes.keys(), ...rows.keys()])];
    return [
      heading(job, to - from),
      job.report?.error && failure(job.report.error),
      ...[...new Set(this.notes), ...(job.report?.warnings ?? [])].map((note) => el("p.note", note)),
      ...names.map((name) => lane(name, this.lanes.get(name), rows.get(name), { from, to })),
      this.lanes.size > 0 && el("div.axis", el("span", "0"), el("span", duration(to - from))),
      this.lanes.size > 0 && this.legend(to),
      job.state === "queued" && !names.length && el("p.quiet", "Waiting for an earlier job of this stack, or for a free worker."),
    ];
  }

  legend(now) {
    const totals = new Map(legendOrder.map((key) => [key, 0]));
    for (const span of [...this.lanes.values()].flatMap((lane) => lane.spans)) {
      const key = heldUp(span) ? "held up" : span.stage;
      totals.set(key, (totals.get(key) ?? 0) + (span.to ?? now) - span.from);
    }
    const entries = [...totals].filter(([, ms]) => ms >= this.lanes.size).map(([key, ms]) =>
      el("span", paint(el("i"), key === "held up" ? { stage: "queued", waiting: true } : { stage: key }), `${key} `, el("b", duration(ms / this.lanes.size))));
    return el("div.legend", el("span", "Average per VM:"), entries);
  }
}

// Waiting for the guest is a stage of its own. Any other wait is for a lock or for another VM.
const heldUp = (span) => Boolean(span.waiting) && span.stage !== "wait";

function paint(node, span) {
  node.dataset.stage = span.stage;
  node.classList.toggle("waiting", heldUp(span));
  return node;
}

function heading(job, took) {
  const facts = [
    job.origin,
    clock(job.created),
    job.started && `queued ${duration(Date.parse(job.started) - Date.parse(job.created))}`,
    job.started && `ran ${duration(took)}`,
    job.attempts > 1 && `attempt ${job.attempts}`,
    el("code", job.id),
  ];
  return el("div.heading",
    el("h2", `${job.kind} ${job.stack} `, badge(job.cancelling ? "cancelling" : job.state)),
    el("p.facts", facts.filter(Boolean).map((fact) => el("span", fact))));
}

function lane(name, { spans = [], retries = [], ...live } = {}, row = {}, { from, to }) {
  const share = (ms) => `${(100 * ms) / (to - from)}%`;
  const bars = spans.map((span) => {
    const took = (span.to ?? to) - span.from;
    const bar = paint(el("i"), span);
    bar.title = `${span.stage}${span.waiting ? `, waiting: ${span.waiting}` : ""} (${duration(took)})`;
    set(bar.style, { left: share(span.from - from), width: share(took) });
    return bar;
  });
  const result = row.result ?? live.result;
  const current = result ? undefined : spans.at(-1);
  return el("div.lane",
    el("span.name", name, el("small", row.node ?? live.node)),
    el("div.track", bars),
    result ? badge(result) : el("span.quiet", current?.stage, live.percent && ` ${live.percent}%`),
    el("div.remarks",
      current?.waiting && el("p.quiet", `Waiting: ${current.waiting}`),
      [...new Set(retries)].map((cause) => el("p.note", `Tried again: ${cause}`)),
      [row.addresses?.join(", "), row.reason, ...(row.warnings ?? [])].filter(Boolean).map((remark) => el("p.quiet", remark)),
      row.error ? failure(row.error) : live.result === "failed" && el("p.bad", live.reason)));
}
