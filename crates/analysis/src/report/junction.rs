//! A junction drawn on its maze, as SVG.

use pacman::{HEIGHT, TILES, Tile, WIDTH, patch_of};
use predictor::Case;
use units::Point;

use super::escape;

/// The board under `map`, which is of tiles or of patches, with the gaze of the case's window as crosses.
pub fn junction(case: &Case, map: &[f32], title: &str) -> String {
    let (board, most) = (&case.situation.board, map.iter().copied().fold(0.0, f32::max));
    let square = |Tile { x, y }, look: &str| format!(r#"<path d="M{x} {y}m-.5-.5h1v1h-1z" {look}/>"#);
    let disc = |Tile { x, y }, radius: f64, colour: &str| {
        format!(r#"<circle cx="{x}" cy="{y}" r="{radius}" fill="{colour}"/>"#)
    };
    let walls = Tile::all().filter(|&tile| case.maze.is_wall(tile));
    let mut parts: Vec<String> = walls.map(|tile| square(tile, r##"fill="#263056""##)).collect();
    for (index, tile) in Tile::all().enumerate() {
        let heat = (map[if map.len() == TILES { index } else { patch_of(tile) }] / most).sqrt();
        parts.extend((heat > 0.1).then(|| square(tile, &format!(r##"fill="#ff5d3a" opacity="{:.2}""##, 0.9 * heat))));
    }
    parts.push(r#"</g><g stroke="black" stroke-width=".06">"#.into());
    parts.extend(board.pellets.iter().map(|&tile| disc(tile, 0.18, "#eee")));
    parts.extend(board.energizers.iter().map(|&tile| disc(tile, 0.42, "#eee")));
    parts.extend(board.fruit.map(|fruit| disc(fruit.tile, 0.5, "#4cd964")));
    let ghosts = board.ghosts.iter().flatten();
    parts.extend(ghosts.map(|ghost| disc(ghost.tile, 0.6, if ghost.mode.is_edible() { "#5b8cff" } else { "#ff7ad9" })));
    parts.push(disc(board.pacman, 0.6, "#ffe135"));
    let cross = |Point { x, y }| {
        format!(r##"<path d="M{x:.1} {y:.1}m-.6 0h1.2m-.6-.6v1.2" stroke="#2ff" stroke-width=".25"/>"##)
    };
    parts.extend(case.gaze_points.iter().copied().map(cross));
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="240" viewBox="-.5 -2.5 {WIDTH} {}"><text x="-.5" y="-1" font-size="1.4">{}</text><rect x="-.5" y="-.5" width="{WIDTH}" height="{HEIGHT}" fill="#0b0e1a"/><g shape-rendering="crispEdges">{}</g></svg>"##,
        HEIGHT + 2,
        escape(title),
        parts.concat()
    )
}
