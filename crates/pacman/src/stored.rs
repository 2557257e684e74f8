//! Boards and approaches as recordings keep them, in the `state` record of format 1.
//!
//! **These types are frozen.** Their names of fields and variants, shapes and order are in users' files.
//! The live types may change freely, and then only the conversions here follow. A field may be added,
//! with a `#[serde(default)]` that leaves old files as they were.
//!
//! Times are seconds on the game's clock.

use serde::{Deserialize, Serialize};
use units::GameTime;

use crate::approach;

/// `[x, y]`.
type Tile = [i16; 2];

#[derive(Serialize, Deserialize)]
pub struct Approaches {
    arrival: Option<Board>,
    heading: Option<Direction>,
    open: Vec<OpenApproach>,
    started: u64,
}

impl From<crate::Approaches> for Approaches {
    fn from(live: crate::Approaches) -> Self {
        Self {
            arrival: live.arrival.map(Into::into),
            heading: live.heading.map(Into::into),
            open: live.open.into_iter().map(Into::into).collect(),
            started: live.started,
        }
    }
}

impl From<Approaches> for crate::Approaches {
    fn from(stored: Approaches) -> Self {
        Self {
            arrival: stored.arrival.map(Into::into),
            heading: stored.heading.map(Into::into),
            open: stored.open.into_iter().map(Into::into).collect(),
            started: stored.started,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct OpenApproach {
    number: u64,
    junction: Tile,
    entered: Option<f64>,
}

impl From<approach::OpenApproach> for OpenApproach {
    fn from(live: approach::OpenApproach) -> Self {
        Self {
            number: live.number,
            junction: live.junction.into(),
            entered: live.entered.map(|GameTime(seconds)| seconds),
        }
    }
}

impl From<OpenApproach> for approach::OpenApproach {
    fn from(stored: OpenApproach) -> Self {
        Self { number: stored.number, junction: stored.junction.into(), entered: stored.entered.map(GameTime) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct ApproachEnd {
    number: u64,
    ending: Ending,
    exit: Option<Direction>,
    entered: Option<f64>,
    left: Option<f64>,
}

impl From<crate::ApproachEnd> for ApproachEnd {
    fn from(live: crate::ApproachEnd) -> Self {
        Self {
            number: live.number,
            ending: live.ending.into(),
            exit: live.exit.map(Into::into),
            entered: live.entered.map(|GameTime(seconds)| seconds),
            left: live.left.map(|GameTime(seconds)| seconds),
        }
    }
}

impl From<ApproachEnd> for crate::ApproachEnd {
    fn from(stored: ApproachEnd) -> Self {
        Self {
            number: stored.number,
            ending: stored.ending.into(),
            exit: stored.exit.map(Into::into),
            entered: stored.entered.map(GameTime),
            left: stored.left.map(GameTime),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Board {
    pacman: Tile,
    ghosts: [Option<Ghost>; 2],
    pellets: Vec<Tile>,
    energizers: Vec<Tile>,
    fruit: Option<Fruit>,
}

impl From<crate::Board> for Board {
    fn from(live: crate::Board) -> Self {
        Self {
            pacman: live.pacman.into(),
            ghosts: live.ghosts.map(|ghost| ghost.map(Into::into)),
            pellets: live.pellets.into_iter().map(Into::into).collect(),
            energizers: live.energizers.into_iter().map(Into::into).collect(),
            fruit: live.fruit.map(Into::into),
        }
    }
}

impl From<Board> for crate::Board {
    fn from(stored: Board) -> Self {
        Self {
            pacman: stored.pacman.into(),
            ghosts: stored.ghosts.map(|ghost| ghost.map(Into::into)),
            pellets: stored.pellets.into_iter().map(Into::into).collect(),
            energizers: stored.energizers.into_iter().map(Into::into).collect(),
            fruit: stored.fruit.map(Into::into),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Ghost {
    tile: Tile,
    mode: GhostMode,
}

impl From<crate::Ghost> for Ghost {
    fn from(live: crate::Ghost) -> Self {
        Self { tile: live.tile.into(), mode: live.mode.into() }
    }
}

impl From<Ghost> for crate::Ghost {
    fn from(stored: Ghost) -> Self {
        Self { tile: stored.tile.into(), mode: stored.mode.into() }
    }
}

#[derive(Serialize, Deserialize)]
struct Fruit {
    tile: Tile,
    kind: FruitKind,
}

impl From<crate::Fruit> for Fruit {
    fn from(live: crate::Fruit) -> Self {
        Self { tile: live.tile.into(), kind: live.kind.into() }
    }
}

impl From<Fruit> for crate::Fruit {
    fn from(stored: Fruit) -> Self {
        Self { tile: stored.tile.into(), kind: stored.kind.into() }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum GhostMode {
    Normal,
    Beaten,
    Scared,
    Flashing,
}

impl From<crate::GhostMode> for GhostMode {
    fn from(live: crate::GhostMode) -> Self {
        match live {
            crate::GhostMode::Normal => Self::Normal,
            crate::GhostMode::Beaten => Self::Beaten,
            crate::GhostMode::Scared => Self::Scared,
            crate::GhostMode::Flashing => Self::Flashing,
        }
    }
}

impl From<GhostMode> for crate::GhostMode {
    fn from(stored: GhostMode) -> Self {
        match stored {
            GhostMode::Normal => Self::Normal,
            GhostMode::Beaten => Self::Beaten,
            GhostMode::Scared => Self::Scared,
            GhostMode::Flashing => Self::Flashing,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum FruitKind {
    Apple,
    Cherry,
    Melon,
    Orange,
    Strawberry,
}

impl From<crate::FruitKind> for FruitKind {
    fn from(live: crate::FruitKind) -> Self {
        match live {
            crate::FruitKind::Apple => Self::Apple,
            crate::FruitKind::Cherry => Self::Cherry,
            crate::FruitKind::Melon => Self::Melon,
            crate::FruitKind::Orange => Self::Orange,
            crate::FruitKind::Strawberry => Self::Strawberry,
        }
    }
}

impl From<FruitKind> for crate::FruitKind {
    fn from(stored: FruitKind) -> Self {
        match stored {
            FruitKind::Apple => Self::Apple,
            FruitKind::Cherry => Self::Cherry,
            FruitKind::Melon => Self::Melon,
            FruitKind::Orange => Self::Orange,
            FruitKind::Strawberry => Self::Strawberry,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Direction {
    Up,
    Down,
    Left,
    Right,
}

impl From<crate::Direction> for Direction {
    fn from(live: crate::Direction) -> Self {
        match live {
            crate::Direction::Up => Self::Up,
            crate::Direction::Down => Self::Down,
            crate::Direction::Left => Self::Left,
            crate::Direction::Right => Self::Right,
        }
    }
}

impl From<Direction> for crate::Direction {
    fn from(stored: Direction) -> Self {
        match stored {
            Direction::Up => Self::Up,
            Direction::Down => Self::Down,
            Direction::Left => Self::Left,
            Direction::Right => Self::Right,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Ending {
    Crossed,
    TurnedBack,
    Ended,
}

impl From<crate::Ending> for Ending {
    fn from(live: crate::Ending) -> Self {
        match live {
            crate::Ending::Crossed => Self::Crossed,
            crate::Ending::TurnedBack => Self::TurnedBack,
            crate::Ending::Ended => Self::Ended,
        }
    }
}

impl From<Ending> for crate::Ending {
    fn from(stored: Ending) -> Self {
        match stored {
            Ending::Crossed => Self::Crossed,
            Ending::TurnedBack => Self::TurnedBack,
            Ending::Ended => Self::Ended,
        }
    }
}

#[cfg(test)]
mod tests {
    //! The texts here are format 1. If a test fails, mend the code and leave its text alone.

    use std::fmt::Debug;

    use serde::de::DeserializeOwned;

    use super::*;

    /// Checks that `live` is written as `text`, and that `text` is read as `live`.
    fn assert_stored_as<Stored, Live>(live: Live, text: &str)
    where
        Stored: Serialize + DeserializeOwned + From<Live> + Into<Live>,
        Live: Clone + Debug,
    {
        let written = serde_json::to_string(&Stored::from(live.clone())).unwrap();
        assert_eq!(written, text);
        let read: Live = serde_json::from_str::<Stored>(text).unwrap().into();
        assert_eq!(format!("{read:?}"), format!("{live:?}"));
    }

    fn assert_names<Stored, Live, const N: usize>(variants: [Live; N], names: [&str; N])
    where
        Stored: Serialize + DeserializeOwned + From<Live> + Into<Live>,
        Live: Clone + Debug,
    {
        for (variant, name) in variants.into_iter().zip(names) {
            assert_stored_as::<Stored, Live>(variant, &format!("{name:?}"));
        }
    }

    #[test]
    fn approaches_and_their_board_keep_format_1() {
        let tile = crate::Tile::new;
        let board = crate::Board {
            pacman: tile(6, 6),
            ghosts: [Some(crate::Ghost { tile: tile(-1, 15), mode: crate::GhostMode::Scared }), None],
            pellets: vec![tile(1, 2)],
            energizers: vec![tile(3, 2)],
            fruit: Some(crate::Fruit { tile: tile(5, 2), kind: crate::FruitKind::Melon }),
        };
        let approaches = crate::Approaches {
            arrival: Some(board),
            heading: Some(crate::Direction::Right),
            open: vec![approach::OpenApproach { number: 0, junction: tile(6, 6), entered: Some(GameTime(6.0)) }],
            started: 1,
        };
        let text = concat!(
            r#"{"arrival":{"pacman":[6,6],"ghosts":[{"tile":[-1,15],"mode":"scared"},null],"#,
            r#""pellets":[[1,2]],"energizers":[[3,2]],"fruit":{"tile":[5,2],"kind":"melon"}},"#,
            r#""heading":"right","open":[{"number":0,"junction":[6,6],"entered":6.0}],"started":1}"#,
        );
        assert_stored_as::<Approaches, _>(approaches, text);
    }

    #[test]
    fn the_end_of_an_approach_keeps_format_1() {
        let end = crate::ApproachEnd {
            number: 0,
            ending: crate::Ending::Crossed,
            exit: Some(crate::Direction::Right),
            entered: Some(GameTime(6.0)),
            left: Some(GameTime(7.0)),
        };
        let text = r#"{"number":0,"ending":"crossed","exit":"right","entered":6.0,"left":7.0}"#;
        assert_stored_as::<ApproachEnd, _>(end, text);
    }

    #[test]
    fn every_variant_keeps_its_name() {
        use crate::Ending::{Crossed, Ended, TurnedBack};
        use crate::GhostMode::{Beaten, Flashing, Normal, Scared};

        assert_names::<GhostMode, _, _>([Normal, Beaten, Scared, Flashing], ["normal", "beaten", "scared", "flashing"]);
        assert_names::<FruitKind, _, _>(crate::FruitKind::ALL, ["apple", "cherry", "melon", "orange", "strawberry"]);
        assert_names::<Direction, _, _>(crate::Direction::ALL, ["up", "down", "left", "right"]);
        assert_names::<Ending, _, _>([Crossed, TurnedBack, Ended], ["crossed", "turned_back", "ended"]);
    }
}

// The protocol has frozen these two.
units::plain!(crate::Tile, crate::Direction);
