// Asks the server for the present view whenever the page is ready to draw another.

import { drawMap, drawPlay } from "./maze.js";
import { $, setText, showPanels, showProblems } from "./panels.js";
import { Transport } from "./transport.js";

const FRAME_MS = 33;
const RETRY_MS = 1000;

const transport = new Transport();
const buttons = document.querySelectorAll("#maps button");
let view = {};
/** The reply behind `view`, so that nothing is drawn while nothing changes. */
let shown;
let overlay;

function draw() {
  drawPlay($("maze"), view, overlay);
  for (const button of buttons) drawMap(button.firstElementChild, view, button.dataset.map);
}

function choose(map) {
  overlay = map;
  setText("overlay", map);
  for (const button of buttons) button.setAttribute("aria-pressed", button.dataset.map === map);
  draw();
}

async function refresh() {
  const t = transport.now();
  if (t !== undefined && t === view.source.t && shown) return;
  const response = await fetch(`view?${new URLSearchParams({ t: t ?? 0, held: view.held ?? "" })}`);
  const text = await response.text();
  if (text === shown) return;
  // The server leaves out a prediction that the page already holds.
  [view, shown] = [{ attention: view.attention, ...JSON.parse(text) }, text];
  transport.show(view.source);
  showPanels(view);
  draw();
}

for (const button of buttons) button.addEventListener("click", () => choose(button.dataset.map));
new ResizeObserver(draw).observe($("maze"));
choose("forecast");

for (;;) {
  let due = performance.now() + FRAME_MS;
  try {
    await refresh();
  } catch (error) {
    showProblems("viewer stopped", "bad", [`the viewer does not answer (${error.message}); is gazecast still running?`]);
    [shown, due] = [undefined, due + RETRY_MS];
  }
  await new Promise((resume) => setTimeout(resume, due - performance.now()));
  // A hidden tab gets no frames, so it asks for nothing.
  await new Promise(requestAnimationFrame);
}
