// What each of the day's lists shows of a row, and the ways to narrow it.
//
// A column has a `value` to sort by, which is undefined where a row has none, and the `text` that is shown for it.

import { clock } from "./address.js";
import { DIRECTIONS } from "./maze.js";
import { percent } from "./text.js";
import { ARROWS, place } from "./turns.js";

export const decimal = (number, places) => number.toFixed(places).replace("-", "−");
export const degrees = (size) => `${decimal(size, 1)}°`;
export const milliseconds = (duration) => `${Math.round(duration)} ms`;
export const exitName = (exit) => `${ARROWS[DIRECTIONS.indexOf(exit)]} ${exit}`;

const ENDS = { turned_back: "turned back", ended: "play ended" };
const PHASES = { landed: "landed", lost: "lost", flight: "not recorded" };

export const wentOf = ({ outcome }) => (!outcome ? "not recorded" : outcome.went ? exitName(outcome.went) : ENDS[outcome.end]);
export const bitsOf = ({ outcome }) => (!outcome ? "–" : outcome.bits === null ? "no gaze" : decimal(outcome.bits, 2));
export const endingOf = ({ phase }) => PHASES[phase];
export const notesOf = (row) => ["stale", "excluded"].filter((note) => row[note]).join(", ");
export const spanOf = ({ exclude }) => exclude && `${decimal(exclude[0], 3)} to ${decimal(exclude[1], 3)} s`;

/** `by` is "choice" or "intent". Undefined if there was no such prediction, or no turn. */
export function isCorrect(row, by) {
  return row[by] && row.outcome?.went ? row[`${by}_exit`] === row.outcome.went : undefined;
}

function column(name, meaning, read, write = String, tone = () => "") {
  const value = (row) => read(row) ?? undefined;
  return { name, meaning, value, tone, text: (row) => (value(row) === undefined ? "–" : write(value(row))) };
}

function chanceColumn(by) {
  const chance = (row) => row[by]?.[DIRECTIONS.indexOf(row.outcome?.went)];
  const tone = (row) => (isCorrect(row, by) === false ? "bad" : "");
  return column(`${by} gave`, `The chance that ${by} gave the exit that was taken. Red if it favoured another.`, chance, percent, tone);
}

const time = column("time", "From the start of the recording", (row) => row.at, clock);
const trial = column("trial", "The rig's name for the trial", (row) => row.trial);
const notes = column("notes", "Stale: it came late. Excluded: an event's span touches it.", (row) => notesOf(row) || null);
const bits = column("bits", "How much better than chance the forecast of gaze was", (row) => row.outcome?.bits);
const exclusion = { excluded: (row) => row.excluded, "not excluded": (row) => !row.excluded };

export const LISTS = {
  junctions: {
    columns: [
      time,
      trial,
      column("junction", "Its tile", (row) => place(row.junction)),
      column("went", "The exit that was taken", wentOf),
      chanceColumn("choice"),
      chanceColumn("intent"),
      { ...bits, text: bitsOf, tone: (row) => (bits.value(row) === undefined ? "quiet" : bits.value(row) < 0 ? "warn" : "") },
      notes,
    ],
    filters: {
      "choice wrong": (row) => isCorrect(row, "choice") === false,
      "intent wrong": (row) => isCorrect(row, "intent") === false,
      "negative bits": (row) => row.outcome?.bits < 0,
      "no gaze": (row) => row.outcome?.bits === null,
      stale: (row) => row.stale,
      ...exclusion,
    },
  },
  saccades: {
    columns: [
      time,
      trial,
      column("ending", "Lost means to a blink, noise or a gap in gaze", endingOf),
      column("size", "As measured", (row) => row.landed?.amplitude_deg, degrees),
      column("lasted", "As measured", (row) => row.landed?.duration_ms, milliseconds),
      column("went to", "The object that it most likely landed on", (row) => row.landed?.object),
      column("error", "From the landing that was predicted halfway to the true one", (row) => row.error_deg, degrees),
      notes,
    ],
    filters: {
      landed: (row) => row.phase === "landed",
      lost: (row) => row.phase === "lost",
      "object wrong": ({ predicted, landed }) => predicted && landed && predicted.object !== landed.object,
      ...exclusion,
    },
  },
  events: {
    columns: [
      time,
      trial,
      column("label", "What the rig did", (row) => row.label),
      column("prediction", "The prediction that it acted on", (row) => row.attention_seq),
      { ...column("excludes", "A span of game time that teaches nothing", (row) => row.exclude?.[0]), text: (row) => spanOf(row) ?? "–" },
      column("data", "As the rig sent it", (row) => row.data),
    ],
    filters: { "on a prediction": (row) => row.attention_seq !== null, "with a span": (row) => row.exclude },
  },
};
