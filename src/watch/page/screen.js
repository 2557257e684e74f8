// Draws any task's screen to scale, in its own pixels: the objects, gaze and the outlook.

import { drawPeak, drawRegions } from "./mixture.js";
import { FLOOR, disc, fit, gaze, newest, stroke, write } from "./pen.js";
import { drawRawGaze } from "./raw.js";
import { drawSaccades } from "./saccades.js";
import { percent, shortened } from "./text.js";

/** None is like the outlook's colours, or gaze's. */
const PALETTE = ["#ffd23f", "#7aa2ff", "#ff5c6c", "#a3e635", "#c4a5ff", "#ffa24d", "#d9b99b", "#9aa7bd"];
/** With more objects than this, only the one looked at and the likeliest are labelled. */
const MOST_LABELS = 6;
const SCALE_BAR_DEG = 5;
/** These are in dots, which are the page's pixels, so that they stay legible whatever the screen's size. */
const LEAST_RADIUS_DOTS = 3;
const TEXT_DOTS = 12;
const MARK_DOTS = 16;

/** A kind keeps the colour that it got when the page first saw it. */
const colours = new Map();

export function colourOf(kind) {
  if (!colours.has(kind)) colours.set(kind, PALETTE[colours.size % PALETTE.length]);
  return colours.get(kind);
}

const radiusOf = (object, dot) => Math.max(object.radius ?? 0, LEAST_RADIUS_DOTS * dot);

function drawObject(pen, object, isLookedAt, dot) {
  const centre = [object.x, object.y];
  const body = disc(centre, radiusOf(object, dot));
  if (object.hidden) return stroke(pen, body, colourOf(object.kind), 1.5 * dot);
  stroke(pen, body, FLOOR, 2 * dot);
  // A large object, such as a picture, must not cover the outlook.
  pen.globalAlpha = object.radius > 2 * MARK_DOTS * dot ? 0.35 : 1;
  Object.assign(pen, { fillStyle: colourOf(object.kind) }).fill(body);
  pen.globalAlpha = 1;
  if (!isLookedAt) return;
  pen.setLineDash([3 * dot, 4 * dot]);
  stroke(pen, disc(centre, radiusOf(object, dot) + 5 * dot), "#fff", 1.5 * dot);
  pen.setLineDash([]);
}

/** In order of importance, above each object or else below it. One that has room at neither is left out. */
function drawLabels(pen, objects, chances, lookedAt, [width], dot) {
  const importance = ({ id }) => (id === lookedAt ? 2 : (chances.get(id) ?? 0));
  const wanted = objects.length > MOST_LABELS ? objects.filter(importance) : objects;
  const labelled = wanted.toSorted((a, b) => importance(b) - importance(a)).slice(0, MOST_LABELS);
  // Boxes, by their centres and half sizes. A large object has room for its neighbours' labels.
  const marks = labelled.map((object) => {
    const half = Math.min(radiusOf(object, dot), MARK_DOTS * dot);
    return { x: object.x, y: object.y, across: half, down: half };
  });
  const meet = (a, b) => Math.abs(a.x - b.x) < a.across + b.across && Math.abs(a.y - b.y) < a.down + b.down;
  const isClear = (box) => !marks.some((mark) => meet(box, mark));
  Object.assign(pen, { textAlign: "center", textBaseline: "middle", fillStyle: "#e6eaf2" });
  for (const object of labelled) {
    const text = shortened(object.id) + (chances.has(object.id) ? `: ${percent(chances.get(object.id))}` : "");
    const across = pen.measureText(text).width / 2 + 5 * dot;
    const down = 0.6 * TEXT_DOTS * dot;
    const x = Math.max(across, Math.min(object.x, width - across));
    const clearance = radiusOf(object, dot) + 7 * dot + down;
    for (const y of [object.y - clearance, object.y + clearance]) {
      if (isClear({ x, y, across, down }) && write(pen, text, [x, y], 3 * dot)) break;
    }
  }
}

function drawScale(pen, { size_px: [width, height], px_per_deg }, dot) {
  const length = SCALE_BAR_DEG * px_per_deg[0];
  const margin = 12 * dot;
  stroke(pen, new Path2D(`M${margin} ${height - margin}h${length}`), "#939eb4", dot);
  Object.assign(pen, { textAlign: "left", fillStyle: "#939eb4" });
  write(pen, `${SCALE_BAR_DEG}°`, [margin, height - margin - 5 * dot], dot);
  pen.textAlign = "right";
  write(pen, `${width} × ${height} px`, [width - margin, height - margin], dot);
}

/** `ahead` is the outlook at the chosen horizon, if there is a current one. */
export function drawScreen(canvas, view, ahead) {
  const { size_px, drift_px, trail } = view;
  const objects = view.objects?.objects ?? [];
  const lookedAt = view.outlook?.now.object;
  const pen = fit(canvas, size_px);
  const dot = devicePixelRatio / pen.getTransform().a;
  pen.font = `${TEXT_DOTS * dot}px system-ui, sans-serif`;
  Object.assign(pen, { fillStyle: FLOOR }).fillRect(0, 0, ...size_px);
  if (ahead) drawRegions(pen, ahead, view);
  drawScale(pen, view, dot);
  for (const object of objects) drawObject(pen, object, object.id === lookedAt, dot);
  const lessDrift = (pixel) => pixel.map((px, axis) => px - drift_px[axis]);
  const now = newest(view.objects, trail);
  drawRawGaze(pen, view);
  gaze(pen, trail, now, lessDrift, MARK_DOTS * dot);
  if (ahead) drawPeak(pen, ahead, MARK_DOTS * dot);
  drawSaccades(pen, view.saccades, now, lessDrift);
  drawLabels(pen, objects, new Map(Object.entries(ahead?.objects ?? {})), lookedAt, size_px, dot);
}
