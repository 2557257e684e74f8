// The header, and the panels about junctions and the daemon.

import { driftProblem } from "./health.js";
import { $, bars, count, element, facts, setText, update } from "./text.js";
import { showScore, showTurn } from "./turns.js";
import { showProblems } from "./warnings.js";

const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(1)}`;
export const label = (name) => name.replace("pacman", "Pac-Man").replace("_", " ").replace(/^ghost/, "ghost ");
const duration = (us) => (us == null ? "–" : us < 1000 ? `${Math.round(us)} µs` : `${(us / 1000).toFixed(us < 1e4 ? 1 : 0)} ms`);

function forecastNote({ seq, stale, drift, drift_ok, gaze_ok }) {
  const parts = [
    [`prediction ${seq}${stale ? ", stale" : ""}`, !stale],
    [drift_ok ? `drift ${drift.map(signed).join(", ")} tiles` : "drift settling", drift_ok],
    [gaze_ok ? "recent gaze used" : "no recent gaze", gaze_ok],
  ];
  return parts.flatMap(([text, isWell]) => [element("span", isWell ? "" : "warn", text), " · "]);
}

function showForecast({ attention, belief, held }) {
  const features = belief?.features ?? [];
  bars("belief", features.map((name, i) => [label(name) + (i + 1 === belief.particle ? " ◆" : ""), belief.belief[i]]));
  bars("targets", Object.entries(attention?.targets ?? {}).map(([name, share]) => [label(name), share]));
  update("maps-note", held, () => (attention ? [...forecastNote(attention), "pick one for the maze"] : []));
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

export function showPanels(view, showsOutlook) {
  const { source, status } = view;
  const frame = view.frame ?? view.objects;
  const [mode, tone] = "seconds" in source ? ["recording", ""] : source.connected ? ["live", "good"] : ["no daemon", "bad"];
  const faults = source.connected === false ? [] : [...(status?.warnings ?? []), status?.engine_error, driftProblem(view)];
  showProblems(mode, tone, [...view.problems, ...faults].filter(Boolean));
  $("simulated").hidden = !view.simulated;
  setText("source", source.name);
  // Only junctions use the model and the engine that a status names.
  const network = status && view.has_maze ? `${status.model.name} · ${status.engine} engine · ` : "";
  setText("daemon", status ? `${network}version ${status.version}` : "");
  const maze = view.frame ? `maze ${view.maze} · ` : "";
  setText("trial", frame ? `${maze}trial ${frame.trial} · ${frame.phase} · ${frame.t.toFixed(1)} s` : "no frame yet");
  for (const show of [showForecast, showTurn, showScore]) show(view);
  showLatency(view, showsOutlook);
}
