// Whether the game, gaze, the drift and the recording are well. Green is only for what is known to be well now.

import { isAllOff } from "./raw.js";
import { count, element, setText, update } from "./text.js";

/** An input with no message for this many seconds is silent. */
const SILENT_S = 2;
/** A calibrated tracker drifts by a degree or two. More than this is a fault of the set-up. */
const LARGE_DRIFT_DEG = 3;

/** The size of the correction to gaze. An older daemon's status has none, so that of its prediction stands in. */
function driftDeg({ status, attention, screen, px_per_deg }) {
  const tiles = status?.drift?.offset_tiles ?? attention?.drift ?? [0, 0];
  return Math.hypot(...tiles.map((each, axis) => (each * screen.tile_px) / px_per_deg[axis]));
}

export function driftProblem(view) {
  if (driftDeg(view) <= LARGE_DRIFT_DEG) return undefined;
  return `the drift is over ${LARGE_DRIFT_DEG}°, so gaze less drift looks better than it is: check [screen] in the config, and calibrate again`;
}

/** Messages can flow with nothing of use in them. */
function gazeFault(view) {
  const hasNoGame = view.status.inputs.game.age_s === null;
  // A tracker's stamps cannot be put in game time until the game has sent some.
  if (!view.has_valid_gaze && hasNoGame) return ["none valid yet", "warn"];
  if (!view.has_valid_gaze) return ["no valid samples", "bad"];
  return isAllOff(view) ? [view.has_maze ? "off the maze" : "off the screen", "bad"] : undefined;
}

function inputRow(name, { received, rejected, lost, age_s, last_error }, fault) {
  const [state, tone] =
    age_s === null ? ["nothing yet", "bad"]
    : age_s > SILENT_S ? [`silent for ${Math.round(age_s)} s`, "bad"]
    : rejected === received ? ["all rejected", "bad"]
    : fault ? fault
    : rejected || lost ? ["flowing, with faults", "warn"]
    : ["flowing", "good"];
  const counts = Object.entries({ received, rejected, lost }).filter(([word, number]) => number || word === "received");
  const detail = counts.map(([word, number]) => `${count(number)} ${word}`).join(", ");
  return { name, state, tone, detail, error: last_error };
}

function driftRow(view) {
  const { mode, ok } = view.status.drift ?? { ok: view.attention?.drift_ok };
  const size = `${driftDeg(view).toFixed(1)}°`;
  // Drift is learned only in a maze. Any other task has what it was given.
  const isUncorrected = mode === "off" || (!view.has_maze && driftDeg(view) === 0);
  const [state, tone] =
    driftProblem(view) ? [`${size}, too large`, "bad"]
    : isUncorrected ? ["not corrected", "quiet"]
    : !view.has_maze ? [size, "quiet"]
    : ok ? [size, "good"]
    : [`${size}, not settled`, "warn"];
  return { name: "drift", state, tone };
}

function recordingRow(file) {
  if (!file) return { name: "recording", state: "off", tone: "quiet" };
  const { path, bytes, dropped, error } = file;
  const detail = `${path.split("/").at(-1)}, ${(bytes / 1e6).toFixed(1)} MB${dropped ? `, ${count(dropped)} dropped` : ""}`;
  const [state, tone] = file.state === "failed" ? ["failed", "bad"] : ["on", dropped ? "warn" : "good"];
  return { name: "recording", state, tone, detail, error };
}

function rows(view) {
  if (!view.status) return [];
  const { inputs, recording } = view.status;
  const known = [inputRow("game", inputs.game), inputRow("gaze", inputs.gaze, gazeFault(view)), driftRow(view), recordingRow(recording)];
  return view.is_gone ? known.map((row) => ({ ...row, state: "unknown", tone: "quiet" })) : known;
}

function build({ name, state, tone, detail }) {
  const heading = element("p", "", element("b", "", name), element("span", tone, `● ${state}`));
  return element("div", "", heading, element("small", "", detail ?? ""));
}

/** Errors come after every state, so that a long one pushes none out of sight. */
const errors = (rows) => rows.filter(({ error }) => error).map(({ name, error }) => element("small", "warn", `${name}: ${error}`));

export function showHealth(view) {
  setText("clock", view.status ? `clocks by ${view.status.clock}` : "");
  update("inputs", rows(view), (all) => [...all.map(build), ...errors(all)]);
}
