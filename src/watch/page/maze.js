// Draws on canvases, in tiles, with the centre of tile (0, 0) at the origin.

import { drawPeak, drawRegions } from "./mixture.js";
import { FLOOR, disc, fit, gaze, newest, pixels, stroke } from "./pen.js";
import { drawRawGaze } from "./raw.js";
import { drawSaccades } from "./saccades.js";

export const DIRECTIONS = ["up", "down", "left", "right"];

const [WIDTH, HEIGHT] = [28, 32];
const ANGLES = [-Math.PI / 2, Math.PI / 2, Math.PI, 0];
const [WALL, EDGE, FOOD, YELLOW] = ["#151c30", "#34467a", "#f3d9b8", "#ffd23f"];
const BLUE = "#6cb6ff";
const GHOSTS = ["#ff5c6c", "#ffa24d"];
const MODES = { scared: "#5b7cff", flashing: "#dfe6ff" };
const FRUIT = { apple: "#ef4444", cherry: "#e11d74", melon: "#84cc16", orange: "#fb923c", strawberry: "#fb7185" };
/** A map's colour, from its least value to its greatest: red, green, blue, alpha. */
const HEAT = [[20, 110, 150, 0], [16, 150, 160, 130], [45, 212, 191, 200], [200, 255, 225, 235]];

/** Clears a canvas, and fits the grid to its middle. */
function begin(canvas, size) {
  const pen = fit(canvas, [WIDTH, HEIGHT], size);
  pen.translate(0.5, 0.5);
  return pen;
}

const layers = new Map();

/** Paints a picture that is slow to draw, drawing it again only when `key` or the canvas's size changes. */
function layer(pen, name, key, draw) {
  const size = [pen.canvas.width, pen.canvas.height];
  const wanted = `${key} ${size}`;
  if (layers.get(name)?.key !== wanted) {
    const canvas = new OffscreenCanvas(...size);
    draw(begin(canvas, size));
    layers.set(name, { key: wanted, picture: canvas.transferToImageBitmap() });
  }
  pen.save();
  pen.resetTransform();
  pen.drawImage(layers.get(name).picture, 0, 0);
  pen.restore();
}

/** Fills a shape with a dark rim, so that it stands out from a map. */
function sprite(pen, path, fillStyle) {
  stroke(pen, path, FLOOR, 0.16);
  Object.assign(pen, { fillStyle }).fill(path);
}

/** The corridors are one thick line through every open tile, drawn over the wall. */
function walls(pen, rows) {
  const path = new Path2D();
  const isOpen = (x, y) => ".-".includes(rows[y]?.[(x + WIDTH) % WIDTH]);
  for (let y = 0; rows && y < HEIGHT; y++) {
    for (let x = -1; x < WIDTH; x++) {
      for (const [right, down] of [[1, 0], [0, 1]]) {
        if (!isOpen(x, y) || (x >= 0 && isOpen(x - right, y - down))) continue;
        let length = 0;
        while (length <= HEIGHT && isOpen(x + right * (length + 1), y + down * (length + 1))) length++;
        if (!length || (x < 0 && !isOpen(0, y))) continue;
        path.moveTo(x, y);
        path.lineTo(x + right * length, y + down * length);
      }
    }
  }
  Object.assign(pen, { fillStyle: WALL }).fillRect(-0.5, -0.5, WIDTH, HEIGHT);
  stroke(pen, path, EDGE, 1.52);
  stroke(pen, path, FLOOR, 1.36);
}

/** Colour goes with the square root of a value over the map's greatest, so that lesser peaks show. */
function heat(pen, map, isSmooth) {
  const side = Math.sqrt((WIDTH * HEIGHT) / map.length);
  const [image, most] = [new ImageData(WIDTH / side, HEIGHT / side), Math.max(...map)];
  map.forEach((value, index) => {
    const place = Math.sqrt(value / most || 0) * (HEAT.length - 1);
    const low = Math.min(Math.floor(place), HEAT.length - 2);
    image.data.set(HEAT[low].map((from, i) => from + (HEAT[low + 1][i] - from) * (place - low)), 4 * index);
  });
  const small = new OffscreenCanvas(image.width, image.height);
  small.getContext("2d").putImageData(image, 0, 0);
  Object.assign(pen, { imageSmoothingEnabled: isSmooth });
  pen.drawImage(small, -0.5, -0.5, WIDTH, HEIGHT);
}

function at(pen, [x, y], angle, draw) {
  pen.save();
  pen.translate(x, y);
  pen.rotate(angle);
  draw();
  pen.restore();
}

function ghost(pen, { mode, hidden }, place, index) {
  const body = new Path2D("M-.6 .6V0a.6 .6 0 0 1 1.2 0V.6l-.2-.2l-.2 .2l-.2-.2l-.2 .2l-.2-.2z");
  at(pen, place, 0, () => {
    if (hidden) return stroke(pen, body, MODES[mode] ?? GHOSTS[index], 0.08);
    if (mode !== "beaten") sprite(pen, body, MODES[mode] ?? GHOSTS[index]);
    for (const x of [-0.23, 0.23]) {
      Object.assign(pen, { fillStyle: "#fff" }).fill(disc([x, -0.08], 0.17));
      Object.assign(pen, { fillStyle: FLOOR }).fill(disc([x, -0.05], 0.08));
    }
  });
}

/** Frames carry no heading, so Pac-Man faces the way that he last stepped. */
const facing = { tile: [0, 0], angle: 0 };

function pacman(pen, tile, place) {
  const [right, down] = tile.map((value, axis) => value - facing.tile[axis]);
  if (Math.abs(right) + Math.abs(down) === 1) facing.angle = Math.atan2(down, right);
  facing.tile = tile;
  at(pen, place, facing.angle, () => sprite(pen, new Path2D("M-.1 0L.5 .38A.63 .63 0 1 1 .5-.38z"), YELLOW));
}

