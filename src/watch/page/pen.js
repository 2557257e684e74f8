// What the maze and the screen are both drawn with.

export const FLOOR = "#070910";

export const TRAIL_S = 1.5;
/** Samples farther apart than this have a blink between them, unless all of them are. */
const BLINK_S = 0.05;

export const pixels = (canvas) => [canvas.clientWidth, canvas.clientHeight].map((size) => Math.ceil(size * devicePixelRatio) || 1);

/** For each pen, the boxes of its picture and of the words on it so far, in the canvas's pixels. */
const written = new WeakMap();

function boxOf(pen, ...corners) {
  const [from, to] = corners.map(([x, y]) => pen.getTransform().transformPoint({ x, y }));
  return { left: from.x, top: from.y, right: to.x, bottom: to.y };
}

const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const holds = (a, b) => a.left <= b.left && b.right <= a.right && a.top <= b.top && b.bottom <= a.bottom;

/** Writes words with a dark rim, unless they would be cut or lie over others. Returns whether it did. */
export function write(pen, words, [x, y], rimWidth) {
  const ink = pen.measureText(words);
  const from = [x - ink.actualBoundingBoxLeft - rimWidth, y - ink.fontBoundingBoxAscent];
  const box = boxOf(pen, from, [x + ink.actualBoundingBoxRight + rimWidth, y + ink.fontBoundingBoxDescent]);
  const { picture, boxes } = written.get(pen);
  if (!holds(picture, box) || boxes.some((other) => meet(box, other))) return false;
  boxes.push(box);
  Object.assign(pen, { strokeStyle: FLOOR, lineWidth: rimWidth }).strokeText(words, x, y);
  pen.fillText(words, x, y);
  return true;
}

/** Clears a canvas, fits a picture of `across` by `down` to its middle, and puts the origin at that one's top left. */
export function fit(canvas, [across, down], [width, height] = pixels(canvas)) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  const scale = Math.min(width / across, height / down);
  pen.reset();
  pen.setTransform(scale, 0, 0, scale, (width - scale * across) / 2, (height - scale * down) / 2);
  pen.rect(0, 0, across, down);
  pen.clip();
  written.set(pen, { picture: boxOf(pen, [0, 0], [across, down]), boxes: [] });
  return Object.assign(pen, { lineCap: "round", lineJoin: "round" });
}

export function stroke(pen, path, strokeStyle, lineWidth) {
  Object.assign(pen, { strokeStyle, lineWidth }).stroke(path);
}

export function disc([x, y], radius) {
  const path = new Path2D();
  path.arc(x, y, radius, 0, 2 * Math.PI);
  return path;
}

/** The game time of the newest frame or gaze. */
export const newest = (frame, trail) => Math.max(frame?.t ?? -Infinity, trail.at(-1)?.[0] ?? -Infinity);

/** Recent gaze, with a ring at its end. `place` puts a pixel in the picture, and `unit` is the ring's rough width. */
export function gaze(pen, trail, now, place, unit) {
  const fresh = trail.filter(([t]) => now - t < TRAIL_S);
  pen.lineCap = "butt";
  fresh.forEach((sample, index) => {
    const before = fresh[index - 1];
    if (!before || (sample[0] - before[0] > BLINK_S && fresh.length > TRAIL_S / BLINK_S)) return;
    pen.globalAlpha = 0.9 * (1 - (now - sample[0]) / TRAIL_S);
    stroke(pen, new Path2D(`M${place(before.slice(1))}L${place(sample.slice(1))}`), "#fff", 0.09 * unit);
  });
  pen.globalAlpha = 1;
  if (!fresh.length) return;
  const ring = disc(place(fresh.at(-1).slice(1)), 0.55 * unit);
  stroke(pen, ring, FLOOR, 0.22 * unit);
  stroke(pen, ring, "#fff", 0.11 * unit);
}
