// Gaze as the tracker gave it. Gaze less drift can look healthy under a wrong `[screen]`, and this cannot.

import { FLOOR, TRAIL_S, disc, newest, stroke, write } from "./pen.js";

const RAW = "#a994ff";
const MAZE_TILES = [28, 32];
/** These are in dots, which are the page's pixels. */
const SQUARE_DOTS = 8;
const ARROW_DOTS = 14;
const TEXT_DOTS = 12;

/** The pixels of the screen that the picture covers, as `[least, most]` along each axis. */
function extent({ has_maze, screen, size_px }) {
  if (!has_maze) return size_px.map((size) => [0, size]);
  return screen.origin_px.map((origin, axis) => [origin, origin + MAZE_TILES[axis] * screen.tile_px]);
}

const isInside = (pixel, ranges) => ranges.every(([least, most], axis) => least <= pixel[axis] && pixel[axis] <= most);
const clamped = (value, least, most) => Math.max(least, Math.min(value, most));

function recentPixels({ frame, objects, trail }) {
  const now = newest(frame ?? objects, trail);
  return trail.filter(([t]) => now - t < TRAIL_S).map(([, ...pixel]) => pixel);
}

/** Whether there is recent gaze, and none of it is on the maze or, in another task, on the screen. */
export function isAllOff(view) {
  const pixels = recentPixels(view);
  return Boolean(view.frame ?? view.objects) && pixels.length > 0 && !pixels.some((pixel) => isInside(pixel, extent(view)));
}

/** An arrowhead at the edge of the picture, `ranges`, that points to `place`. */
function drawPointer(pen, place, ranges, words) {
  const tip = ranges.map(([least, most], axis) => clamped(place[axis], least + 1, most - 1));
  pen.save();
  pen.translate(...tip);
  pen.rotate(Math.atan2(place[1] - tip[1], place[0] - tip[0]));
  pen.fill(new Path2D(`M0 0L${-ARROW_DOTS} ${-ARROW_DOTS / 2}v${ARROW_DOTS}z`));
  pen.restore();
  Object.assign(pen, { font: `600 ${TEXT_DOTS}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" });
  // The words keep clear of the arrowhead, and of the scale along the screen's foot.
  const margins = [pen.measureText(words).width / 2 + 1.5 * ARROW_DOTS, 3 * ARROW_DOTS];
  const centre = ranges.map(([least, most], axis) => clamped(tip[axis], least + margins[axis], most - margins[axis]));
  write(pen, words, centre, 3);
}

/** Dots for recent samples, and a square on the newest or a pointer to it. The pen is in the screen's pixels. */
export function drawRawGaze(pen, view) {
  const pixels = recentPixels(view);
  if (!pixels.length) return;
  const { a: scale, e: left, f: top } = pen.getTransform();
  const along = (px, axis) => (scale * px + [left, top][axis]) / devicePixelRatio;
  pen.save();
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.fillStyle = RAW;
  pixels.forEach((pixel, index) => {
    pen.globalAlpha = (0.6 * (index + 1)) / pixels.length;
    pen.fill(disc(pixel.map(along), 1));
  });
  pen.globalAlpha = 1;
  const last = pixels.at(-1);
  if (isInside(last, extent(view))) {
    const square = new Path2D();
    square.rect(...last.map(along).map((dots) => dots - SQUARE_DOTS / 2), SQUARE_DOTS, SQUARE_DOTS);
    stroke(pen, square, FLOOR, 2);
    pen.fill(square);
  } else {
    const ranges = extent(view).map((range, axis) => range.map((px) => along(px, axis)));
    drawPointer(pen, last.map(along), ranges, `raw gaze at (${last.join(", ")}) px`);
  }
  pen.restore();
}
