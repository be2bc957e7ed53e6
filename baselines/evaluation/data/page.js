// Shows one step of the replay at a time. Recorded text is set as text, and never parsed as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const replay = JSON.parse(byId("replay").textContent);
const last = replay.steps.length - 1;
const JUMPS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -last, End: last };

let shown = 0;
let timer = null;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function setText(id, text) {
  byId(id).textContent = text ?? "";
}

function format(value) {
  if (value === null) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  return Number.isInteger(value) ? String(value) : value.toFixed(3);
}

function pair(label, text) {
  return element("div", element("dt", label), element("dd", text));
}

function setFigures(id, figures) {
  const pairs = Object.entries(figures);
  byId(id).replaceChildren(...pairs.map(([key, n]) => pair(key.replaceAll("_", " "), format(n))));
}

function setRows(id, rows) {
  byId(id).replaceChildren(...rows.map((row) => {
    const line = pair(row.label, row.text);
    line.classList.toggle("fault", row.is_fault);
    line.classList.toggle("coloured", row.colour !== null);
    line.style.setProperty("--part", row.colour);
    return line;
  }));
}

function showCall(step) {
  setText("text", step.text);
  setText("name", step.action.name);
  setText("arguments", step.action.arguments);
  setRows("rows", step.action.rows);
  byId("refused").hidden = !step.action.is_refused;
  setText("reply-title", step.was_read ? "The model read" : "The environment's reply");
  setText("reply", step.reply);
  setText("seconds", step.seconds >= 1 ? `${step.seconds.toFixed(1)} s into the episode` : "");
  byId("reply-pictures").replaceChildren(...step.reply_pictures.map((number) =>
    Object.assign(new Image(), { src: replay.pictures[number], alt: "The picture in the reply" })));
}

function show(index) {
  shown = Math.max(0, Math.min(last, index));
  const step = replay.steps[shown];
  const position = `${replay.step_word} ${step.number} of ${replay.total}`;
  byId("picture").src = replay.pictures[step.picture];
  setFigures("figures", step.figures);
  if (step.action) showCall(step);
  byId("action").hidden = !step.action;
  byId("answer").hidden = !step.reply;
  byId("said").hidden = !step.text;
  byId("opening").hidden = shown > 0;
  byId("verdict").hidden = !replay.verdict || shown < last;
  byId("ending").hidden = !replay.ending || shown < last;
  byId("parts").hidden = !replay.legend.length || !byId("verdict").hidden;
  setText("position", position);
  byId("slider").value = shown;
  byId("slider").setAttribute("aria-valuetext", position);
  byId("cursor").setAttribute("d", `M${across(shown)} 0V1`);
}

function across(index) {
  return index / Math.max(1, last);
}

function plot() {
  const values = replay.steps.map((step) => step.figures[replay.plotted]);
  const top = Math.max(1, ...values);
  const stairs = values.map((value, index) => `H${across(index)}V${1 - value / top}`).join("");
  const marks = replay.steps.map((step, k) => step.action?.is_refused ? `M${across(k)} 1v-.25` : "");
  byId("curve").setAttribute("d", `M0 ${1 - values[0] / top}${stairs}`);
  byId("area").setAttribute("d", `M0 1${stairs}V1Z`);
  byId("refusals").setAttribute("d", marks.join(""));
  setText("plotted", `${replay.plotted}, 0 to ${top}${marks.some(Boolean) ? "; refusals in red" : ""}`);
}

function pause() {
  clearInterval(timer);
  timer = null;
  setText("play", "Play");
}

function playOrPause() {
  if (timer !== null) return pause();
  if (shown === last) show(0);
  setText("play", "Pause");
  timer = setInterval(() => {
    show(shown + 1);
    if (shown === last) pause();
  }, 1000 / replay.steps_per_second);
}

function goTo(index) {
  pause();
  show(index);
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (Object.hasOwn(JUMPS, event.key)) goTo(shown + JUMPS[event.key]);
  else if (event.key === " " && event.target.tagName !== "BUTTON") playOrPause();
  else return;
  event.preventDefault(); // or a focused slider would move a second time
}

document.title = `${replay.title} · ${replay.subtitle}`;
for (const id of ["title", "subtitle", "task"]) setText(id, replay[id]);
setRows("legend", replay.legend);
for (const id of ["reason", "closing"]) setText(id, replay.ending?.[id]);
if (replay.verdict) {
  setText("scored", `after ${replay.step_word} ${replay.steps[last].number}`);
  setFigures("verdict-figures", replay.verdict.figures);
  setRows("verdict-rows", replay.verdict.rows);
}
byId("slider").max = last;
byId("slider").addEventListener("input", (event) => goTo(event.target.valueAsNumber));
byId("back").addEventListener("click", () => goTo(shown - 1));
byId("forward").addEventListener("click", () => goTo(shown + 1));
byId("play").addEventListener("click", playOrPause);
document.addEventListener("keydown", onKey);
plot();
show(0);
