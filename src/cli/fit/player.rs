//! A player's file, learned from days that were played without one.

use std::path::{Path, PathBuf};

use analysis::player_fit::{learn, start};
use analysis::report::{explained, terms};
use anyhow::{Result, ensure};
use files::config::Config;
use files::output::Outputs;
use files::playback::model_for;
use intent::Player;
use serde_json::json;

use super::training::Job;
use crate::cli::provenance::Provenance;
use crate::cli::say;
use crate::cli::setup::Setup;

#[derive(clap::Args)]
#[group(id = "turns")]
pub struct Args {
    /// Learn the player's turns, from the files in the order given
    #[arg(long, requires = "files", conflicts_with_all = ["training", "h", "pr", "n"])]
    pub intent: bool,
    /// Start from nothing, and keep only what serves as a start for any player, as the built-in one does
    #[arg(long, requires = "intent", conflicts_with = "player")]
    for_anyone: bool,
}

pub fn run(args: Args, config: &Config, files: &[PathBuf], out: &Path, json: bool) -> Result<()> {
    let output = Outputs::new(files.iter().chain(&config.input_files())).claim_new(out)?;
    let mut player = if args.for_anyone { Player::blank() } else { start(config)? };
    let start_name = if args.for_anyone { "nothing".into() } else { format!("the player {:?}", player.name) };
    let turns_before = player.turns;
    for path in files {
        player = learn(player, path, config, !args.for_anyone)?;
    }
    let turns = player.turns - turns_before;
    ensure!(turns > 0, "there is nothing to learn: Pac-Man crosses no junction outside the excluded spans");

    if args.for_anyone {
        player = player.for_anyone();
    }
    player.name = Job::model_name(&output);
    output.write(wire::encode_body(&player))?;

    let mut provenance = Provenance::with_config(config);
    for path in files {
        let setup = Setup::of(config, path)?;
        let mut facts = vec![setup.parameters()];
        if !args.for_anyone {
            facts.push(setup.model(&*model_for(config, path)?));
        }
        provenance.add_file(path, facts);
    }
    provenance.add("started_from", start_name);
    let finding = format!("Learned from {turns} turns, and written to {}.", output.path().display());
    if json {
        return say(provenance.added_to(json!({"finding": finding, "turns": turns})));
    }
    let text = format!("{finding}\nTurns in excluded spans teach nothing. Use it with --player.\n\n{provenance}");
    say(explained(&text, &[terms::SCORES]))
}
