// Draws an outlook at one horizon, in the screen's pixels. Like gaze it is drawn less drift, so that it lies on objects.

import { FLOOR, stroke } from "./pen.js";

/** The mixture is worked out on a grid with this many cells along the screen's longer side. */
const CELLS = 384;
/** The smallest regions that hold these shares of the forecast, and their red, green, blue and alpha. */
const REGIONS = [
  [0.5, [45, 212, 191, 204]],
  [0.8, [20, 160, 165, 136]],
  [0.95, [20, 110, 150, 85]],
];
const PEAK = "#ff7ae0";
/** A Gaussian is taken to end this many standard deviations from its mean. */
const REACH_SD = 4;

/** A Gaussian's share in each cell along one axis, from the cell `first`. Lengths are in cells. */
function shares(mean, sd, cells) {
  // One that is narrower than this could fall between the cells' centres.
  const spread = Math.max(sd, 0.6);
  const first = Math.max(0, Math.floor(mean - REACH_SD * spread));
  const end = Math.min(cells, Math.ceil(mean + REACH_SD * spread));
  const share = (_, step) => Math.exp(-0.5 * ((first + step + 0.5 - mean) / spread) ** 2) / (spread * Math.sqrt(2 * Math.PI));
  return { first, each: Float32Array.from({ length: Math.max(0, end - first) }, share) };
}

/** The chance of each cell, row by row. */
function chances({ mixture, anywhere }, [drift_x, drift_y], cell_px, columns, rows) {
  const grid = new Float32Array(columns * rows).fill(anywhere / (columns * rows));
  for (const [weight, x, y, sd_x, sd_y] of mixture) {
    const across = shares((x - drift_x) / cell_px, sd_x / cell_px, columns);
    const down = shares((y - drift_y) / cell_px, sd_y / cell_px, rows);
    for (let row = 0; row < down.each.length; row++) {
      const start = (down.first + row) * columns + across.first;
      const rowWeight = weight * down.each[row];
      for (let column = 0; column < across.each.length; column++) grid[start + column] += rowWeight * across.each[column];
    }
  }
  return grid;
}

/** For each region, the chance of its least likely cell. Cells are taken, likeliest first, until they hold its share. */
function edges(grid) {
  const sorted = grid.toSorted();
  let next = sorted.length;
  let held = 0;
  return REGIONS.map(([share]) => {
    while (held < share && next > 0) held += sorted[--next];
    return sorted[next];
  });
}

export function drawRegions(pen, ahead, { size_px, drift_px }) {
  const cell_px = Math.max(...size_px) / CELLS;
  const [columns, rows] = size_px.map((px) => Math.ceil(px / cell_px));
  const grid = chances(ahead, drift_px, cell_px, columns, rows);
  const least = edges(grid);
  const image = new ImageData(columns, rows);
  for (let cell = 0; cell < grid.length; cell++) {
    if (grid[cell] < least.at(-1)) continue;
    const [, colour] = REGIONS[least.findIndex((edge) => grid[cell] >= edge)];
    image.data.set(colour, 4 * cell);
  }
  const small = new OffscreenCanvas(columns, rows);
  small.getContext("2d").putImageData(image, 0, 0);
  pen.drawImage(small, 0, 0, columns * cell_px, rows * cell_px);
}

/** `unit_px` is the cross's rough width. */
export function drawPeak(pen, { peak_px: [x, y] }, unit_px) {
  const arm = 0.45 * unit_px;
  const cross = new Path2D(`M${x - arm} ${y}h${2 * arm}M${x} ${y - arm}v${2 * arm}`);
  stroke(pen, cross, FLOOR, 0.26 * unit_px);
  stroke(pen, cross, PEAK, 0.14 * unit_px);
}
