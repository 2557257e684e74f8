//! `gazecast eval` for the feature-learning task: the filter as it was run, against its rival and the control.
//!
//! ```text
//! lead, in bits a trial = (the filter's log-likelihood − the other's) / (ln 2 · trials with looking)
//! ```
//!
//! No run has parameters for the rival, so it is fitted to the very trials that it is scored on, which favours it.

use std::f64::consts::LN_2;

use analysis::report::{Page, Table, explained, terms};
use anyhow::{Result, ensure};
use files::output::Outputs;
use files::playback::has_objects;
use files::trials::{self, RecordedSubject};
use filter::fit::Fixed;
use serde::Serialize;
use serde_json::json;

use super::Args;
use crate::cli::fit::task::{SubjectFits, fit_subject};
use crate::cli::fit::{task_charts, task_report};
use crate::cli::provenance::Provenance;
use crate::cli::say;

const RIVAL: &str = "The filter's parameters are held. Those of frl are fitted to these trials, which favours it.";

#[derive(Serialize)]
struct Leads {
    trials: usize,
    trials_with_looking: usize,
    bits_over_frl: f64,
    bits_over_control: f64,
}

impl Leads {
    fn of(fits: &[SubjectFits], trials: usize, trials_with_looking: usize) -> Self {
        let in_bits = |lead: fn(&SubjectFits) -> f64| {
            let lead_nats: f64 = fits.iter().map(lead).sum();
            lead_nats / (LN_2 * trials_with_looking as f64)
        };
        let bits_over_frl = in_bits(SubjectFits::lead_over_frl);
        let bits_over_control = in_bits(SubjectFits::lead_over_control);
        Self { trials, trials_with_looking, bits_over_frl, bits_over_control }
    }
}

/// Without `--filter`, only if no file has anything else to score by default: no Pac-Man frames and no `objects`.
pub fn is_wanted(args: &Args) -> Result<bool> {
    if args.filter || args.outlook || args.saccades {
        return Ok(args.filter);
    }
    let mut with_trials = Vec::new();
    let mut has_more = false;
    for path in &args.files {
        let is_of_task = trials::is_of_feature_task(path)?;
        with_trials.extend(is_of_task.then_some(path));
        has_more |= !is_of_task || has_objects(path)?;
    }
    if has_more {
        for path in with_trials {
            tracing::info!("{} has trials of the feature-learning task; --filter scores those", path.display());
        }
    }
    Ok(!has_more)
}

pub fn run(args: Args) -> Result<()> {
    let other_flags = [
        ("--trials", args.trials.is_some()),
        ("--no-ablations", args.no_ablations),
        ("--by", args.by.is_some()),
        ("--marks", args.marks.is_some()),
        ("--top", args.top.is_some()),
    ];
    for (flag, is_given) in other_flags {
        ensure!(!is_given, "{flag} is not for the feature-learning task");
    }
    let config = args.predicting.config()?;
    let mut outputs = Outputs::new(args.files.iter().chain(&config.input_files()));
    let html_file = args.html.as_deref().map(|path| outputs.claim(path, "html")).transpose()?;

    let mut fits = Vec::new();
    let mut leads = Vec::new();
    let mut provenance = Provenance::with_config(&config);
    provenance.add("models", task_report::MODELS);
    for RecordedSubject { path, subject, settings } in trials::read_recordings(&args.files)? {
        let features = settings.task.features;
        let recorded = settings.task.parameters();
        let task = config.apply(settings)?.task;
        let name = &subject.name;
        ensure!(task.features == features, "{name} has {features} features, but the config has {}", task.features);
        let origin = if task.parameters() == recorded { "as recorded" } else { "from the config" };
        let parameters = format!("h {}, p_r {} and n {}, {origin}", task.h, task.p_r, task.n);
        provenance.add_file(&path, vec![("parameters", parameters)]);
        let trials = subject.games.iter().map(Vec::len).sum();
        let trials_with_looking = subject.trials_with_looking();
        let fit = fit_subject(subject, features, Fixed::from(task.parameters()));
        leads.push(Leads::of(std::slice::from_ref(&fit), trials, trials_with_looking));
        fits.push(fit);
    }
    let trials = leads.iter().map(|leads| leads.trials).sum();
    let trials_with_looking = leads.iter().map(|leads| leads.trials_with_looking).sum();
    let pooled = Leads::of(&fits, trials, trials_with_looking);

    let lead_table = lead_table(&fits, &leads);
    let logliks = task_report::loglik_table(&fits);
    let parameters = task_report::parameter_table(&fits);
    let finding = finding(&pooled);
    if let Some(html_file) = html_file {
        let mut page = Page::new("gazecast: scores on the feature-learning task").explaining(&[terms::TASK]);
        page.finding(&finding).text(RIVAL);
        provenance.add_to(&mut page);
        page.heading("The filter's lead").table(&lead_table).heading("Each subject's winner").table(&logliks);
        task_charts::add_lead_charts(&mut page, &fits);
        page.heading("Each subject's parameters").table(&parameters);
        html_file.write(page.html())?;
    }
    if args.json {
        let subjects: Vec<Scored> = fits.iter().zip(&leads).map(|(fits, leads)| Scored { fits, leads }).collect();
        return say(provenance.added_to(json!({"finding": finding, "subjects": subjects, "pooled": pooled})));
    }
    let text = format!("{finding}\n{RIVAL}\n\n{provenance}\n\n{lead_table}\n\n{logliks}\n\n{parameters}");
    say(explained(&text, &[terms::TASK]))
}

#[derive(Serialize)]
struct Scored<'a> {
    #[serde(flatten)]
    fits: &'a SubjectFits,
    #[serde(flatten)]
    leads: &'a Leads,
}

fn lead_table(fits: &[SubjectFits], leads: &[Leads]) -> Table {
    let mut table = Table::new(["subject", "trials", "with looking", "bits over frl", "bits over control"]);
    for (fit, leads) in fits.iter().zip(leads) {
        table.row([
            fit.subject.to_string(),
            leads.trials.to_string(),
            leads.trials_with_looking.to_string(),
            format!("{:+.3}", leads.bits_over_frl),
            format!("{:+.3}", leads.bits_over_control),
        ]);
    }
    table
}

fn finding(Leads { trials_with_looking, bits_over_frl, bits_over_control, .. }: &Leads) -> String {
    format!(
        "Over {trials_with_looking} trials with looking, the filter scores {bits_over_frl:+.3} bits a trial against \
         frl, and {bits_over_control:+.3} against the control."
    )
}
