// Asks the server for the present view whenever the page is ready to draw another.

import { asked, complaints, follow } from "./address.js";
import { showHealth } from "./health.js";
import { drawMap, drawPlay } from "./maze.js";
import { nearest, showHorizons, showOutlook } from "./outlook.js";
import { showPanels } from "./panels.js";
import { Review } from "./review.js";
import { showSaccade } from "./saccades.js";
import { drawScreen } from "./screen.js";
import { $, setText } from "./text.js";
import { Transport } from "./transport.js";
import { offerUnfolding, showProblems } from "./warnings.js";

const FRAME_MS = 33;
const RETRY_MS = 1000;
/** Asking more often than this how far a recording has been read would slow the reading. */
const PROGRESS_MS = 400;

const transport = new Transport();
const review = new Review(transport);
const buttons = document.querySelectorAll("#maps button");
let view = {};
/** The reply behind `view`, so that nothing is drawn while nothing changes. */
let shown;
let asked_ms = 0;
/** What lies over a maze: one of the junction's maps, or the outlook. Any other task always shows its outlook. */
let overlay = asked.map ?? "forecast";
let horizon_s = asked.horizon_s ?? 0.25;

function draw() {
  if (!view.source) return;
  // What was last heard says nothing of now, once the daemon or the viewer has gone.
  view.is_gone = Boolean(view.silence) || view.source.connected === false;
  const showsOutlook = !view.has_maze || overlay === "outlook";
  const ahead = showsOutlook ? nearest(view.outlook?.ahead ?? [], horizon_s) : undefined;
  document.body.classList.toggle("maze", view.has_maze);
  document.body.classList.toggle("outlook", showsOutlook);
  document.body.classList.toggle("features", Boolean(view.belief?.is_of_features));
  setText("overlay", overlay);
  for (const button of buttons) button.setAttribute("aria-pressed", button.dataset.map === overlay);
  if (!view.silence) showPanels(view, showsOutlook);
  showHealth(view);
  showHorizons(view, showsOutlook ? horizon_s : undefined, (s) => choose("outlook", s));
  showOutlook(view, ahead);
  showSaccade(view);
  offerUnfolding();
  if (!view.has_maze) return drawScreen($("screen"), view, ahead);
  drawPlay($("maze"), view, overlay, ahead);
  for (const button of buttons) drawMap(button.firstElementChild, view, button.dataset.map);
}

function choose(map, s = horizon_s) {
  if (view.has_maze) overlay = map;
  horizon_s = s;
  follow({ map: view.has_maze ? overlay : undefined, horizon: horizon_s });
  draw();
}

async function refresh() {
  const t = transport.now();
  const hasNews = view.source?.is_reading && performance.now() - asked_ms > PROGRESS_MS;
  if (t !== undefined && t === view.source.t && shown && !hasNews) return;
  asked_ms = performance.now();
  const response = await fetch(`view?${new URLSearchParams({ t: t ?? 0, held: view.held ?? "" })}`);
  const text = await response.text();
  if (text === shown) return;
  // The server leaves out a prediction that the page already holds.
  [view, shown] = [{ attention: view.attention, ...JSON.parse(text) }, text];
  view.problems.push(...complaints);
  transport.show(view.source);
  review.show(view.source);
  draw();
}

for (const button of buttons) button.addEventListener("click", () => choose(button.dataset.map));
const resized = new ResizeObserver(draw);
for (const id of ["maze", "screen"]) resized.observe($(id));

for (;;) {
  let due = performance.now() + FRAME_MS;
  try {
    await refresh();
  } catch (error) {
    view.outlook = null;
    view.silence = `the viewer does not answer (${error.message}); is gazecast still running?`;
    showProblems("viewer stopped", "bad", [view.silence]);
    draw();
    [shown, due] = [undefined, due + RETRY_MS];
  }
  await new Promise((resume) => setTimeout(resume, due - performance.now()));
  // A hidden tab gets no frames, so it asks for nothing.
  await new Promise(requestAnimationFrame);
}
