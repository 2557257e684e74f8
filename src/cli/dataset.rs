//! `gazecast dataset`.

use std::path::PathBuf;
use std::sync::Arc;

use analysis::corpus::{Corpus, games, left_out_note};
use anyhow::{Result, ensure};
use files::dataset::{Dataset, Entry, Origin};
use files::output::Outputs;
use pacman::simulator::Game;
use pacman::{Approaches, Maze, State, rearrange};
use predictor::{Case, Trace};
use rand::prelude::*;

use super::options::Predicting;
use super::say;

#[derive(clap::Args)]
pub struct Args {
    /// Lab logs or recordings. The first gives the maze of the made-up states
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

pub fn run(args: Args) -> Result<()> {
    let config = args.predicting.config()?;
    let output = Outputs::new(args.files.iter().chain(&config.input_files())).claim(&args.out, "npz")?;
    let mut traces = Corpus::read(&config, &args.files)?.as_live(None)?;
    let first = traces.iter().find_map(|trace| trace.cases.first()).expect("some file has a junction");
    let maze = &Arc::clone(&first.maze);
    traces.iter_mut().for_each(Trace::leave_out_excluded);
    let excluded: usize = traces.iter().map(|trace| trace.left_out).sum();
    ensure!(
        traces.iter().any(|trace| !trace.cases.is_empty()),
        "nothing is left: all {excluded} junctions are in excluded spans"
    );
    let (mut dataset, games, mut played) = (Dataset::default(), games(&traces), Vec::new());
    for (file, trace) in traces.iter().enumerate() {
        dataset.excluded.push(trace.left_out as i64);
        for Case { situation, maze, outcome, .. } in &trace.cases {
            let source = Some((file, games[played.len()]));
            let (state, junction, heading) =
                (State::encode(maze, &situation.board, &situation.earlier), situation.junction, situation.heading);
            dataset.push(&Entry { state, junction, heading, exit: outcome.direction, origin: Origin::Played, source });
            played.push((situation, source));
        }
    }
    let seed = config.seed.unwrap_or(0);
    let mut rng = rand_pcg::Pcg64::seed_from_u64(seed);
    for _ in 0..args.rearranged {
        let (situation, source) = played[rng.random_range(0..played.len())];
        if let Some(made) = rearrange(maze, &situation.board, &situation.earlier, &mut rng) {
            let (state, junction, heading) =
                (State::encode(maze, &made.near, &made.earlier), made.junction, made.heading);
            dataset.push(&Entry { state, junction, heading, exit: None, origin: Origin::Rearranged, source });
        }
    }
    simulate(maze, seed, args.simulated, &mut dataset);
    output.write_with(|file| dataset.write(file))?;
    say(format_args!(
        "{} approaches were played in {} games.{}",
        played.len(),
        games.iter().max().map_or(0, |last| last + 1),
        left_out_note(excluded)
    ))
}

fn simulate(maze: &Arc<Maze>, seed: u64, count: usize, dataset: &mut Dataset) {
    /// Play in some mazes seldom meets a junction, and must still end.
    const MOST_FRAMES_A_STATE: usize = 5000;
    let (mut game, mut approaches) = (Game::new(Arc::clone(maze), seed), Approaches::default());
    let entries = (0..count.saturating_mul(MOST_FRAMES_A_STATE)).filter_map(|_| {
        game.step();
        let frame = game.frame();
        if frame.phase.ends_trial() {
            approaches = Approaches::default();
            return None;
        }
        let approach = approaches.advance(maze, &frame.board, frame.t, &mut Vec::new())?;
        let (state, junction, heading) =
            (State::encode(maze, &frame.board, &approach.earlier), approach.junction, approach.heading);
        Some(Entry { state, junction, heading, exit: None, origin: Origin::Simulated, source: None })
    });
    entries.take(count).for_each(|entry| dataset.push(&entry));
}
