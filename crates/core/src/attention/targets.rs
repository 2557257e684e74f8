//! The kinds of thing that a player looks at, which are also the filter's features in Pac-Man.

use filter::Features;
use pacman::{Board, Direction, Routes, TILES, Tile};
use serde::{Deserialize, Serialize};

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
pub struct LinkParameters {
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
        link: LinkParameters,
    ) -> impl Iterator<Item = (Self, Tile)> + 'a {
        let pellet = move |&tile| match routes.steps(tile) {
            Some(steps) if steps <= link.near_steps => (Self::NearPellets, tile),
            _ => (Self::FarPellets, tile),
        };
        let ghosts = [Self::Ghost1, Self::Ghost2].into_iter().zip(board.ghosts);
        (board.pellets.iter().map(pellet))
            .chain(board.energizers.iter().map(|&tile| (Self::Energizer, tile)))
            .chain(board.fruit.map(|fruit| (Self::Fruit, fruit.tile)))
            .chain(ghosts.filter_map(|(target, ghost)| Some((target, ghost?.tile))))
    }

    /// For each exit, the kinds whose nearest member lies that way. An absent kind is never chosen.
    pub fn chosen(board: &Board, routes: &Routes, link: LinkParameters) -> [Features; 4] {
        let mut nearest = [u16::MAX; Self::COUNT];
        for (target, tile) in Self::objects(board, routes, link) {
            nearest[target as usize] = nearest[target as usize].min(routes.steps(tile).unwrap_or(u16::MAX));
        }
        Direction::ALL.map(|exit| {
            let leads = |&(target, tile): &(Self, Tile)| {
                routes.steps(tile) == Some(nearest[target as usize]) && routes.leads(exit, tile)
            };
            let kinds = Self::objects(board, routes, link).filter(leads).map(|(target, _)| target);
            kinds.chain(link.pacman_chosen.then_some(Self::Pacman)).map(|target| target as usize).collect()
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

impl TargetMap {
    /// `routes` start at `pacman`, the tile that stands for him.
    pub fn new(board: &Board, pacman: Tile, routes: &Routes, link: LinkParameters) -> Self {
        let (mut owners, mut claims) = (vec![Target::COUNT as u8; TILES], [i16::MAX; TILES]);
        for (target, centre) in [(Target::Pacman, pacman)].into_iter().chain(Target::objects(board, routes, link)) {
            let (rank, radius) = match target {
                Target::Pacman | Target::Ghost1 | Target::Ghost2 => (0, 2),
                Target::Energizer | Target::Fruit => (10, 2),
                Target::NearPellets | Target::FarPellets => (20, 1),
            };
            for y in -radius..=radius {
                for x in -radius..=radius {
                    let (index, apart) = (Tile::new(centre.x + x, centre.y + y).index(), x * x + y * y);
                    // The kind breaks ties, so that the order of a list of pellets does not matter.
                    let claim = (rank + apart) * 8 + target as i16;
                    if let Some(index) = index.filter(|&index| apart <= 5 && claim < claims[index]) {
                        (owners[index], claims[index]) = (target as u8, claim);
                    }
                }
            }
        }
        Self(owners)
    }

    /// The target's number, or `None` for a tile that is elsewhere or off the grid.
    pub fn owner(&self, tile: Tile) -> Option<usize> {
        Some(usize::from(*self.0.get(tile.index()?)?)).filter(|&owner| owner < Target::COUNT)
    }

    /// Sums weights on tiles, given by index, into shares. With no weight every share is 0.
    pub fn shares(&self, weights: impl IntoIterator<Item = (usize, f64)>) -> Shares {
        let mut sums = [0.0; Target::COUNT + 1];
        for (index, weight) in weights {
            sums[self.0.get(index).map_or(Target::COUNT, |&owner| usize::from(owner).min(Target::COUNT))] += weight;
        }
        let total = sums.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let [pacman, near_pellets, far_pellets, energizer, fruit, ghost1, ghost2, elsewhere] =
            sums.map(|sum| sum / total);
        Shares { pacman, near_pellets, far_pellets, energizer, fruit, ghost1, ghost2, elsewhere }
    }
}

#[cfg(test)]
mod tests {
    use pacman::{Ghost, GhostMode, Maze};

    use super::*;

    const LINK: LinkParameters = LinkParameters { near_steps: 4, pacman_chosen: false };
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
        assert_eq!(Target::chosen(&board(), Maze::default().routes(JUNCTION), LINK), expected);
    }

    #[test]
    fn actors_claim_tiles_before_pellets() {
        let map = TargetMap::new(&board(), JUNCTION, Maze::default().routes(JUNCTION), LINK);
        let owners = [[7, 6], [6, 3], [15, 7], [6, 9], [20, 20], [-1, 0]].map(|tile| map.owner(tile.into()));
        assert_eq!(owners, [Some(0), Some(1), Some(2), Some(6), None, None]);
    }
}
