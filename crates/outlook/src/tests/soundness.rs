//! Whatever comes in, a forecast is a distribution; and a model's file is read whole or refused.

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use super::*;

#[track_caller]
fn assert_sound(forecast: &Forecast, display: &Display) {
    let is_chance = |chance: f32| (0.0..=1.0).contains(&chance);
    assert!(forecast.belief.iter().all(|&(_, belief)| is_chance(belief)), "{forecast:?}");
    for ahead in &forecast.ahead {
        let weights: f64 = ahead.mixture.iter().map(|gaussian| f64::from(gaussian.weight)).sum();
        assert!(ahead.anywhere > 0.0 && (weights + ahead.anywhere - 1.0).abs() < 1e-9, "{ahead:?}");
        for &Gaussian { weight, x, y, sd_x, sd_y } in &ahead.mixture {
            assert!(is_chance(weight) && x.is_finite() && y.is_finite(), "{ahead:?}");
            assert!([sd_x, sd_y].iter().all(|sd| sd.is_finite() && *sd > 0.0), "{ahead:?}");
        }
        let Pixel(x, y) = ahead.peak_px;
        assert!((0.0..=display.size_px[0]).contains(&x) && (0.0..=display.size_px[1]).contains(&y), "{ahead:?}");
        assert!(ahead.objects.iter().map(|(_, chance)| chance).sum::<f32>() < 1.0001, "{ahead:?}");
        assert!(ahead.kinds.iter().all(|&(_, chance)| is_chance(chance)), "{ahead:?}");
    }
}

fn any_place(display: &Display, rng: &mut Pcg64) -> Pixel {
    let [x, y] = display.size_px.map(|size_px| {
        let extreme = *[0.0, -1e300, 1e300, 1e-300, -3.0].choose(rng).unwrap();
        if rng.random_bool(0.1) { extreme } else { rng.random_range(0.0..size_px) }
    });
    Pixel(x, y)
}

fn any_objects(display: &Display, rng: &mut Pcg64) -> Vec<Object> {
    let count = if rng.random_bool(0.02) { MOST_OBJECTS } else { *[0, 1, 3, 3, 3, 20, 100].choose(rng).unwrap() };
    let first_kind = rng.random_range(0..3) * 50;
    let mut objects = Vec::new();
    for number in 0..count {
        let mut object = object(&number.to_string(), &(first_kind + number).to_string(), any_place(display, rng));
        object.radius_px = *[0.0, 0.0, 20.0, 1e300].choose(rng).unwrap();
        object.visibility = if rng.random_bool(0.2) { Visibility::Hidden } else { Visibility::Drawn };
        objects.push(object);
    }
    objects
}

#[test]
fn any_input_gives_a_distribution() {
    let displays = [
        DISPLAY,
        Display { size_px: [16.0, 16.0], px_per_deg: [1000.0, 1000.0] },
        Display { size_px: [100_000.0, 100_000.0], px_per_deg: [1.0, 1.0] },
        Display { size_px: [16.0, 100_000.0], px_per_deg: [1000.0, 1.0] },
    ];
    let mut rng = Pcg64::seed_from_u64(0);
    for display in displays {
        // Weights ten times too large stand for a network that is far outside what it was fitted to.
        for gain in [1.0, 10.0] {
            let mut bench = Bench { display, ..Bench::new() };
            bench.model.network.each_row(|row| row.iter_mut().for_each(|weight| *weight *= gain));
            bench.settings.horizons = vec![0.01, 0.3, 1.0];
            // Only a clock that starts at 0 can take the tiniest steps.
            let mut steps_s = vec![0.0, 1e-44, 1e-30, 1e-12];
            steps_s.extend((0..300).map(|_| [0.0, 1e-9, 2e-4, 0.016, 0.016, 0.1, 0.1, 4.0].choose(&mut rng).unwrap()));
            let mut t = 0.0;
            for (frame, step_s) in steps_s.into_iter().enumerate() {
                t += step_s;
                let Pixel(x, y) = any_place(&display, &mut rng);
                // The view of gaze counts anything farther as lost.
                let gaze = Pixel(x.clamp(-9000.0, 9000.0), y.clamp(-9000.0, 9000.0));
                if frame > 20 {
                    bench.look(t, rng.random_bool(0.8).then_some(gaze));
                }
                let objects =
                    if frame < 4 { chase(frame as f64 / 20.0).into() } else { any_objects(&display, &mut rng) };
                assert_sound(&bench.show(t, &objects).unwrap(), &display);
                assert!(bench.watcher.is_whole());
            }
            assert!(bench.watcher.learned.tunings.iter().flat_map(|tuning| tuning.log_spreads).all(f32::is_finite));
        }
    }
}

#[test]
fn a_blink_and_a_silence_are_told_from_gaze() {
    let mut bench = Bench::new();
    assert!(!bench.show(0.0, &chase(0.0)).unwrap().gaze_ok);
    let seeing = bench.play(0.02..1.0, prey).pop().unwrap();
    assert!(seeing.gaze_ok && seeing.now.at_px.is_some() && seeing.now.object.is_some());
    bench.look(1.15, None);
    let blinking = bench.show(1.15, &chase(1.15)).unwrap();
    assert!(blinking.gaze_ok && blinking.now == Now::default());
    let silent = bench.show(9.0, &chase(9.0)).unwrap();
    assert!(!silent.gaze_ok && silent.now == Now::default());
    assert_sound(&silent, &DISPLAY);
}

#[test]
fn a_models_file_gives_back_the_model_and_a_bad_one_is_refused() {
    let mut model = random_model(2);
    model.kinds.push(KnownKind { name: "prey".into(), screen_px: DISPLAY.size_px });
    model.network.add_kind();
    let file = serde_json::to_value(&model).unwrap();
    assert_eq!(serde_json::from_value::<Model>(file.clone()).unwrap(), model);

    let with_first_weight = |weight: f32| {
        let mut bytes: Vec<u8> = serde_json::from_value(file["weights"].clone()).unwrap();
        bytes[..4].copy_from_slice(&weight.to_le_bytes());
        json!(bytes)
    };
    let damages: [(&str, Value, &str); 5] = [
        ("format", json!(2), "it has format 2"),
        ("kinds", json!([]), "bytes of weights, and should have"),
        ("weights", json!([0, 0, 0]), "it has 3 bytes of weights"),
        ("weights", with_first_weight(f32::NAN), "not a number"),
        ("weights", with_first_weight(-1e9), "far too large"),
    ];
    for (key, value, words) in damages {
        let mut damaged = file.clone();
        damaged[key] = value;
        let error = serde_json::from_value::<Model>(damaged).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
