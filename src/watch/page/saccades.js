// Draws the last few saccades, and says in a line what the newest did or why there are none.

import { FLOOR, TRAIL_S, disc, newest, stroke, write } from "./pen.js";
import { $, setText, shortened } from "./text.js";

const [SACCADE, LOST] = ["#ff7a2f", "#939eb4"];
/** The 80% region is (dx / sd_x)² + (dy / sd_y)² < −2 ln 0.2. */
const REGION_SD = Math.sqrt(-2 * Math.log(0.2));
/** Earlier saccades are this much fainter than the newest. */
const EARLIER_OPACITY = 0.45;

const cross = ([x, y], arm) => new Path2D(`M${x - arm} ${y - arm}L${x + arm} ${y + arm}M${x - arm} ${y + arm}L${x + arm} ${y - arm}`);

/** With a dark rim, so that it stands out from a map. */
function line(pen, path, colour, width) {
  stroke(pen, path, FLOOR, width + 2);
  stroke(pen, path, colour, width);
}

function drawPrediction(pen, { at_px: [x, y], sd_px: [sd_x, sd_y], object }, inDots, isNamed) {
  const centre = inDots([x, y]);
  const [across, down] = inDots([x + REGION_SD * sd_x, y + REGION_SD * sd_y]).map((edge, axis) => edge - centre[axis]);
  const region = new Path2D();
  region.ellipse(...centre, across, down, 0, 0, 2 * Math.PI);
  line(pen, region, SACCADE, 1.5);
  line(pen, disc(centre, 3), SACCADE, 1.5);
  if (!isNamed || object === null) return;
  // Beside the region, since objects have their own labels above and below them.
  const side = centre[0] < pen.canvas.clientWidth / 2 ? 1 : -1;
  Object.assign(pen, { textAlign: side > 0 ? "left" : "right", fillStyle: SACCADE });
  write(pen, `predicted: ${shortened(object)}`, [centre[0] + side * (Math.max(across, 12) + 5), centre[1]], 3);
}

function drawSaccade(pen, { phase, from_px, at_px, predicted, landed }, inDots, isNewest) {
  const end = inDots(landed?.at_px ?? at_px);
  const path = new Path2D(`M${inDots(from_px)}L${end}`);
  if (phase === "lost") {
    pen.setLineDash([3, 6]);
    line(pen, path, LOST, 2);
    pen.setLineDash([]);
    return line(pen, cross(end, 5), LOST, 2);
  }
  line(pen, path, SACCADE, 2);
  if (predicted) drawPrediction(pen, predicted, inDots, isNewest);
  if (!landed) return;
  stroke(pen, disc(end, 4), FLOOR, 2);
  Object.assign(pen, { fillStyle: SACCADE }).fill(disc(end, 4));
}

/** `place` puts a tracker's pixel in the picture. Lengths here are in dots, which are the page's pixels. */
export function drawSaccades(pen, saccades, now, place) {
  const transform = pen.getTransform();
  function inDots(pixel) {
    const { x, y } = transform.transformPoint(new DOMPoint(...place(pixel)));
    return [x / devicePixelRatio, y / devicePixelRatio];
  }
  pen.save();
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  Object.assign(pen, { font: "600 12px system-ui, sans-serif", textBaseline: "middle", lineCap: "round" });
  for (const saccade of saccades) {
    const isNewest = saccade === saccades.at(-1);
    // It is at full strength for half the trail's time, and then fades.
    const strength = Math.max(0, Math.min(1, 2 * (1 - (now - saccade.t) / TRAIL_S)));
    pen.globalAlpha = isNewest ? strength : EARLIER_OPACITY * strength;
    drawSaccade(pen, saccade, inDots, isNewest);
  }
  pen.restore();
}

function story({ id, phase, predicted, landed }, px_per_deg) {
  if (phase === "lost") return `Saccade ${id}: lost, to a blink, noise or a gap in gaze`;
  const { amplitude_deg, duration_s, object } = landed ?? predicted;
  const aim = object === null ? "" : `, to ${shortened(object)}`;
  const course = `${amplitude_deg.toFixed(1)}° in ${Math.round(1000 * duration_s)} ms${aim}`;
  if (!landed) return `Saccade ${id}: in flight, predicted ${course}`;
  if (!predicted) return `Saccade ${id}: ${course}`;
  const error_deg = Math.hypot(...landed.at_px.map((px, axis) => (px - predicted.at_px[axis]) / px_per_deg[axis]));
  return `Saccade ${id}: ${course}; predicted ${error_deg.toFixed(1)}° off`;
}

function words({ saccades, frame, objects, trail, status, px_per_deg }) {
  const last = saccades.at(-1);
  if (last && newest(frame ?? objects, trail) - last.t < TRAIL_S) return [story(last, px_per_deg)];
  if (!status) return [""];
  if (!status.saccades) return [`No saccades: version ${status.version} reports none`];
  const { available, why_not, detected } = status.saccades;
  return available ? [`Saccades so far: ${detected.toLocaleString("en")}`] : [why_not[0].toUpperCase() + why_not.slice(1), "warn"];
}

export function showSaccade(view) {
  const [text, tone = ""] = words(view);
  setText("saccade", text);
  $("saccade").className = `note ${tone}`;
}
