// The header, and the panels about junctions and the daemon.

import { DIRECTIONS } from "./maze.js";
import { $, bars, element, facts, percent, setText, update } from "./text.js";

const ARROWS = ["↑", "↓", "←", "→"];
/** An input with no message for this many seconds is silent. */
const SILENT_S = 2;
/** The height of the score's chart. */
const MOST_BITS = 7;

const count = (number) => number.toLocaleString("en");
const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(1)}`;
const label = (name) => name.replace("pacman", "Pac-Man").replace("_", " ").replace(/^ghost/, "ghost ");
const duration = (us) => (us == null ? "–" : us < 1000 ? `${Math.round(us)} µs` : `${(us / 1000).toFixed(us < 1e4 ? 1 : 0)} ms`);

function showPrediction({ attention, belief, recent }) {
  const features = belief?.features ?? [];
  bars("belief", features.map((name, i) => [label(name) + (i + 1 === belief.particle ? " ◆" : ""), belief.belief[i]]));
  bars("choice", (attention?.choice ?? []).map((share, i) => [`${ARROWS[i]} ${DIRECTIONS[i]}`, share]));
  bars("targets", Object.entries(attention?.targets ?? {}).map(([name, share]) => [label(name), share]));
  setText("junction", attention ? `at (${attention.junction.join(", ")})` : "");
  setText("maps-note", attention ? `prediction ${attention.seq}${attention.stale ? ", stale" : ""}; pick one to lay over the maze` : "");
  if (!attention) return facts("prediction", []);
  const verdict = recent.find(({ seq }) => seq === attention.seq);
  facts("prediction", [
    verdict ? ["went", verdict.went ?? "no exit", verdict.went === verdict.predicted ? "good" : "bad"] : ["went", "not yet known"],
    ["drift, tiles", attention.drift_ok ? attention.drift.map(signed).join(", ") : "settling", attention.drift_ok ? "" : "warn"],
    ["recent gaze", ...(attention.gaze_ok ? ["used"] : ["none", "warn"])],
  ]);
}

function showScore({ recent, status }) {
  const { turns, right } = recent.at(-1) ?? {};
  setText("right", turns ? percent(right / turns) : "–");
  setText("counted", turns ? `${count(right)} of ${count(turns)} turns seen` : "");
  setText("bits", status?.bits?.toFixed(2) ?? "–");
  const column = ({ seq, went, predicted, bits }) => {
    const made = element("i", went ? (went === predicted ? "right" : "wrong") : "");
    made.style.height = percent(Math.max(0, Math.min(1, bits / MOST_BITS)));
    made.title = `${seq}: predicted ${predicted}, went ${went ?? "nowhere"}, ${bits?.toFixed(1) ?? "no"} bits`;
    return made;
  };
  update("recent", recent, () => recent.map(column));
}

/** Of the junctions' predictions, or of the outlooks when those are on show. */
function showLatency({ status, attention, outlook }, ofOutlooks) {
  const junctions = { ...status?.predictions, latency_us: status?.latency_us };
  const { published = 0, stale = 0, latency_us } = (ofOutlooks ? status?.outlooks : junctions) ?? {};
  setText("timed", ofOutlooks ? "of outlooks" : "inside the daemon");
  for (const key of ["p50", "p99"]) setText(key, duration(latency_us?.[key]));
  facts("latency", [
    ["newest", duration((ofOutlooks ? outlook : attention)?.latency_us)],
    ["longest", duration(latency_us?.max)],
    ["stale", `${count(stale)} of ${count(published)}`, stale ? "warn" : ""],
  ]);
}

function input([name, { received, rejected, lost, age_s, last_error }]) {
  const [state, tone] =
    age_s === null ? ["nothing yet", "bad"]
    : age_s > SILENT_S ? [`silent for ${Math.round(age_s)} s`, "bad"]
    : rejected === received ? ["all rejected", "bad"]
    : rejected || lost ? ["flowing, with faults", "warn"]
    : ["flowing", "good"];
  const counts = `${count(received)} received, ${count(rejected)} rejected, ${count(lost)} lost`;
  return health(name, state, tone, counts, last_error);
}

function health(name, state, tone, detail, error) {
  const heading = element("p", "", element("b", "", name), element("span", tone, `● ${state}`));
  return element("div", "", heading, element("small", "", detail), element("small", "warn", error ?? ""));
}

function recording({ state, path, bytes, dropped, error }) {
  const detail = `${path.split("/").at(-1)}, ${(bytes / 1e6).toFixed(1)} MB${dropped ? `, ${count(dropped)} dropped` : ""}`;
  return health("recording", ...(state === "failed" ? [state, "bad"] : ["on", dropped ? "warn" : "good"]), detail, error);
}

function showInputs({ status }) {
  setText("clock", status ? `clocks matched by ${status.clock}` : "");
  update("inputs", [status?.inputs, status?.recording], ([inputs, file]) =>
    inputs ? [...Object.entries(inputs).map(input), file ? recording(file) : health("recording", "off", "note", "")] : [],
  );
}

export function showProblems(mode, tone, problems) {
  setText("mode", mode);
  $("mode").className = `badge ${tone}`;
  document.body.classList.toggle("dead", tone === "bad");
  update("problems", problems, () => problems.map((problem) => element("li", "", problem)));
}

export function showPanels(view, showsOutlook) {
  const { source, status } = view;
  const frame = view.frame ?? view.objects;
  const [mode, tone] = "seconds" in source ? ["recording", ""] : source.connected ? ["live", "good"] : ["no daemon", "bad"];
  const faults = source.connected === false ? [] : [...(status?.warnings ?? []), status?.engine_error];
  showProblems(mode, tone, [...view.problems, ...faults].filter(Boolean));
  $("simulated").hidden = !view.simulated;
  setText("source", source.name);
  // Only junctions use the model and the engine that a status names.
  const network = status && view.has_maze ? `${status.model.name} · ${status.engine} engine · ` : "";
  setText("daemon", status ? `${network}version ${status.version}` : "");
  const maze = view.frame ? `maze ${view.maze} · ` : "";
  setText("trial", frame ? `${maze}trial ${frame.trial} · ${frame.phase} · ${frame.t.toFixed(1)} s` : "no frame yet");
  for (const show of [showPrediction, showScore, showInputs]) show(view);
  showLatency(view, showsOutlook);
}
