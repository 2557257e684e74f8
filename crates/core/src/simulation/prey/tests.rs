use std::collections::BTreeSet;

use pacman::Phase;

use super::*;

fn play(seed: u64, duration_s: f64) -> impl Iterator<Item = (f64, Input)> {
    PreyRig::new(seed, 1000.0, 4).take_while(move |&(due_s, _)| due_s < duration_s)
}

#[test]
fn the_seed_decides_the_play_and_inputs_come_in_order() {
    assert!(play(1, 3.0).eq(play(1, 3.0)));
    assert!(play(1, 3.0).ne(play(2, 3.0)));
    assert!(play(1, 3.0).is_sorted_by_key(|(due_s, _)| due_s));
}

#[test]
fn trials_have_two_or_three_prey_stay_on_the_screen_and_are_mostly_won() {
    let mut counts = BTreeSet::new();
    let mut endings = Vec::new();
    for (_, input) in play(0, 300.0) {
        let Input::Objects(frame) = input else { continue };
        counts.insert(frame.objects.iter().filter(|object| &*object.kind == "prey").count());
        for Object { at: Pixel(x, y), .. } in frame.objects {
            assert!((0.0..SIZE_PX[0]).contains(&x) && (0.0..SIZE_PX[1]).contains(&y));
        }
        if frame.phase.ends_trial() {
            endings.push(frame.phase);
        }
    }
    assert_eq!(counts, [0, 2, 3].into());
    let won = endings.iter().filter(|&&phase| phase == Phase::Won).count();
    assert!(endings.len() > 25 && (endings.len() / 2..endings.len()).contains(&won), "{endings:?}");
}

#[test]
fn the_eye_blinks_and_makes_saccades_at_a_primate_s_rates() {
    const DURATION_S: f64 = 60.0;
    let mut samples = Vec::new();
    for (_, input) in play(0, DURATION_S) {
        if let Input::Gaze(batch) = input {
            samples.extend(batch.samples.iter().map(|sample| sample.at));
        }
    }
    let lost_share = samples.iter().filter(|at| at.is_none()).count() as f64 / samples.len() as f64;
    assert!((0.01..0.06).contains(&lost_share), "{lost_share}");

    // Over 8 ms, so that the tracker's noise does not count as speed.
    let speed_deg_per_s = |span: &[Option<Pixel>]| match (span[0], span[8]) {
        (Some(from), Some(to)) => (to.0 - from.0).hypot(to.1 - from.1) / PX_PER_DEG / 0.008,
        _ => 0.0,
    };
    let speeds: Vec<f64> = samples.windows(9).map(speed_deg_per_s).collect();
    let saccades = speeds.windows(2).filter(|pair| pair[0] < 50.0 && pair[1] >= 50.0).count();
    assert!((1.0..4.0).contains(&(saccades as f64 / DURATION_S)), "{saccades}");
    assert!(speeds.iter().all(|&speed| speed < 900.0));
}
