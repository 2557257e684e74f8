// Draws any task's screen to scale, in its own pixels: the objects, gaze and the outlook.

import { drawPeak, drawRegions } from "./mixture.js";
import { FLOOR, disc, fit, gaze, newest, stroke } from "./pen.js";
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

/** Above each object, in order of importance. One that would cover another is left out. */
function drawLabels(pen, objects, chances, lookedAt, [width], dot) {
  const importance = ({ id }) => (id === lookedAt ? 2 : (chances.get(id) ?? 0));
  const wanted = objects.length > MOST_LABELS ? objects.filter(importance) : objects;
  const height = 1.2 * TEXT_DOTS * dot;
  const placed = [];
  Object.assign(pen, { textAlign: "center", strokeStyle: FLOOR, lineWidth: 3 * dot, fillStyle: "#e6eaf2" });
  for (const object of wanted.toSorted((a, b) => importance(b) - importance(a)).slice(0, MOST_LABELS)) {
    const text = shortened(object.id) + (chances.has(object.id) ? ` ${percent(chances.get(object.id))}` : "");
    const half = pen.measureText(text).width / 2 + 2 * dot;
    const x = Math.max(half, Math.min(object.x, width - half));
    const clearance = radiusOf(object, dot) + 9 * dot;
    const hasRoomAbove = object.y - clearance > height;
    const y = hasRoomAbove ? object.y - clearance : object.y + clearance + 0.7 * height;
    if (placed.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < height)) continue;
    placed.push({ x, y, half });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }
}

function drawScale(pen, { size_px: [width, height], px_per_deg }, dot) {
  const length = SCALE_BAR_DEG * px_per_deg[0];
  const margin = 12 * dot;
  stroke(pen, new Path2D(`M${margin} ${height - margin}h${length}`), "#939eb4", dot);
  Object.assign(pen, { textAlign: "left", fillStyle: "#939eb4" });
  pen.fillText(`${SCALE_BAR_DEG}°`, margin, height - margin - 5 * dot);
  pen.textAlign = "right";
  pen.fillText(`${width} × ${height} px`, width - margin, height - margin);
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
  gaze(pen, trail, newest(view.objects, trail), lessDrift, MARK_DOTS * dot);
  if (ahead) drawPeak(pen, ahead, MARK_DOTS * dot);
  drawLabels(pen, objects, new Map(Object.entries(ahead?.objects ?? {})), lookedAt, size_px, dot);
}
