//! The kinds of thing that a player looks at, which are also the filter's features in Pac-Man.
//!
//! They tie the game to the filter in two ways. A turn chooses the kinds whose nearest member lies that way
//! ([`Target::chosen`]), and a look counts towards the kind that owns its tile ([`TargetMap`]).

use filter::Features;
use pacman::{Board, Direction, Ghost, Routes, TILES, Tile};
use serde::{Deserialize, Serialize};

/// A kind's number, `kind as usize`, is its place in a belief and in [`Shares::values`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Pacman,
    NearPellets,
    FarPellets,
    Energizer,
    Fruit,
    Ghost1,
    Ghost2,
}

/// How junctions are turned into the filter's trials.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TargetRules {
    /// A pellet is near when the way to it is at most this long.
    pub near_steps: u16,
    /// Whether every turn counts as choosing Pac-Man, or none does.
    pub pacman_chosen: bool,
}

impl Target {
    pub const NAMES: [&str; 7] = ["pacman", "near_pellets", "far_pellets", "energizer", "fruit", "ghost1", "ghost2"];
    pub const COUNT: usize = Self::NAMES.len();

    /// Everything on the board but Pac-Man. Pellets are near or far by `routes`.
    pub fn objects<'a>(
        board: &'a Board,
        routes: &'a Routes,
        target_rules: TargetRules,
    ) -> impl Iterator<Item = (Self, Tile)> + 'a {
        let pellets = board.pellets.iter().map(move |&tile| (Self::of_pellet(tile, routes, target_rules), tile));
        let energizers = board.energizers.iter().map(|&tile| (Self::Energizer, tile));
        let fruit = board.fruit.map(|fruit| (Self::Fruit, fruit.tile));
        let ghost_slots = [Self::Ghost1, Self::Ghost2].into_iter().zip(board.ghosts);
        let ghosts = ghost_slots.filter_map(|(kind, ghost)| Some((kind, ghost?.tile)));
        pellets.chain(energizers).chain(fruit).chain(ghosts)
    }

    fn of_pellet(tile: Tile, routes: &Routes, target_rules: TargetRules) -> Self {
        match routes.steps(tile) {
            Some(steps) if steps <= target_rules.near_steps => Self::NearPellets,
            _ => Self::FarPellets,
        }
    }

    /// The ghost that this kind stands for, if it is a ghost's and that ghost is on the board.
    pub(super) fn ghost_on(self, board: &Board) -> Option<Ghost> {
        match self {
            Self::Ghost1 => board.ghosts[0],
            Self::Ghost2 => board.ghosts[1],
            _ => None,
        }
    }

    /// For each exit, the kinds whose nearest member lies that way. An absent kind is never chosen.
    pub fn chosen(board: &Board, routes: &Routes, target_rules: TargetRules) -> [Features; 4] {
        let mut fewest_steps = [u16::MAX; Self::COUNT];
        for (kind, tile) in Self::objects(board, routes, target_rules) {
            if let Some(steps) = routes.steps(tile) {
                fewest_steps[kind as usize] = fewest_steps[kind as usize].min(steps);
            }
        }
        let is_nearest = |&(kind, tile): &(Self, Tile)| routes.steps(tile) == Some(fewest_steps[kind as usize]);
        let always_chosen = target_rules.pacman_chosen.then_some(Self::Pacman);

        Direction::ALL.map(|exit| {
            let nearest = Self::objects(board, routes, target_rules).filter(is_nearest);
            let this_way = nearest.filter(|&(_, tile)| routes.leads(exit, tile));
            let kinds = this_way.map(|(kind, _)| kind).chain(always_chosen);
            kinds.map(|kind| kind as usize).collect()
        })
    }
}

/// A share for each kind of target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shares {
    pub pacman: f64,
    pub near_pellets: f64,
    pub far_pellets: f64,
    pub energizer: f64,
    pub fruit: f64,
    pub ghost1: f64,
    pub ghost2: f64,
    pub elsewhere: f64,
}

// The `gazecast` library offers the type, and promises none of these.
#[doc(hidden)]
impl Shares {
    /// In the order of [`Target::NAMES`], then elsewhere.
    pub fn values(&self) -> [f64; Target::COUNT + 1] {
        [
            self.pacman,
            self.near_pellets,
            self.far_pellets,
            self.energizer,
            self.fruit,
            self.ghost1,
            self.ghost2,
            self.elsewhere,
        ]
    }
}

/// The target that gaze on each tile counts towards.
///
/// A tile goes to the nearest of Pac-Man and the ghosts within 2.3 tiles; failing that, to the
/// nearest energizer or fruit within 2.3; failing that, to the nearest pellet within 1.5.
#[derive(Clone, Debug)]
pub struct TargetMap(pub(crate) Vec<u8>);