const inTiles = (pixel, { origin_px, tile_px }) => pixel.map((px, axis) => (px - origin_px[axis]) / tile_px - 0.5);

function board(pen, frame, screen) {
  const place = (tile, pixel) => (pixel ? inTiles(pixel, screen) : tile);
  for (const tile of frame.pellets) sprite(pen, disc(tile, 0.14), FOOD);
  for (const tile of frame.energizers) sprite(pen, disc(tile, 0.36), FOOD);
  if (frame.fruit) {
    at(pen, frame.fruit.tile, 0, () => {
      sprite(pen, disc([0, 0.08], 0.42), FRUIT[frame.fruit.kind]);
      stroke(pen, new Path2D("M0-.3q.05-.25 .3-.3"), "#4ade80", 0.13);
    });
  }
  frame.ghosts.forEach((each, index) => each && ghost(pen, each, place(each.tile, each.px), index));
  pacman(pen, frame.pacman, place(frame.pacman, frame.pacman_px));
}

/** Whichever message has the newest `intent`, with its `junction` and `joystick_ok`. */
export const newestIntent = (outlook, attention) => [outlook, attention].find((message) => message?.intent);

/** The arrows of `choice` and of `intent` lie this far to either side of a corridor's middle. */
const ARROW_OFFSET = 0.3;

/** An arrow for each exit, as long and as bright as it is likely. */
function turn(pen, junction, chances, colour, offset) {
  chances.forEach((share, index) => {
    const arrow = new Path2D(`M.55 ${offset}H${1.1 + 1.3 * share}m-.32-.24l.32 .24l-.32 .24`);
    at(pen, junction, ANGLES[index], () => {
      pen.globalAlpha *= Math.min(1, 2 * share ** 0.75);
      stroke(pen, arrow, FLOOR, 0.3);
      stroke(pen, arrow, colour, 0.16);
    });
  });
  stroke(pen, disc(junction, 0.34), colour, 0.1);
}

/** Runs `draw` with the pen in the screen's pixels. */
function inPixels(pen, { origin_px: [left, top], tile_px }, draw) {
  pen.save();
  pen.transform(1 / tile_px, 0, 0, 1 / tile_px, -left / tile_px - 0.5, -top / tile_px - 0.5);
  draw();
  pen.restore();
}

/** `overlay` names one of the junction's maps or the outlook, and `ahead` is then the outlook at the chosen horizon. */
export function drawPlay(canvas, view, overlay, ahead) {
  const { rows, frame, attention, screen, trail } = view;
  const pen = begin(canvas);
  const now = newest(frame, trail);
  const isOfThisTrial = attention && (!frame || attention.trial === frame.trial || attention.frame_t > now);
  const prediction = isOfThisTrial && !view.is_gone ? attention : null;
  // A prediction fades once its window has closed.
  const strength = prediction && Math.max(0.45, Math.min(1, 1 - 1.5 * (now - prediction.expires_t)));
  layer(pen, "walls", rows, (pen) => walls(pen, rows));
  if (ahead) inPixels(pen, screen, () => drawRegions(pen, ahead, view));
  pen.globalAlpha = strength;
  const map = prediction?.[overlay];
  if (map) layer(pen, "map", [view.held, overlay], (pen) => heat(pen, map, overlay === "forecast"));
  if (prediction) turn(pen, prediction.junction, prediction.choice, YELLOW, -ARROW_OFFSET);
  const intent = newestIntent(view.outlook, prediction);
  if (intent !== prediction) pen.globalAlpha = 1;
  if (intent) turn(pen, intent.junction, intent.intent, BLUE, ARROW_OFFSET);
  pen.globalAlpha = 1;
  if (frame) board(pen, frame, screen);
  const drift = overlay === "outlook" || !attention ? view.drift_px.map((px) => px / screen.tile_px) : attention.drift;
  const place = (pixel) => inTiles(pixel, screen).map((tiles, axis) => tiles - drift[axis]);
  inPixels(pen, screen, () => drawRawGaze(pen, view));
  gaze(pen, trail, now, place, 1);
  if (ahead) inPixels(pen, screen, () => drawPeak(pen, ahead, screen.tile_px));
  drawSaccades(pen, view.saccades, now, place);
}

const drawn = new WeakMap();

export function drawMap(canvas, { rows, attention, held }, name) {
  const key = [held, rows, pixels(canvas)].join();
  if (drawn.get(canvas) === key) return;
  drawn.set(canvas, key);
  const pen = begin(canvas);
  layer(pen, `walls of ${name}`, rows, (pen) => walls(pen, rows));
  if (!attention) return;
  if (attention[name]) {
    heat(pen, attention[name], false);
    stroke(pen, disc(attention.junction, 0.6), YELLOW, 0.25);
  } else {
    Object.assign(pen, { fillStyle: "#e6eaf2", font: "2px sans-serif", textAlign: "center" });
    pen.fillText("none for this maze", (WIDTH - 1) / 2, HEIGHT / 2);
  }
}

/** Dots the samples of a junction's window, less its drift, on a canvas that lies over its map. */
export function drawWindowGaze(canvas, { attention, screen }, samples) {
  const pen = Object.assign(begin(canvas), { fillStyle: "#fff" });
  if (!attention || !samples) return;
  samples.x.forEach((x, index) => {
    const tile = inTiles([x, samples.y[index]], screen).map((tiles, axis) => tiles - attention.drift[axis]);
    pen.fill(disc(tile, 0.28));
  });
}
