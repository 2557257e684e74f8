//! An outlook model, fitted to a lab's own sittings and recordings, or trained from nothing by a recipe.

use analysis::outlook_fit::Source;
use anyhow::{Result, ensure};
use files::config::default_settings;
use files::output::Output;
use outlook::{Examples, Model, Plan, TrainingTask};

use super::progress_bar;
use super::training::{Fitted, Job};

/// About a minute of play.
const LEAST_EXAMPLES: usize = 1000;
/// A lab's fit sees each example about this often, unless that would take more than the most steps.
const PASSES: usize = 8;
const MOST_STEPS: usize = 8000;
/// Low, so that what the built-in model knows is kept.
const RATE: f32 = 5e-4;

pub fn run(job: Job, output: &Output, json: bool) -> Result<()> {
    let (tasks, frames) = gather(&job.sources, job.seed)?;
    let (start, plan) = match job.recipe_plan {
        Some(plan) => (None, plan),
        None => {
            ensure!(
                frames >= LEAST_EXAMPLES,
                "too little data: {frames} frames can be used, and {LEAST_EXAMPLES} are needed"
            );
            let steps = (PASSES * frames / Plan::BATCH).min(MOST_STEPS);
            let start = job.sources[0].config.apply(default_settings())?.outlook_model;
            (start, Plan { steps, rate: RATE, seed: job.seed })
        }
    };
    let (mut model, loss_nats) = Job::train(plan, |report| outlook::train(&tasks, start.as_deref(), plan, report));
    ensure!(loss_nats.is_finite(), "no forecast could be set against gaze, so nothing was fitted");

    model.name = Job::model_name(output);
    let title = format!("Outlook model {:?}, of {} weights.", model.name, model.weight_count());
    let data = format!("{frames} frames");
    let start = start.as_ref().map(|start| &*start.name);
    model.card = job.card(&title, &data, start, plan) + &known_kinds(&model);
    output.write(wire::encode_body(&model))?;
    job.report(Fitted { flag: "--outlook-model", examples: ("frames", frames), start, plan, loss_nats }, output, json)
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

/// The end of a card.
fn known_kinds(model: &Model) -> String {
    let mut text = String::from("\n\nKinds that it knows:");
    for kind in model.kinds() {
        let [width, height] = kind.screen_px;
        text += &format!("\n  {:?}, on a screen of {width}×{height}", kind.name);
    }
    text
}