/// The owner of a tile that no target claims.
const ELSEWHERE: usize = Target::COUNT;
/// The farthest tile that can be claimed is 2 along and 1 across, which is within 2.3 tiles.
const FARTHEST_TILES_SQUARED: i16 = 5;

/// How a kind claims the tiles around it.
struct Territory {
    /// The lower rank wins at any distance, since ranks are further apart than [`FARTHEST_TILES_SQUARED`].
    rank: i16,
    /// Along each axis.
    radius_tiles: i16,
}

impl Territory {
    fn of(kind: Target) -> Self {
        match kind {
            Target::Pacman | Target::Ghost1 | Target::Ghost2 => Self { rank: 0, radius_tiles: 2 },
            Target::Energizer | Target::Fruit => Self { rank: 10, radius_tiles: 2 },
            Target::NearPellets | Target::FarPellets => Self { rank: 20, radius_tiles: 1 },
        }
    }
}

impl TargetMap {
    /// `routes` start at `pacman`, the tile that stands for him.
    pub fn new(board: &Board, pacman: Tile, routes: &Routes, target_rules: TargetRules) -> Self {
        let mut owners = vec![ELSEWHERE as u8; TILES];
        let mut best_claims = [i16::MAX; TILES];
        let objects = Target::objects(board, routes, target_rules);
        for (kind, centre) in std::iter::once((Target::Pacman, pacman)).chain(objects) {
            let Territory { rank, radius_tiles } = Territory::of(kind);
            for y in -radius_tiles..=radius_tiles {
                for x in -radius_tiles..=radius_tiles {
                    let Some(index) = Tile::new(centre.x + x, centre.y + y).index() else { continue };
                    let distance_squared = x * x + y * y;
                    // The lowest claim wins: by rank, then by distance, then by kind.
                    // The kind breaks ties, so that the order of a list of pellets does not matter.
                    let claim = (rank + distance_squared) * (Target::COUNT as i16 + 1) + kind as i16;
                    if distance_squared <= FARTHEST_TILES_SQUARED && claim < best_claims[index] {
                        owners[index] = kind as u8;
                        best_claims[index] = claim;
                    }
                }
            }
        }
        Self(owners)
    }

    /// The target's number, or `None` for a tile that is elsewhere or off the grid.
    pub fn owner(&self, tile: Tile) -> Option<usize> {
        let owner = self.owner_or_elsewhere(tile.index()?);
        (owner != ELSEWHERE).then_some(owner)
    }

    /// A map from a damaged recording may be short, or hold any number.
    fn owner_or_elsewhere(&self, index: usize) -> usize {
        match self.0.get(index) {
            Some(&owner) => usize::from(owner).min(ELSEWHERE),
            None => ELSEWHERE,
        }
    }

    /// Sums weights on tiles, given by index, into shares. With no weight every share is 0.
    pub fn shares(&self, weights: impl IntoIterator<Item = (usize, f64)>) -> Shares {
        let mut sums = [0.0; Target::COUNT + 1];
        for (index, weight) in weights {
            sums[self.owner_or_elsewhere(index)] += weight;
        }
        let total = sums.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let [pacman, near_pellets, far_pellets, energizer, fruit, ghost1, ghost2, elsewhere] =
            sums.map(|sum| sum / total);
        Shares { pacman, near_pellets, far_pellets, energizer, fruit, ghost1, ghost2, elsewhere }
    }
}

#[cfg(test)]
mod tests {
    use pacman::{GhostMode, Maze};

    use super::*;

    const TARGET_RULES: TargetRules = TargetRules { near_steps: 4, pacman_chosen: false };
    const JUNCTION: Tile = Tile::new(6, 6);

    fn board() -> Board {
        Board {
            pacman: Tile::new(5, 6),
            ghosts: [None, Some(Ghost { tile: Tile::new(6, 10), mode: GhostMode::Scared })],
            pellets: vec![Tile::new(7, 6), Tile::new(6, 3), Tile::new(14, 6)],
            ..Board::default()
        }
    }

    #[test]
    fn an_exit_chooses_the_kinds_whose_nearest_member_lies_that_way() {
        let set = |targets: &[Target]| targets.iter().map(|&target| target as usize).collect::<Features>();
        let expected = [set(&[]), set(&[Target::Ghost2]), set(&[]), set(&[Target::NearPellets, Target::FarPellets])];
        assert_eq!(Target::chosen(&board(), Maze::default().routes(JUNCTION), TARGET_RULES), expected);
    }

    #[test]
    fn actors_claim_tiles_before_pellets() {
        let map = TargetMap::new(&board(), JUNCTION, Maze::default().routes(JUNCTION), TARGET_RULES);
        let owners = [[7, 6], [6, 3], [15, 7], [6, 9], [20, 20], [-1, 0]].map(|tile| map.owner(tile.into()));
        assert_eq!(owners, [Some(0), Some(1), Some(2), Some(6), None, None]);
    }
}
