// The outlook's words and figures, and the buttons that pick its horizon.

import { colourOf } from "./screen.js";
import { $, bars, element, facts, setText, shortened, update } from "./text.js";

const MOST_ROWS = 6;

/** Of entries that each have a horizon `s`, the one nearest to `wanted_s`. */
export function nearest(entries, wanted_s) {
  return entries.toSorted((a, b) => Math.abs(a.s - wanted_s) - Math.abs(b.s - wanted_s))[0];
}

/** None is pressed while `wanted_s` is undefined. */
export function showHorizons({ horizons }, wanted_s, pick) {
  function button(s) {
    const made = element("button", "", `${s} s`);
    made.dataset.s = s;
    made.addEventListener("click", () => pick(s));
    return made;
  }
  update("horizons", horizons, () => (horizons.length ? ["outlook at", ...horizons.map(button)] : []));
  const pressed = wanted_s && nearest(horizons.map((s) => ({ s })), wanted_s)?.s;
  for (const each of $("horizons").children) each.setAttribute("aria-pressed", Number(each.dataset.s) === pressed);
}

/** The greatest few of `[name, share]`, in the order given, so that rows do not swap places on every frame. */
function greatest(rows) {
  const kept = new Set(rows.toSorted(([, a], [, b]) => b - a).slice(0, MOST_ROWS));
  return rows.filter((row) => kept.has(row));
}

/** A short list of objects keeps a row for each, whether or not the outlook gives it a chance. */
function chanceRows(objects, ahead) {
  const chances = new Map(Object.entries(ahead.objects));
  if (!objects || objects.length > MOST_ROWS) return greatest([...chances]);
  return objects.map(({ id }) => [id, chances.get(id) ?? 0]);
}

function nowRows({ now, gaze_ok }) {
  const object = now.object === now.kind ? now.object : `${now.object} (${now.kind})`;
  const lookedAt = !now.at_px ? ["no gaze", "warn"] : now.object === null ? ["no object"] : [object];
  return [["looked at now", ...lookedAt], ["recent gaze", ...(gaze_ok ? ["used"] : ["none", "warn"])]];
}

function showKinds(objects) {
  const kinds = [...new Set(objects.map(({ kind }) => kind))];
  function entry(kind) {
    const swatch = element("i", "");
    swatch.style.background = colourOf(kind);
    return element("span", "", swatch, shortened(kind));
  }
  const more = kinds.length > MOST_ROWS ? [element("span", "", `and ${kinds.length - MOST_ROWS} more kinds`)] : [];
  update("kinds", kinds, () => [...kinds.slice(0, MOST_ROWS).map(entry), ...more]);
}

/** `ahead` is the outlook at the chosen horizon, if there is a current one. */
export function showOutlook({ outlook, objects: frame }, ahead) {
  const otherwise = ahead ? "no object" : "no current outlook";
  setText("horizon", ahead ? `${outlook.stale ? "stale, " : ""}in ${ahead.s} s` : "");
  $("horizon").className = outlook?.stale ? "warn" : "";
  bars("chances", ahead ? chanceRows(frame?.objects, ahead) : [], otherwise);
  bars("attended", ahead ? greatest(Object.entries(outlook.belief)) : [], otherwise);
  facts("now", ahead ? nowRows(outlook) : []);
  showKinds(frame?.objects ?? []);
}
