//! Training, and what is learned as it runs.

use rand::RngExt;

use super::*;
use crate::degrees::Degrees;
use crate::mixture::Mixture;
use crate::situation::Situation;

/// Of an eye that follows the prey.
fn examples() -> Examples {
    let mut bench = Bench { examples: Some(Examples::new(0.05)), ..Bench::new() };
    bench.play(0.0..20.0, prey);
    bench.examples.unwrap()
}

/// Both losses at two horizons. Their gradient is added to `gradient`.
fn loss(network: &Network, situation: &Situation, gradient: &mut Network) -> f32 {
    let encoded = network.encode(situation);
    let mut total = 0.0;
    let mut horizons = Vec::new();
    let beside_the_hunter = situation.objects[1].at + Degrees::new(0.5, -1.0);
    let truths = [(0.07, situation.gaze() + Degrees::new(0.4, 0.3), None), (0.4, beside_the_hunter, Some(1))];
    for (horizon_s, gaze, looked_at) in truths {
        let decoded = network.decode(&encoded, horizon_s);
        let mixture = Mixture::new(situation, &decoded.outputs, horizon_s);
        let (gaze_loss, mut slopes) = mixture.gaze_loss(gaze);
        total += gaze_loss + mixture.look_loss(looked_at, 0.5, &mut slopes);
        horizons.push((decoded, slopes));
    }
    network.backward(gradient, &encoded, &horizons);
    total
}

#[test]
fn backpropagation_agrees_with_finite_differences() {
    const STEP: f32 = 1e-3;
    /// The weights are tried in blocks of this many, which is smaller than all but the smallest layers.
    const BLOCK: usize = 256;
    let mut situation = examples().all[100].situation.clone();
    situation.objects[0].known_kind = Some(0);
    let mut network = random_model(3).network;
    network.add_kind();
    // Larger weights give slopes that stand well above the rounding of the loss.
    network.each_row(|row| row.iter_mut().for_each(|weight| *weight *= 1.4));
    let weights = network.weights();
    let mut gradient = Network::zeros(1);
    loss(&network, &situation, &mut gradient);
    let slopes = gradient.weights();

    let mut loss_with = |index: usize, change: f32| {
        let mut changed = weights.clone();
        changed[index] += change;
        network.set_weights(&changed);
        loss(&network, &situation, &mut gradient)
    };
    let mut tried = Vec::new();
    for start in (0..weights.len()).step_by(BLOCK) {
        // The steepest shows a wrong slope, and the block's last a missing one.
        let block = start..weights.len().min(start + BLOCK);
        tried.push(block.end - 1);
        tried.extend(block.max_by(|&a, &b| slopes[a].abs().total_cmp(&slopes[b].abs())));
    }
    let steep = tried.iter().filter(|&&index| slopes[index].abs() > 0.02).count();
    assert!(steep > 100, "only {steep} of {} slopes are steep enough to check", tried.len());
    for index in tried {
        let [below, at, above] = [-STEP, 0.0, STEP].map(|change| loss_with(index, change));
        // A rectifier may switch within the step, but then only on one side.
        let measured = [(at - below) / STEP, (above - below) / (2.0 * STEP), (above - at) / STEP];
        let agrees = |slope: &f32| (slope - slopes[index]).abs() < 0.002 + 0.02 * slopes[index].abs();
        assert!(measured.iter().any(agrees), "weight {index}: {measured:?}, and not {}", slopes[index]);
    }
}

#[test]
fn training_follows_its_seed_and_lowers_the_loss() {
    let tasks = [TrainingTask { examples: vec![examples()], weight: 1.0, disguised: 0.3 }];
    let briefly = |seed| train(&tasks, None, Plan { steps: 3, rate: 0.01, seed }, &mut |_, _| {});
    assert_eq!(briefly(1), briefly(1));
    assert_ne!(briefly(1), briefly(2));

    let mut losses = Vec::new();
    let model = train(&tasks, None, Plan { steps: 80, rate: 0.01, seed: 1 }, &mut |_, loss| losses.push(loss));
    assert!(losses[losses.len() - 1] < losses[0] - 1.0, "{losses:?}");
    assert_eq!(model.kinds().len(), 3);

    let forecast = Bench { model, ..Bench::new() }.play(30.0..32.0, prey).pop().unwrap();
    let (likeliest, chance) = &forecast.ahead[1].objects[0];
    assert!(likeliest.to_string() == "a" && *chance > 0.8, "{forecast:?}");
}

