//! `gazecast dataset`: the network's inputs at junctions, as a training set.
//!
//! States come from three sources, in this order: real play, real boards with things moved around, and simulated play.
//! Only the first have the exit that was taken.

use std::path::PathBuf;
use std::sync::Arc;

use analysis::corpus::{Corpus, games, left_out_note};
use anyhow::{Result, ensure};
use files::dataset::{Dataset, Entry, Origin};
use files::output::Outputs;
use pacman::simulator::Game;
use pacman::{Approaches, Maze, State, rearrange};
use predictor::attention::Situation;
use predictor::{Case, Trace};
use rand::prelude::*;
use rand_pcg::Pcg64;

use super::options::Predicting;
use super::say;

/// Play in some mazes seldom meets a junction, and must still end.
const MOST_FRAMES_A_STATE: usize = 5000;

#[derive(clap::Args)]
pub struct Args {
    /// Lab logs, the lab's .mat files or recordings. The first gives the maze of the made-up states
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The .npz file to write
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// How many states to make by moving things around real boards
    #[arg(long, default_value_t = 0)]
    rearranged: usize,
    /// How many states to take from simulated play
    #[arg(long, default_value_t = 0)]
    simulated: usize,
    #[command(flatten)]
    predicting: Predicting,
}

/// A real approach to a junction, and where it was played.
struct Played<'a> {
    situation: &'a Situation,
    file: usize,
    game: usize,
}

pub fn run(args: Args) -> Result<()> {
    let mut config = args.predicting.config()?;
    let (inputs, logs): (Vec<usize>, Vec<PathBuf>) = config.lab.join_numbered_days(&args.files)?.into_iter().unzip();
    let output = Outputs::new(args.files.iter().chain(&config.input_files())).claim(&args.out, "npz")?;
    let mut traces = Corpus::read(&config, &logs)?.as_live(None)?;
    let first_case = traces.iter().find_map(|trace| trace.cases.first()).expect("some file has a junction");
    let maze = Arc::clone(&first_case.maze);
    for trace in &mut traces {
        trace.leave_out_excluded();
    }
    let excluded: usize = traces.iter().map(|trace| trace.left_out).sum();
    ensure!(
        traces.iter().any(|trace| !trace.cases.is_empty()),
        "nothing is left: all {excluded} junctions are in excluded spans"
    );

    let seed = config.seed.unwrap_or(0);
    let mut dataset = Dataset::default();
    dataset.excluded = vec![0; args.files.len()];
    let played = add_played(&mut dataset, &traces, &inputs);
    add_rearranged(&mut dataset, &played, &maze, seed, args.rearranged);
    add_simulated(&mut dataset, &maze, seed, args.simulated);
    output.write_with(|file| dataset.write(file))?;

    let game_count = played.iter().map(|approach| approach.game + 1).max().unwrap_or(0);
    say(format_args!("{} approaches were played in {game_count} games.{}", played.len(), left_out_note(excluded)))
}

/// `inputs` says which of the files given each trace counts under. Training tells the player's own files by that.
fn add_played<'a>(dataset: &mut Dataset, traces: &'a [Trace], inputs: &[usize]) -> Vec<Played<'a>> {
    let game_by_case = games(traces);
    let mut played = Vec::new();
    for (&file, trace) in inputs.iter().zip(traces) {
        dataset.excluded[file] += trace.left_out as i64;
        for Case { situation, maze, outcome, .. } in &trace.cases {
            let game = game_by_case[played.len()];
            dataset.push(&Entry {
                state: State::encode(maze, &situation.board, &situation.earlier),
                junction: situation.junction,
                heading: situation.heading,
                exit: outcome.direction,
                origin: Origin::Played,
                source: Some((file, game)),
            });
            played.push(Played { situation, file, game });
        }
    }
    played
}

/// Each attempt starts from a real approach, drawn with replacement. One that fails adds nothing.
fn add_rearranged(dataset: &mut Dataset, played: &[Played], maze: &Arc<Maze>, seed: u64, attempts: usize) {
    let mut rng = Pcg64::seed_from_u64(seed);
    for _ in 0..attempts {
        let Played { situation, file, game } = played[rng.random_range(0..played.len())];
        let Some(rearranged) = rearrange(maze, &situation.board, &situation.earlier, &mut rng) else { continue };
        dataset.push(&Entry {
            state: State::encode(maze, &rearranged.near, &rearranged.earlier),
            junction: rearranged.junction,
            heading: rearranged.heading,
            exit: None,
            origin: Origin::Rearranged,
            source: Some((file, game)),
        });
    }
}

fn add_simulated(dataset: &mut Dataset, maze: &Arc<Maze>, seed: u64, count: usize) {
    let mut game = Game::new(Arc::clone(maze), seed);
    let mut approaches = Approaches::default();
    let mut added = 0;
    for _ in 0..count.saturating_mul(MOST_FRAMES_A_STATE) {
        game.step();
        let frame = game.frame();
        if frame.phase.ends_trial() {
            approaches = Approaches::default();
            continue;
        }
        let Some(approach) = approaches.advance(maze, &frame.board, frame.t, &mut Vec::new()) else { continue };
        dataset.push(&Entry {
            state: State::encode(maze, &frame.board, &approach.earlier),
            junction: approach.junction,
            heading: approach.heading,
            exit: None,
            origin: Origin::Simulated,
            source: None,
        });
        added += 1;
        if added == count {
            break;
        }
    }
}
