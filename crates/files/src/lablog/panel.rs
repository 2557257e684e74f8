//! The 700×900 panel on which the task draws, and whether a table's gaze is in its pixels or in the screen's.

use gaze::Screen;
use pacman::Tile;
use serde::Deserialize;
use units::{Pixel, Point};

use crate::asc::median;

/// The panel as if it were the whole screen. Two rows of tiles lie above our first.
const PANEL: Screen = Screen { origin_px: Pixel(0.0, 50.0), tile_px: 25.0, size_px: None, px_per_deg: None };
/// A player's median gaze lies within about 4 tiles of Pac-Man, and the wrong pixels put it 24 away.
const NEAR_TILES: f64 = 10.0;

/// What a table's `elX` and `elY` count from.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GazePixels {
    Screen,
    Panel,
}

impl GazePixels {
    pub fn on_screen(self, at: Pixel, screen: Screen) -> Pixel {
        match self {
            Self::Screen => at,
            Self::Panel => on_screen(at, screen),
        }
    }
}

/// Where a pixel of the panel is on the screen.
pub fn on_screen(Pixel(x_px, y_px): Pixel, screen: Screen) -> Pixel {
    let scale = screen.tile_px / PANEL.tile_px;
    let Pixel(left_px, top_px) = screen.origin_px;
    Pixel(left_px + scale * (x_px - PANEL.origin_px.0), top_px + scale * (y_px - PANEL.origin_px.1))
}

/// Whether a pixel of the panel lies in `tile`, or in one that touches it.
pub fn is_at(at: Pixel, tile: Tile) -> bool {
    let Point { x, y } = PANEL.point(at);
    (x - f64::from(tile.x)).abs() <= 1.5 && (y - f64::from(tile.y)).abs() <= 1.5
}

/// Gaze as a table has it, each sample with Pac-Man's tile.
#[derive(Default)]
pub struct Looks(pub Vec<(Pixel, Tile)>);

impl Looks {
    /// How far the median of gaze − Pac-Man is from zero, in tiles.
    fn offset_tiles(&self, pixels: GazePixels, screen: Screen) -> Option<f64> {
        let mut offsets_x = Vec::new();
        let mut offsets_y = Vec::new();
        for &(at, pacman) in &self.0 {
            let gaze = screen.point(pixels.on_screen(at, screen));
            offsets_x.push(gaze.x - f64::from(pacman.x));
            offsets_y.push(gaze.y - f64::from(pacman.y));
        }
        Some(median(offsets_x)?.hypot(median(offsets_y)?))
    }

    /// The pixels that were `stated`, or else those that put gaze near Pac-Man, with what the user should be told.
    pub fn choose(&self, stated: Option<GazePixels>, screen: Screen) -> (GazePixels, Option<String>) {
        let as_screen = self.offset_tiles(GazePixels::Screen, screen);
        let as_panel = self.offset_tiles(GazePixels::Panel, screen);
        let Some((as_screen, as_panel)) = as_screen.zip(as_panel) else { return (GazePixels::Screen, None) };
        let seems_panel = as_panel <= NEAR_TILES && as_screen > NEAR_TILES;
        let chosen = stated.unwrap_or(if seems_panel { GazePixels::Panel } else { GazePixels::Screen });
        let (name, offset_tiles) = match chosen {
            GazePixels::Screen => ("screen", as_screen),
            GazePixels::Panel => ("panel", as_panel),
        };
        let is_guessed_panel = stated.is_none() && seems_panel;
        let warning = (is_guessed_panel || offset_tiles > NEAR_TILES).then(|| {
            format!(
                "elX and elY are read as the {name}'s pixels. Median gaze is {as_screen:.1} tiles from Pac-Man as the \
                 screen's, and {as_panel:.1} as the panel's; set lab.gaze_pixels and [screen] in the config to suit \
                 the rig"
            )
        });
        (chosen, warning)
    }
}
