//! A junction drawn on its maze, as SVG.

use pacman::{Board, HEIGHT, TILES, Tile, WIDTH, patch_of};
use predictor::Case;
use units::Point;

use super::escape;

/// Fainter tiles are not drawn.
const LEAST_HEAT: f32 = 0.1;
const HOTTEST_OPACITY: f32 = 0.9;
const TITLE_HEIGHT_TILES: usize = 2;

const FOOD_COLOUR: &str = "#eee";
const FRUIT_COLOUR: &str = "#4cd964";
const GHOST_COLOUR: &str = "#ff7ad9";
const EDIBLE_GHOST_COLOUR: &str = "#5b8cff";
const PACMAN_COLOUR: &str = "#ffe135";

/// The board under `map`, which is of tiles or of patches, with the gaze of the case's window as crosses.
pub fn junction(case: &Case, map: &[f32], title: &str) -> String {
    let title = escape(title);
    let height_tiles = HEIGHT + TITLE_HEIGHT_TILES;
    let walls = walls(case);
    let heat = heat(map);
    let objects = objects(&case.situation.board);
    let gaze: String = case.gaze_points.iter().copied().map(cross).collect();
    [
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" width="240" viewBox="-.5 -2.5 {WIDTH} {height_tiles}">"#),
        format!(r#"<text x="-.5" y="-1" font-size="1.4">{title}</text>"#),
        format!(r##"<rect x="-.5" y="-.5" width="{WIDTH}" height="{HEIGHT}" fill="#0b0e1a"/>"##),
        format!(r#"<g shape-rendering="crispEdges">{walls}{heat}</g>"#),
        format!(r#"<g stroke="black" stroke-width=".06">{objects}{gaze}</g></svg>"#),
    ]
    .concat()
}

fn walls(case: &Case) -> String {
    let walls = Tile::all().filter(|&tile| case.maze.is_wall(tile));
    walls.map(|tile| square(tile, r##"fill="#263056""##)).collect()
}

fn heat(map: &[f32]) -> String {
    let peak = map.iter().copied().fold(0.0, f32::max);
    let mut svg = String::new();
    for (index, tile) in Tile::all().enumerate() {
        let value = if map.len() == TILES { map[index] } else { map[patch_of(tile)] };
        let heat = (value / peak).sqrt();
        if heat > LEAST_HEAT {
            let opacity = HOTTEST_OPACITY * heat;
            svg += &square(tile, &format!(r##"fill="#ff5d3a" opacity="{opacity:.2}""##));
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
