// The whole recording at a glance, in a lane for each of trials, junctions, saccades and events.

import { clock } from "./address.js";
import { isCorrect } from "./columns.js";
import { pixels } from "./pen.js";
import { $, element, update } from "./text.js";
import { toMillisecond } from "./transport.js";
import { heightOf } from "./turns.js";

/** Lengths are in dots, which are the page's pixels. */
const LANE_DOTS = { trials: 13, junctions: 39, saccades: 13, events: 13 };
const LANE_NAMES = { junctions: "bits" };
/** A click this near to a mark goes to that mark. */
const REACH_DOTS = 6;
const TICK_DOTS = 80;
const TICKS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200];
/** A saccade of this size fills its lane. */
const LARGE_DEG = 20;
const FILTERED_OPACITY = 0.15;

/** Each gives a row's colour, and its foot and tip as shares of the lane's height. */
const MARKS = {
  junctions(row) {
    const bits = row.outcome?.bits ?? null;
    const colour = { true: "heat", false: "bad" }[isCorrect(row, "choice")] ?? "quiet";
    return bits === null ? { colour, foot: 0, tip: 1, isDotted: true } : { colour, foot: heightOf(0), tip: heightOf(bits) };
  },
  saccades: ({ landed }) => ({ colour: landed ? "saccade" : "quiet", foot: 0, tip: Math.min(1, landed ? landed.amplitude_deg / LARGE_DEG : 0.5) }),
  events: () => ({ colour: "belief", foot: 0, tip: 1 }),
};

export class Timeline {
  #day = {};
  #seconds = 0;
  /** Those that have any rows, each with its name, top and height. */
  #lanes = [];
  /** The list that is open, and those of its rows that pass its filters. */
  #listed = {};

  /** `pick` is given a list's name and a row. `goTo` is given a moment, if no mark is near the click. */
  constructor(pick, goTo) {
    new ResizeObserver(() => this.#draw()).observe($("marks"));
    $("marks").addEventListener("click", ({ offsetX, offsetY }) => {
      const lane = this.#lanes.findLast(({ top }) => top <= offsetY);
      const row = lane?.name in MARKS && this.#nearest(lane, offsetX, offsetY);
      if (row) pick(lane.name, row);
      else goTo(toMillisecond((offsetX / $("marks").clientWidth) * this.#seconds));
    });
  }

  open(day, seconds) {
    [this.#day, this.#seconds, this.#lanes] = [day, seconds, []];
    let top = 0;
    for (const [name, height] of Object.entries(LANE_DOTS).filter(([name]) => day[name].length)) {
      this.#lanes.push({ name, top, height });
      const label = element("span", "", LANE_NAMES[name] ?? name);
      label.style.lineHeight = `${height}px`;
      $("lanes").append(label);
      top += height;
    }
    $("marks").style.height = `${top}px`;
  }

  /** Dims the rows of a list that are not among these. */
  highlight(name, rows) {
    this.#listed = { name, rows: new Set(rows) };
    this.#draw();
  }

  showMoment({ t, seconds }) {
    $("cursor").style.left = `${(100 * t) / (seconds || 1)}%`;
  }

  #isListed(name, row) {
    return name !== this.#listed.name || this.#listed.rows.has(row);
  }

  /** Puts a moment across the track, and a share of a lane's height down it. */
  #scales({ top, height }) {
    const dots_per_s = ($("marks").clientWidth - 2) / (this.#seconds || 1);
    return [(t) => 1 + t * dots_per_s, (share) => top + 1 + (1 - share) * (height - 2)];
  }

  /** In a long day many marks share a dot, so it is the one whose tip is nearest. */
  #nearest(lane, x, y) {
    const [across, down] = this.#scales(lane);
    const near = this.#day[lane.name].filter((row) => Math.abs(across(row.at) - x) <= REACH_DOTS && this.#isListed(lane.name, row));
    const distance = (row) => Math.hypot(across(row.at) - x, (down(MARKS[lane.name](row).tip) - y) / 3);
    return near.sort((one, other) => distance(one) - distance(other))[0];
  }

  #draw() {
    const canvas = $("marks");
    [canvas.width, canvas.height] = pixels(canvas);
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    const colours = Object.fromEntries(["line", "quiet", "heat", "bad", "warn", "saccade", "belief"].map((name) => [name, style.getPropertyValue(`--${name}`)]));
    for (const lane of this.#lanes) {
      if (lane.name === "trials") this.#drawTrials(pen, lane, colours);
      else this.#drawMarks(pen, lane, colours);
    }
    this.#showTicks(canvas.clientWidth);
  }

  /** Trials take turns in two shades, and excluded spans lie over every lane. */
  #drawTrials(pen, lane, colours) {
    const [across, down] = this.#scales(lane);
    const band = (start, end, top, height) => pen.fillRect(across(start), top, Math.max(1, across(end) - across(start)), height);
    pen.fillStyle = colours.quiet;
    this.#day.trials.forEach(({ at, end }, index) => {
      pen.globalAlpha = index % 2 ? 0.3 : 0.6;
      band(at, end, down(0.8), down(0.2) - down(0.8));
    });
    Object.assign(pen, { fillStyle: colours.warn, globalAlpha: 0.25 });
    for (const { exclude_at } of this.#day.events) if (exclude_at) band(...exclude_at, 0, pen.canvas.height);
  }

  #drawMarks(pen, lane, colours) {
    const [across, down] = this.#scales(lane);
    const rows = this.#day[lane.name];
    const width = rows.length > pen.canvas.clientWidth / 4 ? 1 : 2;
    Object.assign(pen, { fillStyle: colours.line, globalAlpha: 1 });
    pen.fillRect(0, down(lane.name === "junctions" ? heightOf(0) : 0), pen.canvas.width, 1);
    for (const row of rows) {
      const { colour, foot, tip, isDotted } = MARKS[lane.name](row);
      const left = Math.round(across(row.at) - width / 2);
      const rise = Math.max(2, Math.abs(down(tip) - down(foot)));
      const top = tip < foot ? down(foot) + 1 : down(foot) - rise;
      Object.assign(pen, { fillStyle: colours[colour], globalAlpha: this.#isListed(lane.name, row) ? 1 : FILTERED_OPACITY });
      if (isDotted) for (let y = top; y < top + rise; y += 4) pen.fillRect(left, y, width, 1);
      else pen.fillRect(left, top, width, rise);
    }
  }

  /** Each time is written to the right of its place, so the last must leave room. */
  #showTicks(dots) {
    const gap_s = (this.#seconds * TICK_DOTS) / dots;
    const step_s = TICKS_S.find((each) => each >= gap_s) ?? gap_s;
    const length = this.#seconds && Math.floor((this.#seconds - 0.75 * gap_s) / step_s) + 1;
    function tick(t, seconds) {
      const made = element("span", "", clock(t).replace(/\.?0{0,3}$/, ""));
      made.style.left = `${(100 * t) / seconds}%`;
      return made;
    }
    update("ticks", [length, step_s], () => Array.from({ length }, (_, index) => tick(index * step_s, this.#seconds)));
  }
}
