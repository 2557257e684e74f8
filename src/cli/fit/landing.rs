//! A landing model, fitted to a lab's own sittings and recordings, or trained from nothing by a recipe.

use analysis::landing_fit::gather;
use anyhow::{Result, ensure};
use files::config::default_settings;
use files::output::Output;
use landing::{Plan, TrainingTask};

use super::training::{Fitted, Job};

/// A few minutes of play.
const LEAST_SACCADES: usize = 300;
/// A lab's fit takes this many steps for each saccade, unless that would be more than the most.
const STEPS_PER_SACCADE: usize = 2;
const MOST_STEPS: usize = 8000;
/// Low, so that what the built-in model knows is kept.
const RATE: f32 = 5e-4;

pub fn run(job: Job, output: &Output, json: bool) -> Result<()> {
    let tasks: Vec<TrainingTask> = job.sources.iter().map(|source| gather(source, job.seed)).collect::<Result<_>>()?;
    let saccades: usize = tasks.iter().map(|task| task.examples.saccades).sum();
    let (start, plan) = match job.recipe_plan {
        Some(plan) => (None, plan),
        None => {
            ensure!(
                saccades >= LEAST_SACCADES,
                "too little data: {saccades} saccades can be used, and {LEAST_SACCADES} are needed"
            );
            let steps = (STEPS_PER_SACCADE * saccades).min(MOST_STEPS);
            let start = job.sources[0].config.apply(default_settings())?.landing_model;
            (start, Plan { steps, rate: RATE, seed: job.seed })
        }
    };
    let (mut model, loss_nats) = Job::train(plan, |report| landing::train(&tasks, start.as_deref(), plan, report));

    model.name = Job::model_name(output);
    let title = format!("Landing model {:?}, of {} weights.", model.name, model.weight_count());
    let data = format!("{saccades} saccades");
    let start = start.as_ref().map(|start| &*start.name);
    model.card = job.card(&title, &data, start, plan);
    output.write(wire::encode_body(&model))?;
    job.report(
        Fitted { flag: "--landing-model", examples: ("saccades", saccades), start, plan, loss_nats },
        output,
        json,
    )
}
