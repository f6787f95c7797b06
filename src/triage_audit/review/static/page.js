// The review page. Inquiry text only ever goes into textContent.

const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const CLASS_KEYS = [..."1234567890QWERTYIOP"];
const SECRET_KEY = `triage-audit ${location.pathname}`;

// Remembered so that the plain address, as Slack gives it, works too.
const secret = location.hash.slice(1) || localStorage.getItem(SECRET_KEY) || "";
const state = { view: "queue", open: [], answered: [], skipped: [], left: 0, progress: new Map() };
let busy = false;

async function call(path, body) {
  const request = { headers: { Authorization: `Bearer ${secret}` } };
  if (body) Object.assign(request, { method: "POST", body: JSON.stringify(body) });
  const offline = $("#error").dataset.offline;
  const response = await fetch(`api/${path}`, request).catch(() => { throw new Error(offline); });
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({ error: offline }));
  if (reply.stale) await open(state.view); // another device or person got there first: catch up
  throw new Error(reply.error);
}

// One action at a time: a key pressed during a save would label an item nobody has read.
async function act(action) {
  if (busy) return;
  busy = true;
  $("main").ariaBusy = "true";
  try {
    await action();
    $("#error").hidden = true;
  } catch (error) {
    $("#error").textContent = error.message;
    $("#error").hidden = false;
  } finally {
    busy = false;
    $("main").ariaBusy = "false";
  }
}

function reveal(panel) {
  for (const id of ["work", "rest", "results", "report"]) $(`#${id}`).hidden = id !== panel;
  for (const tab of all("nav button")) tab.ariaCurrent = tab.dataset.view === state.view ? "page" : null;
  for (const undo of all(".undo")) {
    undo.hidden = state.view !== "queue";
    undo.disabled = !state.answered.length;
  }
}

function rest(which) {
  for (const id of ["done", "more", "calm"]) $(`#${id}`).hidden = id !== which;
  $("#revisit").hidden = which !== "done" || !state.skipped.length;
  reveal("rest");
}

// Runs of lines that start with ">" are quoted history.
function showText(text) {
  const runs = text.split(/((?:^>.*\n?)+)/m).map((run, place) =>
    place % 2 ? Object.assign(document.createElement("blockquote"), { textContent: run }) : run);
  $("#text").replaceChildren(...runs.filter(Boolean));
}

function showItem() {
  const [item] = state.open;
  const isConflict = state.view === "conflicts";
  if (!item) return rest(isConflict ? "calm" : "done");
  const { done, total } = state.progress.get(isConflict ? "" : item.batch);
  $("#batch").textContent = item.batch;
  $("#count").textContent = `${done} / ${total}`;
  Object.assign($("progress"), { max: total, value: done });
  showText(item.text ?? "");
  $("#note").value = item.note ?? "";
  $("#skip").hidden = isConflict;
  $("#dispute").hidden = !isConflict;
  $("#said").textContent = item.labels?.join(" / ") || $("#said").dataset.skipped;
  $("#dispute fieldset").hidden = !item.labels?.length;
  $("#notes").textContent = item.notes?.join("\n") ?? "";
  for (const cause of all("[name=cause]")) cause.checked = false;
  reveal("work");
  $("#text").scrollTop = 0;
  $("#text").focus({ focusVisible: false });
}

function count(item, step) {
  if (!item.isRevisit) state.progress.get(state.view === "queue" ? item.batch : "").done += step;
}

async function load(view) {
  const data = await (await call(view)).json();
  Object.assign(state, { view, open: data.open, left: data.left, skipped: data.skipped ?? [] });
  if (view === "conflicts") state.progress.set("", { done: 0, total: data.left });
  else for (const { batch, done, total } of [...data.open, ...data.answered, ...data.skipped]) {
    state.progress.set(batch, { done, total });
  }
  return data;
}

// The revision says which state of the item the answer was given on.
async function send(item, entry) {
  const response = await call("answer", { token: item.token, revision: item.revision, ...entry });
  item.revision = (await response.json()).revision;
}

async function answer(kind, label) {
  const [item] = state.open;
  const note = $("#note").value.trim() || (item.note ? "" : null);
  const cause = $("[name=cause]:checked")?.value;
  await send(item, { kind, label, note, cause });
  state.open.shift();
  count(item, 1);
  state.answered = state.answered.filter((other) => other.token !== item.token);
  if (state.view === "queue") state.answered.push({ ...item, note, isRevisit: false });
  if (--state.left > 0 && state.open.length) return showItem();
  const wasLast = state.left <= 0;
  rest(state.view === "queue" ? "done" : "calm");
  await load(state.view);
  if (wasLast && state.open.length && state.view === "queue") rest("more");
  else showItem();
}

async function undo() {
  const item = state.answered.at(-1);
  await send(item, { kind: "undo" });
  state.answered = state.answered.filter((other) => other.token !== item.token);
  state.open = [item, ...state.open.filter((other) => other.token !== item.token)];
  state.left += 1;
  count(item, -1);
  showItem();
}

function revisit() {
  state.open = state.skipped.map((item) => ({ ...item, isRevisit: true }));
  state.left = state.open.length;
  showItem();
}

async function open(view) {
  if (view === "queue" || view === "conflicts") {
    const data = await load(view);
    state.answered = data.answered ?? [];
    showItem();
    return data;
  }
  const html = await (await call(view)).text();
  if (view === "report") $("#report").srcdoc = html;
  else $("#results").innerHTML = html;
  state.view = view;
  reveal(view);
}

function addClassButton(name, place) {
  const button = Object.assign(document.createElement("button"), { textContent: `${name} ` });
  const key = CLASS_KEYS[place];
  if (key) {
    button.dataset.code = (isNaN(key) ? "Key" : "Digit") + key;
    button.append(Object.assign(document.createElement("kbd"), { textContent: key }));
  }
  button.onclick = () => act(() => answer("label", name));
  $("#classes").append(button);
}

// Keys go by position, so they work with a Korean keyboard layout switched on.
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target === $("#note")) {
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing) $("#text").focus();
    return;
  }
  if (event.code === "Space" && event.target.matches("button, summary")) return;
  const code = event.code.replace(/^Numpad(\d)$/, "Digit$1");
  const target = all("[data-code]").find((it) => it.dataset.code === code && it.offsetParent);
  if (!target) return;
  event.preventDefault();
  if (target === $("#note")) target.focus();
  else target.click();
}

async function start() {
  const me = await open("queue");
  localStorage.setItem(SECRET_KEY, secret);
  $("#who").textContent = [me.title, me.name].filter(Boolean).join(" · ");
  $("#guideline").textContent = me.guideline;
  $("aside details").open = !matchMedia("(max-width: 760px)").matches;
  me.classes.forEach(addClassButton);
  for (const tab of all("nav button")) {
    tab.hidden = !(["queue", "results"].includes(tab.dataset.view) ? me.is_reviewer : me.is_lead);
    tab.onclick = () => act(() => open(tab.dataset.view));
  }
  $("nav").hidden = false;
  if (!me.is_reviewer) {
    reveal(null);
    await load("conflicts");
    if (state.open.length) showItem();
    else await open("report");
  }
}

$("#skip").onclick = () => act(() => answer("skip"));
$("#revisit").onclick = () => act(revisit);
$("#continue").onclick = () => act(showItem);
for (const button of all(".undo")) button.onclick = () => act(undo);
addEventListener("keydown", onKey);
addEventListener("hashchange", () => location.reload());
act(start);
