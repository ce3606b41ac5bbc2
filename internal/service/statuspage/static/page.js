// Signs in, keeps the panels fresh, and says when they are not.

import { choose, chosen } from "./address.js";
import { drawAttention, readFailures, readFiles } from "./attention.js";
import { now, pause } from "./client.js";
import { byId, clock, el, show } from "./dom.js";
import { drawJobs, nextCursor, readJobs, readOpenJob } from "./jobs.js";
import { drawStacks, readStacks } from "./stacks.js";

const jobsEvery = 1500;
const staleAfter = 5e3;
// Listing stacks asks Proxmox about every VM, so it is done sparingly, and the less often the longer it takes.
const stacksEvery = { idle: 30e3, busy: 3e3, timesItsLength: 5 };

let newest = [];
let heard; // the service's time at its last answer about jobs
let refusal = "";
let listed = { at: -Infinity, took: 0, after: "" };

const busyStacks = () => new Set(newest.filter((job) => job.state === "running").map((job) => job.stack));

function signOut(why = "") {
  delete sessionStorage.token;
  sessionStorage.refused = why;
  location.reload();
}

function complain(error) {
  if (error.status === 401) signOut("That token was not accepted.");
  refusal = error.status ? error.message : "";
}

async function refreshJobs() {
  [newest] = await Promise.all([readJobs(), readFiles()]);
  [heard, refusal] = [now(), ""];
}

async function refreshCluster() {
  const after = newest.map((job) => job.id + job.state).join();
  const every = after === listed.after && !busyStacks().size ? stacksEvery.idle : stacksEvery.busy;
  const at = performance.now();
  if (at - listed.at < Math.max(every, listed.took * stacksEvery.timesItsLength)) return;
  const results = await Promise.allSettled([readFailures(), readStacks()]);
  const whole = results.every((result) => result.status === "fulfilled");
  listed = whole ? { at, after, took: performance.now() - at } : { at, took: 0 };
}

function drawPulse() {
  const stale = !heard || now() - heard > staleAfter;
  const state = stale ? el("b.bad", refusal || "The service does not answer. Trying again…") : el("b.good", "Live");
  document.body.classList.toggle("stale", stale);
  document.title = stale ? "seedd (not live)" : "seedd";
  show(byId("pulse"), heard || performance.now() > staleAfter ? state : "Connecting…");
  show(byId("heard"), heard && ["Last heard at ", clock(heard)]);
  return stale;
}

function draw() {
  drawJobs(drawPulse() ? heard : now());
  drawAttention(busyStacks());
  drawStacks();
}

async function repeat(task, ms) {
  for (;;) {
    if (!document.hidden) await attempt(task);
    await pause(ms);
  }
}

const attempt = (task) => Promise.resolve().then(task).catch(complain);

function chooseJobs(changes) {
  choose({ cursor: "", ...changes });
  attempt(refreshJobs).then(draw);
}

function start() {
  byId("sign-in").hidden = true;
  byId("main").hidden = byId("sign-out").hidden = false;
  for (const name of ["find", "stack", "state"]) byId(name).value = chosen(name);
  addEventListener("hashchange", () => attempt(readOpenJob).then(draw));
  repeat(refreshJobs, jobsEvery);
  repeat(refreshCluster, 500);
  repeat(draw, 500);
}

function signIn(event) {
  event.preventDefault();
  // Word processors and chats put curly quotes around what they are given.
  const token = byId("token").value.replace(/^[\s“”„‘’«»]+|[\s“”‘’«»]+$/g, "");
  byId("token").value = "";
  if (!/^[!-~]+$/.test(token)) {
    return show(byId("refused"), "That is no token: it has a space, or a character that is not ASCII. Copy it again.");
  }
  sessionStorage.token = token;
  start();
}

byId("sign-in").onsubmit = signIn;
byId("sign-out").onclick = () => signOut();
byId("older").onclick = () => chooseJobs({ cursor: nextCursor() });
byId("newest").onclick = () => chooseJobs({});
byId("state").onchange = () => chooseJobs({ state: byId("state").value });
byId("stack").oninput = () => chooseJobs({ stack: byId("stack").value.trim() });
byId("find").oninput = () => {
  choose({ find: byId("find").value.trim() });
  drawStacks();
};

if (sessionStorage.token) {
  start();
} else {
  byId("sign-in").hidden = false;
  byId("token").focus();
  show(byId("refused"), sessionStorage.refused);
}
