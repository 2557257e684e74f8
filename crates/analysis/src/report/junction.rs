//! A junction drawn on its maze, as SVG.

use pacman::{Board, HEIGHT, TILES, Tile, WIDTH, patch_of};
use predictor::Case;
use units::Point;

/// Fainter tiles are not drawn.
const LEAST_HEAT: f32 = 0.1;
const HOTTEST_OPACITY: f32 = 0.9;
/// The room below the maze for the colour scale.
const SCALE_HEIGHT_TILES: usize = 6;

const FLOOR_COLOUR: &str = "#0b0e1a";
const FOOD_COLOUR: &str = "#eee";
const FRUIT_COLOUR: &str = "#4cd964";
const GHOST_COLOUR: &str = "#ff7ad9";
const EDIBLE_GHOST_COLOUR: &str = "#5b8cff";
const PACMAN_COLOUR: &str = "#ffe135";

/// The board under `map`, which is of tiles or of patches, with the gaze of the case's window as crosses.
pub fn junction(case: &Case, map: &[f32]) -> String {
    let height_tiles = HEIGHT + SCALE_HEIGHT_TILES;
    let walls = walls(case);
    let heat = heat(map);
    let objects = objects(&case.situation.board);
    let gaze: String = case.gaze_points.iter().copied().map(cross).collect();
    [
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" width="250" viewBox="-.5 -.5 {WIDTH} {height_tiles}">"#),
        format!(r#"<rect x="-.5" y="-.5" width="{WIDTH}" height="{HEIGHT}" fill="{FLOOR_COLOUR}"/>"#),
        format!(r#"<g shape-rendering="crispEdges">{walls}{heat}</g>"#),
        format!(r#"<g stroke="black" stroke-width=".06">{objects}{gaze}</g>"#),
        outline(case.situation.junction),
        colour_scale(map),
        "</svg>".into(),
    ]
    .concat()
}

fn outline(Tile { x, y }: Tile) -> String {
    format!(
        r#"<path class="junction" d="M{x} {y}m-.8-.8h1.6v1.6h-1.6z" fill="none" stroke="white" stroke-width=".25"/>"#
    )
}

/// heat = √(value / peak), so that faint places show too. Halfway along the scale is thus a quarter of the peak.
fn colour_scale(map: &[f32]) -> String {
    let peak_percent = 100.0 * peak(map) / map.iter().sum::<f32>();
    let place = if map.len() == TILES { "tile" } else { "patch" };
    let mut svg = format!(r#"<g class="scale" transform="translate(-.5 {HEIGHT})" font-size="1.3">"#);
    svg += &format!(r#"<rect y="-.5" width="{WIDTH}" height="{SCALE_HEIGHT_TILES}" fill="white"/>"#);
    svg += &format!(r#"<rect width="{WIDTH}" height="1" fill="{FLOOR_COLOUR}"/>"#);
    for step in 0..WIDTH {
        let fill = heat_fill(step as f32 / (WIDTH - 1) as f32);
        svg += &format!(r#"<rect x="{step}" width="1" height="1" shape-rendering="crispEdges" {fill}/>"#);
    }
    for (heat, anchor) in [(0.0_f32, "start"), (0.5, "middle"), (1.0, "end")] {
        let x = heat * WIDTH as f32;
        let percent = peak_percent * heat.powi(2);
        svg += &format!(r#"<text x="{x}" y="2.5" text-anchor="{anchor}">{percent:.1}%</text>"#);
    }
    svg + &format!(r#"<text x="{}" y="4.5" text-anchor="middle">share of the map in one {place}</text></g>"#, WIDTH / 2)
}

fn peak(map: &[f32]) -> f32 {
    map.iter().copied().fold(0.0, f32::max)
}

/// `heat` is from 0 to 1.
fn heat_fill(heat: f32) -> String {
    format!(r##"fill="#ff5d3a" opacity="{:.2}""##, HOTTEST_OPACITY * heat)
}

fn walls(case: &Case) -> String {
    let walls = Tile::all().filter(|&tile| case.maze.is_wall(tile));
    walls.map(|tile| square(tile, r##"fill="#263056""##)).collect()
}

fn heat(map: &[f32]) -> String {
    let peak = peak(map);
    let mut svg = String::new();
    for (index, tile) in Tile::all().enumerate() {
        let value = if map.len() == TILES { map[index] } else { map[patch_of(tile)] };
        let heat = (value / peak).sqrt();
        if heat > LEAST_HEAT {
            svg += &square(tile, &heat_fill(heat));
        }
    }
    svg
}

fn objects(board: &Board) -> String {
    let mut svg = String::new();
    for &tile in board.pellets.iter() {
        svg += &disc(tile, 0.18, FOOD_COLOUR);
    }
    for &tile in board.energizers.iter() {
        svg += &disc(tile, 0.42, FOOD_COLOUR);
    }
    if let Some(fruit) = board.fruit {
        svg += &disc(fruit.tile, 0.5, FRUIT_COLOUR);
    }
    for ghost in board.ghosts.iter().flatten() {
        let colour = if ghost.mode.is_edible() { EDIBLE_GHOST_COLOUR } else { GHOST_COLOUR };
        svg += &disc(ghost.tile, 0.6, colour);
    }
    svg + &disc(board.pacman, 0.6, PACMAN_COLOUR)
}

fn square(Tile { x, y }: Tile, attributes: &str) -> String {
    format!(r#"<path d="M{x} {y}m-.5-.5h1v1h-1z" {attributes}/>"#)
}

fn disc(Tile { x, y }: Tile, radius_tiles: f64, colour: &str) -> String {
    format!(r#"<circle cx="{x}" cy="{y}" r="{radius_tiles}" fill="{colour}"/>"#)
}

fn cross(Point { x, y }: Point) -> String {
    format!(r##"<path d="M{x:.1} {y:.1}m-.6 0h1.2m-.6-.6v1.2" stroke="#2ff" stroke-width=".25"/>"##)
}
