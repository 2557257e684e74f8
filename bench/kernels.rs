//! The pieces of a prediction, each in a warm loop on simulated play: `cargo bench`.
//!
//! Each benchmark times one call: the network on a junction, the filter on a trial, or the decoder on a message. They
//! are for comparing two versions of the code. The daemon meets colder caches, and `gazecast bench` measures that.
//! `src/cli/bench/workloads.rs` prepares the inputs.

use divan::Bencher;
use gazecast::workloads;

fn main() {
    divan::main();
}

#[divan::bench(args = ["native", "ort", "tract"], sample_count = 500)]
fn inference(bencher: Bencher, engine: &str) {
    match workloads::inference(engine) {
        Ok(work) => bencher.bench_local(work),
        Err(error) => eprintln!("skipped: {error:#}"),
    }
}

/// Features and remembered trials: the paper's task at both ends of its grid, and the most features there can be.
#[divan::bench(args = [(9, 0), (9, 6), (64, 6)])]
fn filter_update(bencher: Bencher, (features, n): (usize, usize)) {
    bencher.bench_local(workloads::filter_update(features, n));
}

#[divan::bench(args = ["frame", "gaze"])]
fn decode(bencher: Bencher, topic: &str) {
    bencher.bench_local(workloads::decoding(topic));
}
