//! An outlook model, fitted to a lab's own sittings and recordings, or trained from nothing by a recipe.

use std::path::{Path, PathBuf};

use analysis::TrialNames;
use analysis::outlook_fit::{Recipe, Source};
use anyhow::{Context, Result, ensure};
use files::config::Config;
use files::outlook_model;
use files::output::{Output, Outputs};
use outlook::{Examples, Model, Plan, TrainingTask};
use serde_json::json;

use super::progress_bar;
use crate::cli::say;

/// About a minute of play.
const LEAST_EXAMPLES: usize = 1000;
/// A lab's fit sees each example about this often, unless that would take more than the most steps.
const PASSES: usize = 8;
const MOST_STEPS: usize = 8000;
/// Low, so that what the built-in model knows is kept.
const RATE: f32 = 5e-4;
const DISGUISED: f64 = 0.2;

#[derive(clap::Args)]
#[group(id = "outlook_fit")]
pub struct Args {
    /// Fit the outlook model to Pac-Man play. Sittings and recordings of other tasks need no flag
    #[arg(long, requires = "files")]
    pub outlook: bool,
    /// Keep these trials out of the fit, to score them later. A name may end in *
    #[arg(long, value_name = "TRIALS", value_delimiter = ',', requires = "files")]
    leave_out: Vec<String>,
    /// Train from nothing by this recipe, on the tasks in the one folder that is given
    #[arg(long, value_name = "FILE", requires = "files", conflicts_with_all = ["leave_out", "config"])]
    recipe: Option<PathBuf>,
}

impl Args {
    pub fn is_given(&self) -> bool {
        self.outlook || self.recipe.is_some()
    }

    pub fn leaves_out_trials(&self) -> bool {
        !self.leave_out.is_empty()
    }
}

pub fn run(args: Args, config: Config, files: &[PathBuf], out: &Path, json: bool) -> Result<()> {
    let inputs = files.iter().chain(&args.recipe).cloned().chain(config.input_files());
    let output = Outputs::new(inputs).claim_new(out)?;
    let fitted = match &args.recipe {
        Some(recipe) => follow_recipe(recipe, files, config.seed)?,
        None => fit_to_lab(config, files, TrialNames(args.leave_out))?,
    };
    fitted.write(&output, json)
}

struct Fitted {
    model: Model,
    /// The name of the model that it started from.
    start: Option<String>,
    sources: Vec<Source>,
    examples: usize,
    plan: Plan,
    loss_nats: f32,
}

fn follow_recipe(path: &Path, folders: &[PathBuf], seed: Option<u64>) -> Result<Fitted> {
    let [data] = folders else { anyhow::bail!("with --recipe, give the one folder that holds its tasks") };
    let recipe = Recipe::read(path)?;
    let mut plan = recipe.plan();
    plan.seed = seed.unwrap_or(plan.seed);
    let sources = recipe.sources(data)?;
    let (tasks, examples) = gather(&sources, plan.seed)?;
    let (model, loss_nats) = train(&tasks, None, plan);
    Ok(Fitted { model, start: None, sources, examples, plan, loss_nats })
}

fn fit_to_lab(config: Config, files: &[PathBuf], left_out_trials: TrialNames) -> Result<Fitted> {
    let settings = config.apply(files::config::default_settings())?;
    let start = settings.outlook_model.context("there is no outlook model to start from")?;
    let files = files.to_vec();
    let sources = vec![Source { config, files, left_out_trials, weight: 1.0, disguised: DISGUISED, props_share: 0.0 }];
    let (tasks, examples) = gather(&sources, settings.seed)?;
    ensure!(
        examples >= LEAST_EXAMPLES,
        "too little data: {examples} frames can be used, and {LEAST_EXAMPLES} are needed"
    );

    let steps = (PASSES * examples / Plan::BATCH).min(MOST_STEPS);
    let plan = Plan { steps, rate: RATE, seed: settings.seed };
    let (model, loss_nats) = train(&tasks, Some(&start), plan);
    Ok(Fitted { model, start: Some(start.name.clone()), sources, examples, plan, loss_nats })
}

/// Every task to train on, and the count of real frames in them.
fn gather(sources: &[Source], seed: u64) -> Result<(Vec<TrainingTask>, usize)> {
    let bar = progress_bar(sources.iter().map(|source| source.files.len()).sum()).with_message("reading");
    let mut tasks = Vec::new();
    let mut frames = 0;
    for source in sources {
        let gathered = source.gather(seed, &|| bar.inc(1))?;
        let as_played = &gathered[0];
        frames += as_played.examples.iter().map(Examples::len).sum::<usize>();
        tasks.extend(gathered);
    }
    Ok((tasks, frames))
}

/// The model, and its mean loss over the last steps.
fn train(tasks: &[TrainingTask], start: Option<&Model>, plan: Plan) -> (Model, f32) {
    let bar = progress_bar(plan.steps).with_message("training");
    let mut last_loss_nats = f32::NAN;
    let model = outlook::train(tasks, start, plan, &mut |step, loss_nats| {
        bar.set_position(step as u64);
        if bar.is_hidden() {
            tracing::info!("step {step} of {}: the loss is {loss_nats:.3} nats", plan.steps);
        }
        last_loss_nats = loss_nats;
    });
    (model, last_loss_nats)
}

impl Fitted {
    fn write(mut self, output: &Output, json: bool) -> Result<()> {
        ensure!(self.loss_nats.is_finite(), "no forecast could be set against gaze, so nothing was fitted");
        self.model.name = output.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
        self.model.card = self.card();
        output.write(outlook_model::encode(&self.model))?;
        let Self { examples, plan, loss_nats, .. } = self;
        if json {
            return say(json!({"frames": examples, "steps": plan.steps, "seed": plan.seed, "loss_nats": loss_nats}));
        }
        say(format_args!(
            "Fitted to {examples} frames in {} steps, and written to {}.\n\
             Use it with --outlook-model, and score it on other play with `gazecast eval`.",
            plan.steps,
            output.path().display(),
        ))
    }

    fn card(&self) -> String {
        let Plan { steps, rate, seed } = self.plan;
        let start = self.start.as_ref().map_or("random weights".into(), |name| format!("the model {name:?}"));
        let mut lines = vec![
            format!("Outlook model {:?}, of {} weights.", self.model.name, self.model.weight_count()),
            format!("gazecast {} fitted it to {} frames, from {start},", env!("CARGO_PKG_VERSION"), self.examples),
            format!("in {steps} steps at a rate of {rate}, with the seed {seed}."),
        ];
        for source in &self.sources {
            let names: Vec<String> = source.files.iter().map(|path| short_name(path)).collect();
            lines.push(format!("\nFitted to: {}", names.join(", ")));
            if !source.left_out_trials.0.is_empty() {
                lines.push(format!("Trials left out: {}", source.left_out_trials.0.join(", ")));
            }
        }
        lines.push("\nKinds that it knows:".into());
        for kind in self.model.kinds() {
            let [width, height] = kind.screen_px;
            lines.push(format!("  {:?}, on a screen of {width}×{height}", kind.name));
        }
        lines.join("\n")
    }
}

/// A file's name with its folder's, which is enough to tell it by and says nothing of the machine.
fn short_name(path: &Path) -> String {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    parts[parts.len().saturating_sub(2)..].join("/")
}
