// The two predictions of a turn, side by side, and their running scores.
//
// `choice` is the network's, from the board alone, and is made once for a junction. `intent` adds the player's habits,
// gaze and the joystick, and is revised on every frame.

import { DIRECTIONS, newestIntent } from "./maze.js";
import { $, bars, count, element, facts, percent, setText, update } from "./text.js";

export const ARROWS = ["↑", "↓", "←", "→"];
/** The bottom and the top of a chart of bits. */
const [LEAST_BITS, MOST_BITS] = [-4, 7];
/** How far up such a chart a score is, from 0 to 1. */
export const heightOf = (bits) => (Math.max(LEAST_BITS, Math.min(bits, MOST_BITS)) - LEAST_BITS) / (MOST_BITS - LEAST_BITS);

export const place = (junction) => (junction ? `(${junction.join(", ")})` : "");
const exits = (chances) => (chances ?? []).map((share, index) => [ARROWS[index], share]);

/** Green if both were correct, red if both were wrong, and amber if one was. */
function wentRow(verdict) {
  if (!verdict) return ["not yet known"];
  if (!verdict.went) return ["no exit"];
  const guesses = [verdict.choice, verdict.intent].filter(Boolean);
  const correct = guesses.filter(({ exit }) => exit === verdict.went).length;
  return [verdict.went, correct === guesses.length ? "good" : correct ? "warn" : "bad"];
}

/** A joystick at rest is sent as none, so only the daemon's `joystick_ok` tells the two apart. */
function joystickState(frame, intent) {
  if (frame?.joystick) return `${ARROWS[DIRECTIONS.indexOf(frame.joystick)]} ${frame.joystick}`;
  return intent?.joystick_ok ? "at rest" : "none";
}

export function showTurn(view) {
  const { attention, frame, recent } = view;
  const intent = newestIntent(view.outlook, attention);
  const verdict = recent.find(({ seq }) => seq === attention?.seq);
  setText("junction", place(attention?.junction));
  bars("choice", exits(attention?.choice));
  setText("intent-junction", place(intent?.junction));
  setText("intent-source", intent ? (intent.joystick_ok ? "with joystick" : "no joystick") : "");
  bars("intent", exits(intent?.intent), "none");
  // `intent` goes on to the next junction, or comes back to this one, before `choice` does.
  const hasMovedOn = intent && intent !== attention && (verdict || place(intent.junction) !== place(attention?.junction));
  $("choice").classList.toggle("past", Boolean(hasMovedOn));
  const went = attention ? [[`went at ${place(attention.junction)}`, ...wentRow(verdict)]] : [];
  facts("prediction", [["joystick", joystickState(frame, intent)], ...went]);
}

/** The daemon's own scores. An older one gives none, so its `choice` is scored on the turns that the viewer has seen. */
function scores({ recent, status }) {
  if (!status?.turns) {
    const choice = recent.at(-1)?.so_far;
    return { choice, counted: choice?.count ? `${count(choice.count)} turns seen` : "" };
  }
  const { choice, intent, with_joystick } = status.turns;
  const joystick = !with_joystick ? "no" : with_joystick === intent.count ? "with" : `${count(with_joystick)} with`;
  const turns = `${count(choice.count)} ${choice.count === 1 ? "turn" : "turns"}`;
  return { choice, intent, counted: choice.count ? `${turns}, ${joystick} joystick` : "" };
}

/** A bar rises from the line at 0 bits, or hangs from it. With no gaze there is no score, and a dotted column. */
function column({ seq, went, choice, intent, bits }) {
  const made = element("i", went ? (went === choice.exit ? "right" : "wrong") : "");
  made.dataset.score = bits === null ? "none" : bits < 0 ? "negative" : "positive";
  if (bits !== null) made.style.height = percent(Math.abs(heightOf(bits) - heightOf(0)));
  const predicted = `choice ${choice.exit}${intent ? `, intent ${intent.exit}` : ""}`;
  made.title = `${seq}: ${predicted}, went ${went ?? "nowhere"}, ${bits === null ? "no gaze" : `${bits.toFixed(1)} bits`}`;
  return made;
}

export function showScore(view) {
  const { choice, intent, counted } = scores(view);
  setText("counted", counted);
  for (const [name, score] of Object.entries({ choice, intent })) {
    setText(`${name}-accuracy`, score?.count ? percent(score.accuracy) : "–");
    setText(`${name}-loss`, score?.log_loss?.toFixed(2) ?? "–");
  }
  setText("bits", view.status?.bits?.toFixed(2) ?? "–");
  $("recent").style.setProperty("--zero", heightOf(0));
  update("recent", view.recent, () => view.recent.map(column));
}
