//! Sets the frame in which each ghost changes tile, which decides how hard a junction's board is to guess.
//!
//! In the lab's game Pac-Man and a normal ghost each take 25 frames a tile, and have no common phase. So a ghost keeps
//! its lead on his steps for a long time, and seldom moves in the same frame as he does. The simulator does the same.
//!
//! Only the frames between his steps are changed, so the network gets the same inputs at every timing.

use pacman::Frame;
use rand::prelude::*;
use rand_pcg::Pcg64;

const FRAMES_A_STEP: usize = 25;

/// When the ghosts change tile.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ghosts {
    /// As the play has it, if it has every frame. Otherwise each ghost keeps one lead on Pac-Man through a trial.
    Lab,
    /// In any frame, drawn anew for each of Pac-Man's steps.
    Random,
    /// Both a frame before Pac-Man.
    Before,
    /// Both in the same frame as Pac-Man.
    With,
}

/// How many frames come before Pac-Man's next step. While he stands still, a step's time counts as one.
fn frames_to_step(frames: &[Frame]) -> usize {
    let has_not_stepped = |frame: &&Frame| frame.board.pacman == frames[0].board.pacman;
    frames.iter().take(FRAMES_A_STEP).take_while(has_not_stepped).count()
}

/// Moves each ghost's change of tile in one trial's frames. Its changes of mode stay where they were.
pub fn retime(frames: &mut [Frame], timing: Ghosts, seed: u64) {
    let mut rng = Pcg64::seed_from_u64(seed);
    let draw_leads = |rng: &mut Pcg64, frames: usize| [(); 2].map(|()| rng.random_range(0..frames));
    let trial_leads = draw_leads(&mut rng, FRAMES_A_STEP);
    let mut rest = frames;
    while !rest.is_empty() {
        let count = frames_to_step(rest);
        let (step, later) = rest.split_at_mut(count);
        rest = later;
        let Some(next) = rest.first() else { break };
        // How many frames before Pac-Man each ghost moves.
        let leads = match timing {
            Ghosts::Lab => trial_leads,
            Ghosts::Random => draw_leads(&mut rng, count),
            Ghosts::Before => [1, 1],
            Ghosts::With => [0, 0],
        };
        for (index, lead) in leads.into_iter().enumerate() {
            let (Some(from), Some(to)) = (step[0].board.ghosts[index], next.board.ghosts[index]) else { continue };
            for (position, frame) in step.iter_mut().enumerate().skip(1) {
                let Some(ghost) = &mut frame.board.ghosts[index] else { continue };
                let tile = if position + lead >= count { to.tile } else { from.tile };
                if ghost.tile != tile {
                    ghost.tile = tile;
                    // Where it was drawn no longer fits its tile.
                    frame.sprites.ghosts_px[index] = None;
                }
            }
        }
    }
}