#[test]
fn no_example_is_scored_on_gaze_in_or_across_an_excluded_span() {
    let mut examples = examples();
    examples.exclude([GameTime(5.0), GameTime(6.0)]);
    let mut rng = Pcg64::seed_from_u64(0);
    let mut scored = 0;
    for example in &examples.all {
        let Some(truth) = examples.draw_truth(example, [0.3, 1.0], &mut rng) else { continue };
        let then = example.t + f64::from(truth.horizon_s);
        assert!(then < 5.0 || example.t > 6.0);
        assert!((truth.gaze - DISPLAY.degrees(prey(then))).length() < 0.2);
        scored += 1;
    }
    assert!(scored > examples.len() * 3 / 4);
}

#[test]
fn an_excluded_span_teaches_nothing_even_if_it_is_given_afterwards() {
    // In the span the eye is on the den, or on the hunter. Learning is read when the span's lessons are all due.
    let learned = |distractor: usize, excluded_at_s: Option<f64>| {
        let gaze = |t: f64| chase(t)[if (4.0..5.0).contains(&t) { distractor } else { 0 }].at;
        let mut bench = Bench::new();
        let pause_s = excluded_at_s.unwrap_or(0.0);
        bench.play(0.0..pause_s, gaze);
        if excluded_at_s.is_some() {
            bench.exclusions.add([GameTime(3.99), GameTime(5.0)]);
        }
        bench.play(pause_s..7.0, gaze);
        let lessons::Learned { player, kinds, tunings, .. } = &bench.watcher.learned;
        assert!(player.lessons > 30.0);
        format!("{player:?} {kinds:?} {tunings:?}")
    };
    assert_ne!(learned(1, None), learned(2, None));
    for excluded_at_s in [1.0, 4.9] {
        assert_eq!(learned(1, Some(excluded_at_s)), learned(2, Some(excluded_at_s)));
    }
}

#[test]
fn with_learning_off_nothing_is_learned() {
    let mut bench = Bench::new();
    bench.settings.learn = false;
    bench.play(0.0..5.0, prey);
    let learned = &bench.watcher.learned;
    assert!(learned.player.lessons == 0.0 && learned.kinds.met.iter().all(|kind| kind.look_bias == 0.0));
}

#[test]
fn the_kind_that_is_followed_gains_belief_and_chance() {
    let forecasts = Bench::new().play(0.0..60.0, prey);
    let chance_of_prey =
        |forecast: &Forecast| forecast.ahead[0].kinds.iter().find(|(kind, _)| &**kind == "prey").unwrap().1;
    let last = &forecasts[forecasts.len() - 1];
    assert!(chance_of_prey(&forecasts[10]) < 0.2 && chance_of_prey(last) > 0.4, "{last:?}");
    assert!(&*last.belief[0].0 == "prey" && last.belief[0].1 > 0.8, "{last:?}");
}

/// ln of the forecast's density at `gaze`, per square pixel.
fn log_density(ahead: &Ahead, Pixel(x, y): Pixel) -> f64 {
    let mut density = ahead.anywhere / (DISPLAY.size_px[0] * DISPLAY.size_px[1]);
    for one in &ahead.mixture {
        let z_squared = ((x as f32 - one.x) / one.sd_x).powi(2) + ((y as f32 - one.y) / one.sd_y).powi(2);
        density += f64::from(one.weight * (-z_squared / 2.0).exp() / (std::f32::consts::TAU * one.sd_x * one.sd_y));
    }
    density.ln()
}

#[test]
fn tuning_widens_a_forecast_that_is_too_narrow() {
    const FRAMES: usize = 6000;
    const JUDGED: usize = 1000;
    let mut rng = Pcg64::seed_from_u64(0);
    let noisy = |_| Pixel(600.0 + rng.random_range(-12.0..12.0), 400.0 + rng.random_range(-12.0..12.0));
    let gaze: Vec<Pixel> = (0..FRAMES).map(noisy).collect();
    let mut bench = Bench::new();
    // With no weights, the narrowest Gaussian has a spread of 0.15°. The eye's is 0.33° from one sample to another.
    bench.model.network = Network::zeros(0);
    let forecasts = bench.play(0.0..FRAMES as f64 * FRAME_S, |t| gaze[(t / FRAME_S).round() as usize]);

    // The first horizon is five frames on.
    let mean_nats = |from: usize, count: usize| {
        let scores = (from..from + count).map(|frame| log_density(&forecasts[frame].ahead[0], gaze[frame + 5]));
        scores.sum::<f64>() / count as f64
    };
    let before = mean_nats(0, 100);
    let after = mean_nats(FRAMES - JUDGED - 5, JUDGED);
    assert!(after > before + 0.5, "from {before} to {after}");
    let tuning = bench.watcher.learned.tunings[0];
    assert!(tuning.log_spreads[0] > 0.1 && tuning.log_spreads[2] < 0.0, "{tuning:?}");
}
