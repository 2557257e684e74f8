//! What the fits of an outlook model and of a landing model share: their flags, their files and their cards.

use std::path::{Path, PathBuf};

use analysis::TrialNames;
use analysis::outlook_fit::{Recipe, Source};
use analysis::report::{explained, terms};
use anyhow::{Result, bail};
use files::config::{Config, default_settings};
use files::output::{Output, Outputs};
use outlook::Plan;
use serde_json::json;

use super::{landing, outlook as outlook_fit, progress_bar};
use crate::cli::provenance::Provenance;
use crate::cli::say;
use crate::cli::setup::Setup;

/// The share of a lab's outlook examples that are disguised.
const DISGUISED: f64 = 0.2;

#[derive(clap::Args)]
#[group(id = "training")]
pub struct Args {
    /// Fit the outlook model to Pac-Man play. Sittings and recordings of other tasks need no flag
    #[arg(long, requires = "files")]
    outlook: bool,
    /// Fit the model of where saccades land
    #[arg(long, requires = "files", conflicts_with = "outlook")]
    landing: bool,
    /// Keep these trials out of the fit, to score them later. A name may end in *
    #[arg(long, value_name = "TRIALS", value_delimiter = ',', requires = "files")]
    leave_out: Vec<String>,
    /// Train from nothing by this recipe, on the tasks in the one folder that is given
    #[arg(long, value_name = "FILE", requires = "files", conflicts_with_all = ["leave_out", "config"])]
    recipe: Option<PathBuf>,
}

impl Args {
    pub fn is_given(&self) -> bool {
        self.outlook || self.landing || self.recipe.is_some()
    }

    pub fn leaves_out_trials(&self) -> bool {
        !self.leave_out.is_empty()
    }
}

pub fn run(args: Args, config: Config, files: &[PathBuf], out: &Path, json: bool) -> Result<()> {
    let inputs = files.iter().chain(&args.recipe).cloned().chain(config.input_files());
    let output = Outputs::new(inputs).claim_new(out)?;
    let job = match &args.recipe {
        Some(recipe) => Job::of_recipe(recipe, files, config.seed)?,
        None => Job::of_lab(config, files, TrialNames(args.leave_out))?,
    };
    if args.landing { landing::run(job, &output, json) } else { outlook_fit::run(job, &output, json) }
}

pub struct Job {
    pub sources: Vec<Source>,
    pub seed: u64,
    /// With none it is a lab's fit, which has one source and starts from that one's model.
    pub recipe_plan: Option<Plan>,
    recipe: Option<PathBuf>,
}

impl Job {
    fn of_recipe(path: &Path, folders: &[PathBuf], seed: Option<u64>) -> Result<Self> {
        let [data] = folders else { bail!("with --recipe, give the one folder that holds its tasks") };
        let recipe = Recipe::read(path)?;
        let mut plan = recipe.plan();
        plan.seed = seed.unwrap_or(plan.seed);
        Ok(Self { sources: recipe.sources(data)?, seed: plan.seed, recipe_plan: Some(plan), recipe: Some(path.into()) })
    }

    fn of_lab(config: Config, files: &[PathBuf], left_out_trials: TrialNames) -> Result<Self> {
        let seed = config.apply(default_settings())?.seed;
        let files = files.to_vec();
        let source = Source { config, files, left_out_trials, weight: 1.0, disguised: DISGUISED, props_share: 0.0 };
        Ok(Self { sources: vec![source], seed, recipe_plan: None, recipe: None })
    }

    /// Runs `train` with its progress shown. Gives the model, and its mean loss over the last steps.
    pub fn train<Model>(plan: Plan, train: impl FnOnce(&mut dyn FnMut(usize, f32)) -> Model) -> (Model, f32) {
        let bar = progress_bar(plan.steps).with_message("training");
        let mut last_loss_nats = f32::NAN;
        let model = train(&mut |step, loss_nats| {
            bar.set_position(step as u64);
            if bar.is_hidden() {
                tracing::info!("step {step} of {}: the loss is {loss_nats:.3} nats", plan.steps);
            }
            last_loss_nats = loss_nats;
        });
        (model, last_loss_nats)
    }

    pub fn model_name(output: &Output) -> String {
        output.path().file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// `data` is how much it was fitted to, and `start` names the model that it started from.
    pub fn card(&self, title: &str, data: &str, start: Option<&str>, Plan { steps, rate, seed }: Plan) -> String {
        let start = start_in_words(start);
        let mut lines = vec![
            title.to_owned(),
            format!("gazecast {} fitted it to {data}, from {start},", env!("CARGO_PKG_VERSION")),
            format!("in {steps} steps at a rate of {rate}, with the seed {seed}."),
        ];
        for source in &self.sources {
            let names: Vec<String> = source.files.iter().map(|path| short_name(path)).collect();
            lines.push(format!("\nFitted to: {}", names.join(", ")));
            if !source.left_out_trials.0.is_empty() {
                lines.push(format!("Trials left out: {}", source.left_out_trials.0.join(", ")));
            }
        }
        lines.join("\n")
    }

    fn provenance(&self, start: Option<&str>, Plan { steps, rate, seed }: Plan) -> Result<Provenance> {
        let mut provenance = Provenance::with_config(&self.sources[0].config);
        for Source { config, files, left_out_trials: TrialNames(left_out), .. } in &self.sources {
            for path in files {
                let mut facts = vec![Setup::of(config, path)?.screen()];
                if !left_out.is_empty() {
                    facts.push(("left_out", format!("trials {}", left_out.join(", "))));
                }
                provenance.add_file(path, facts);
            }
        }
        if let Some(recipe) = &self.recipe {
            provenance.add("recipe", recipe.display());
        }
        provenance.add("started_from", start_in_words(start));
        provenance.add("parameters", format!("{steps} steps at a rate of {rate}, with the seed {seed}"));
        Ok(provenance)
    }

    pub fn report(&self, fitted: Fitted, output: &Output, json: bool) -> Result<()> {
        let Fitted { flag, examples: (noun, count), start, plan, loss_nats } = fitted;
        let provenance = self.provenance(start, plan)?;
        let Plan { steps, seed, .. } = plan;
        let path = output.path().display();
        let finding = format!(
            "Fitted to {count} {noun} in {steps} steps, to a loss of {loss_nats:.3} nats, and written to {path}."
        );
        if json {
            let object = json!({"finding": finding, noun: count, "steps": steps, "seed": seed, "loss_nats": loss_nats});
            return say(provenance.added_to(object));
        }
        let advice = format!("Use it with {flag}, and score it on other play with `gazecast eval`.");
        say(explained(&format!("{finding}\n{advice}\n\n{provenance}"), &[terms::TRAINING]))
    }
}

/// What came of a job.
#[derive(Clone, Copy)]
pub struct Fitted<'a> {
    /// The flag that takes the new file.
    pub flag: &'static str,
    /// What it was fitted to, and how many.
    pub examples: (&'static str, usize),
    /// The name of the model that it started from.
    pub start: Option<&'a str>,
    pub plan: Plan,
    pub loss_nats: f32,
}

fn start_in_words(start: Option<&str>) -> String {
    start.map_or("random weights".into(), |name| format!("the model {name:?}"))
}

/// A file's name with its folder's, which is enough to tell it by and says nothing of the machine.
fn short_name(path: &Path) -> String {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    parts[parts.len().saturating_sub(2)..].join("/")
}
