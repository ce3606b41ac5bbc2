// A job's events as one bar per VM: where the time went, and why something failed.

import { badge, clock, duration, el, failure, keyed, set } from "./dom.js";

const legendOrder = [
  "queued", "held up", "stop", "destroy", "clone", "migrate", "seed", "configure", "resize", "start", "wait",
  "clean-up",
];
const resumed = "the service was interrupted";
const noteWords = { waiting: "Waited for", retrying: "Tried again:" };
const achievements = ["created", "updated", "removed"];

export class Timeline {
  lanes = new Map();
  notes = [];
  latest = 0;

  add(event) {
    const at = Date.parse(event.time);
    if (event.vm) this.addToLane(event, at);
    else if (event.detail === resumed) this.resume();
    else if (event.detail) this.notes.push(`${noteWords[event.kind] ?? ""} ${event.detail}`);
    this.latest = Math.max(this.latest, at);
  }

  addToLane(event, at) {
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

  // A job's report is its last attempt's, so only the events know what the others did.
  resume() {
    this.notes.push("The service was interrupted, and resumed this job.");
    for (const lane of this.lanes.values()) {
      lane.spans.forEach((span) => (span.to ??= this.latest));
      if (achievements.includes(lane.result)) lane.earlier = lane.result;
      else set(lane, { result: "interrupted", begun: lane.spans.some((span) => span.stage !== "queued") });
    }
  }

  render(job, present) {
    const from = Date.parse(job.started ?? job.created);
    const to = Math.max(from + 1, this.latest, job.finished ? Date.parse(job.finished) : present);
    const reported = [...(job.report?.files ?? []), ...(job.report?.vms ?? [])];
    const rows = new Map(reported.map((row) => [row.name ?? row.volid, row]));
    const failed = (name) => Boolean(rows.get(name)?.error) || this.lanes.get(name)?.result === "failed";
    const names = [...new Set([...this.lanes.keys(), ...rows.keys()])].sort((a, b) => failed(b) - failed(a));
    const waits = job.attempts ? "Waiting to be resumed." : "Waiting for an earlier job of this stack, or a worker.";
    return [
      heading(job, to - from),
      job.report?.error && failure(job.report.error),
      job.state === "queued" && el("p.quiet", waits),
      ...[...new Set(this.notes), ...(job.report?.warnings ?? [])].map((note) => el("p.note", note)),
      ...names.map((name) => keyed(name, lane(name, this.lanes.get(name), rows.get(name), { job, from, to }))),
      this.lanes.size > 0 && el("div.axis", el("span", "0"), el("span", duration(to - from))),
      this.lanes.size > 0 && this.legend(to),
    ];
  }

  legend(to) {
    const spans = [...this.lanes.values()].flatMap((lane) => lane.spans);
    const entries = totals(spans, to).filter(([, ms]) => ms >= this.lanes.size).map(([key, ms]) => {
      const sample = paint(el("i"), key === "held up" ? { stage: "queued", waiting: true } : { stage: key });
      return el("span", sample, `${key} `, el("b", duration(ms / this.lanes.size)));
    });
    return el("div.legend", el("span", "Average per VM:"), entries);
  }
}

// Waiting for the guest is a stage of its own. Any other wait is for a lock or for another VM.
const heldUp = (span) => Boolean(span.waiting) && span.stage !== "wait";

// totals returns [stage, ms] for each stage that took time.
function totals(spans, to) {
  const sums = new Map(legendOrder.map((key) => [key, 0]));
  for (const span of spans) {
    const key = heldUp(span) ? "held up" : span.stage;
    sums.set(key, (sums.get(key) ?? 0) + (span.to ?? to) - span.from);
  }
  return [...sums].filter(([, ms]) => ms > 0);
}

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
    job.cancelling && job.reason,
    el("code", job.id),
  ];
  return el("div.heading",
    el("h2", `${job.kind} ${job.stack} `, badge(job.cancelling ? "cancelling" : job.state)),
    el("p.facts", facts.filter(Boolean).map((fact) => el("span", fact))));
}

// outcome returns what all attempts together did to a VM, and a remark if the last one alone would mislead.
function outcome(job, live, row) {
  const last = row.result ?? live.result;
  const foundDone = last === "unchanged" || (last === "interrupted" && job.state === "succeeded");
  if (live.earlier && (foundDone || !row.result)) return [live.earlier, "An earlier attempt did this."];
  if (live.begun && foundDone) return ["finished", "An earlier attempt did this."];
  return [last, live.begun && "An earlier attempt had begun it."];
}

function lane(name, { spans = [], retries = [], ...live } = {}, row = {}, { job, from, to }) {
  const share = (ms) => `${(100 * ms) / (to - from)}%`;
  const bars = spans.map((span) => {
    const took = (span.to ?? to) - span.from;
    const bar = paint(el("i"), span);
    bar.title = `${span.stage}${span.waiting ? `, waiting: ${span.waiting}` : ""} (${duration(took)})`;
    set(bar.style, { left: share(span.from - from), width: share(took) });
    return bar;
  });
  const [result, earlier] = outcome(job, live, row);
  const current = result ? undefined : spans.at(-1);
  const times = totals(spans, to).map(([stage, ms]) => `${stage} ${duration(ms)}`).join(" · ");
  const remarks = [times, earlier, row.addresses?.join(", "), row.reason, ...(row.warnings ?? [])];
  return el("div.lane",
    el("span.name", name, el("small", row.node ?? live.node)),
    el("div.track", bars),
    result ? badge(result) : el("span.quiet", current?.stage, live.percent && ` ${live.percent}%`),
    el("div.remarks",
      row.error ? failure(row.error) : live.result === "failed" && el("p.bad", live.reason),
      current?.waiting && el("p.quiet", `Waiting: ${current.waiting}`),
      !row.error && row.changes?.map((change) => el("p", change)),
      row.reboot_needed && el("p", badge("reboot needed")),
      [...new Set(retries)].map((cause) => el("p.note", `Tried again: ${cause}`)),
      remarks.filter(Boolean).map((remark) => el("p.quiet", remark))));
}
