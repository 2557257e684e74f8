//! Outlooks, of a made-up chase and of simulated Pac-Man.

use std::sync::LazyLock;

use outlook::{Model, Plan, TrainingTask};
use serde::{Deserialize, Serialize};
use units::{Note, Pixel};

use super::causality::{in_order, with_late_frames};
use super::*;
use crate::output::Outlook;

/// Barely trained, but every input moves its outputs.
pub static MODEL: LazyLock<Arc<Model>> = LazyLock::new(|| {
    let mut run = Run::new();
    run.predictor = Predictor::new(Settings { outlook_model: Some(untrained()), ..chase::settings() }, None).unwrap();
    run.predictor.start_examples(0.1);
    let examples = run.play(&chase::play(10.0, 100.0)).predictor.take_examples().unwrap();
    let task = TrainingTask { examples: vec![examples], weight: 1.0, disguised: 0.5 };
    Arc::new(outlook::train(&[task], None, Plan { steps: 5, rate: 0.05, seed: 1 }, &mut |_, _| {}))
});

fn untrained() -> Arc<Model> {
    Arc::new(outlook::train(&[], None, Plan { steps: 0, rate: 0.0, seed: 1 }, &mut |_, _| {}))
}

#[derive(Serialize, Deserialize)]
pub struct Tag(Vec<u8>);

impl From<Note> for Tag {
    fn from(note: Note) -> Self {
        Self(note.0)
    }
}

impl From<Tag> for Note {
    fn from(tag: Tag) -> Self {
        Self(tag.0)
    }
}

impl Run {
    fn with_model() -> Self {
        let settings = Settings { outlook_model: Some(Arc::clone(&MODEL)), ..chase::settings() };
        Self { predictor: Predictor::new(settings, None).unwrap(), ..Self::new() }
    }

    fn outlooks(&self) -> Vec<&Outlook> {
        let mut outlooks = Vec::new();
        for output in &self.outputs {
            if let Output::Outlook(outlook) = output {
                outlooks.push(&**outlook);
            }
        }
        outlooks
    }

    pub fn saved(&self) -> Vec<u8> {
        rmp_serde::to_vec_named(&stored::State::<Tag>::from(self.predictor.snapshot())).unwrap()
    }

    /// Goes on in a new predictor, which knows only what is in `saved`.
    fn resume(&mut self, saved: &[u8]) -> Result<(), DamagedState> {
        let state: stored::State<Tag> = rmp_serde::from_slice(saved).map_err(|_| DamagedState)?;
        self.predictor = Self::with_model().predictor;
        self.predictor.restore(state.into())
    }
}

fn frame_count(messages: &[(f64, Input)]) -> usize {
    messages.iter().filter(|(_, message)| matches!(message, Input::Frame(_) | Input::Objects(_))).count()
}

/// The same play, `seconds` later by the wall's clock alone.
fn arriving_later(mut messages: Vec<(f64, Input)>, seconds: f64) -> Vec<(f64, Input)> {
    messages.iter_mut().for_each(|(arrival, _)| *arrival += seconds);
    messages
}

/// Joins each run of up to `size` gaze messages into one, sent at the time of the first, and so ahead of frames.
fn in_early_batches(messages: Vec<(f64, Input)>, size: usize) -> Vec<(f64, Input)> {
    let mut joined: Vec<(f64, Input)> = Vec::new();
    let mut open = 0;
    for (t, message) in messages {
        match (joined.get_mut(open), message) {
            (Some((_, Input::Gaze(batch))), Input::Gaze(more)) if batch.samples.len() < size => {
                batch.samples.extend(more.samples);
            }
            (_, message) => {
                if matches!(message, Input::Gaze(_)) {
                    open = joined.len();
                }
                joined.push((t, message));
            }
        }
    }
    joined
}

#[test]
fn no_outlook_changes_when_later_gaze_overtakes_its_frame() {
    let pacman = in_order(5).into_iter().take_while(|(t, _)| *t < 12.0).collect();
    for messages in [chase::play(12.0, 250.0), pacman] {
        let mut prompt = Run::with_model();
        let expected = prompt.play(&messages).outlooks();
        assert_eq!(expected.len(), frame_count(&messages));
        assert!(expected.iter().filter(|outlook| outlook.forecast.now.object.is_some()).count() > 100);

        let disorders = [
            with_late_frames(messages.clone(), &[0.0, 0.003, 0.04]),
            with_late_frames(messages.clone(), &[2.5]),
            in_early_batches(messages.clone(), 7),
            in_early_batches(messages.clone(), 400),
        ];
        for disordered in disorders {
            assert!(Run::with_model().play(&disordered).outlooks() == expected);
        }
    }
}

#[test]
fn a_sample_with_a_frames_own_stamp_is_its_now() {
    let messages = chase::play(0.12, 100.0);
    let mut run = Run::with_model();
    let at_a_tenth = run.play(&messages).outlooks()[6];
    let Some((_, Input::Gaze(gaze))) = messages.iter().find(|(t, _)| *t == at_a_tenth.frame_t.0) else { panic!() };
    let Pixel(x, y) = gaze.samples[0].at.unwrap();
    let Pixel(now_x, now_y) = at_a_tenth.forecast.now.at_px.unwrap();
    assert!((now_x - x).abs() < 1e-9 && (now_y - y).abs() < 1e-9);
}

#[test]
fn a_saved_state_changes_no_outlook() {
    let mut with_sprites = simulated(6.0, 100.0, 2);
    for (t, message) in &mut with_sprites {
        if let Input::Frame(frame) = message {
            frame.sprites.ghosts_px[0] = Some(Pixel(700.0 + 20.0 * *t, 300.0));
            frame.sprites.hidden_ghosts[1] = *t % 2.0 < 1.0;
        }
    }
    for messages in [chase::play(12.0, 100.0), simulated(12.0, 100.0, 2), with_sprites] {
        let mut whole = Run::with_model();
        let mut pieced = Run::with_model();
        whole.play(&messages);
        for piece in messages.chunks(messages.len() / 13) {
            let saved = pieced.play(piece).saved();
            let frame = pieced.predictor.frame().cloned();
            pieced.resume(&saved).unwrap();
            assert_eq!(pieced.predictor.frame(), frame.as_ref());
        }
        assert_eq!(whole.outlooks().len(), frame_count(&messages));
        assert!(pieced.outputs == whole.outputs);
    }
}

#[test]
fn a_saved_state_knows_where_the_stream_of_objects_was() {
    let mut run = Run::with_model();
    let saved = run.play(&chase::play(1.0, 100.0)).saved();
    run.resume(&saved).unwrap();
    let snapshot = run.predictor.snapshot();
    assert_eq!(snapshot.last_frame_t(), Some(chase::frame(59).t));
    assert_eq!(snapshot.last_objects().map(|(stamp, _)| stamp.seq), Some(59));
    let refusal = Refusal::OutOfOrder { topic: "objects", seq: 58, last: 59 };
    assert_eq!(run.try_give(Input::Objects(chase::frame(58))), Err(refusal));
}

#[test]
fn a_damaged_state_is_refused() {
    let damages: [fn(&mut rmpv::Value); 4] = [
        |watcher| *field(watcher, "focus looking_s") = rmpv::Value::Array(Vec::new()),
        |watcher| *field(watcher, "focus filter belief") = rmpv::Value::Array(Vec::new()),
        |watcher| *field(watcher, "learned kinds met") = rmpv::Value::Array(Vec::new()),
        |watcher| *field(watcher, "learned tunings") = rmpv::Value::Array(Vec::new()),
    ];
    let mut run = Run::with_model();
    let saved = run.play(&chase::play(3.0, 100.0)).saved();
    for damage in damages {
        let mut state: rmpv::Value = rmp_serde::from_slice(&saved).unwrap();
        damage(field(&mut state, "memory outlooks watcher"));
        let bytes = rmp_serde::to_vec(&state).unwrap();
        let state: stored::State<Tag> = rmp_serde::from_slice(&bytes).unwrap();
        assert_eq!(run.predictor.restore(state.into()), Err(DamagedState));
    }
}

/// `path` is keys, with spaces between them.
fn field<'a>(value: &'a mut rmpv::Value, path: &str) -> &'a mut rmpv::Value {
    path.split(' ').fold(value, |value, key| {
        let rmpv::Value::Map(entries) = value else { panic!("{key} is not in a map") };
        &mut entries.iter_mut().find(|(name, _)| name.as_str() == Some(key)).unwrap().1
    })
}

#[test]
fn outlooks_change_no_other_output_and_attention_leaves_first() {
    let messages = simulated(30.0, 100.0, 2);
    let mut without = Run::new();
    let mut with = Run::with_model();
    let player = without.predictor.settings().player.clone();
    with.predictor = Predictor::new(Settings { player, ..with.predictor.settings().clone() }, None).unwrap();
    assert!(without.play(&messages).story().len() > 5);
    with.play(&messages).story();
    assert!(without.outlooks().is_empty());
    assert!(with.outputs.iter().filter(|output| !matches!(output, Output::Outlook(_))).eq(&without.outputs));

    let mut outlook_t = None;
    for output in &with.outputs {
        match output {
            Output::Outlook(outlook) => outlook_t = Some(outlook.frame_t),
            Output::Attention(attention) => assert!(outlook_t < Some(attention.frame_t)),
            _ => {}
        }
    }
}

fn forecasts(outlooks: &[&Outlook]) -> Vec<outlook::Forecast> {
    outlooks.iter().map(|outlook| outlook.forecast.clone()).collect()
}

#[test]
fn a_reset_forgets_the_player_and_a_restart_of_the_clock_does_not() {
    // With the first frame before any gaze, nothing of the old clock can be mistaken for the new.
    let messages = chase::play(6.0, 100.0).split_off(1);
    let again = arriving_later(messages.clone(), 7.0);
    let frames = frame_count(&messages);
    let mut restarted = Run::with_model();
    let mut reset = Run::with_model();
    let restarted = restarted.play(&messages).play(&again).outlooks();
    let reset = reset.play(&messages).give(Input::Reset).play(&again).outlooks();

    assert!(forecasts(&reset[frames..]) == forecasts(&reset[..frames]));
    assert!(forecasts(&restarted[frames..]) != forecasts(&restarted[..frames]));
    for (second, first) in restarted[frames..].iter().zip(&restarted) {
        assert_eq!(second.forecast.now, first.forecast.now);
    }
    assert!(reset.iter().map(|outlook| outlook.seq).eq(1..=2 * frames as u64));
}

#[test]
fn a_frame_with_a_repeated_id_is_refused_and_changes_nothing() {
    let messages = chase::play(2.0, 100.0);
    let (before, after) = messages.split_at(messages.len() / 2);
    let mut twins = chase::frame(60);
    twins.objects[2].id = twins.objects[0].id.clone();
    let mut run = Run::with_model();
    assert_eq!(run.play(before).try_give(Input::Objects(twins)), Err(Refusal::RepeatedId { id: "prey".into() }));
    assert!(run.play(after).outputs == Run::with_model().play(&messages).outputs);
}

#[test]
fn a_rig_may_go_from_pacman_to_objects_and_back() {
    let mut run = Run::with_model();
    run.walk(&CROSSING[..2]);
    run.give(Input::Objects(ObjectsFrame { t: GameTime(100.6), ..chase::frame(0) }));
    assert_eq!(run.outcomes()[0].end, Ending::Ended);
    assert!(run.predictor.frame().is_none());
    assert_eq!(run.walk(&CROSSING).story(), [ENDED, CROSSED]);

    let kinds_of = |outlook: &&Outlook| {
        let kinds: Vec<&str> = outlook.forecast.belief.iter().map(|(kind, _)| &**kind).collect();
        kinds.join(" ")
    };
    let kinds: Vec<String> = run.outlooks().iter().map(kinds_of).collect();
    assert_eq!(kinds, ["pacman", "pacman", "prey hunter den", "pacman", "pacman", "pacman", "pacman"]);
}

#[test]
fn a_ghost_is_looked_at_where_it_is_drawn_and_not_while_it_is_hidden() {
    let junction_px = Screen::default().pixel(Tile::new(6, 6).centre());
    let looked_at = |tile: [i16; 2], drawn_px: Option<Pixel>, is_hidden: bool| {
        let mut run = Run::with_model();
        run.frame.board.ghosts[0] = Some(pacman::Ghost { tile: tile.into(), mode: pacman::GhostMode::Scared });
        run.frame.sprites.ghosts_px[0] = drawn_px;
        run.frame.sprites.hidden_ghosts[0] = is_hidden;
        let forecast = &run.look(99.5, 0.5).walk(&[[21, 6]]).outlooks()[0].forecast;
        let is_listed = forecast.ahead.iter().any(|ahead| ahead.kinds.iter().any(|(kind, _)| &**kind != "pacman"));
        assert_eq!(is_listed, !is_hidden);
        forecast.now.object.as_ref().map(|(id, kind)| format!("{id} {kind}"))
    };
    let ghost = Some("ghost1 scared_ghost".to_owned());
    assert_eq!(looked_at([6, 6], None, false), ghost);
    assert_eq!(looked_at([6, 6], None, true), None);
    assert_eq!(looked_at([12, 6], None, false), None);
    assert_eq!(looked_at([12, 6], Some(junction_px), false), ghost);
}

/// Pac-Man's place and his way ahead on each frame, in tiles, as he crosses each tile of `path` in 25 frames.
fn glide_along(path: &[[i16; 2]], scene: &mut crate::outlooks::maze_scene::MazeScene) -> Vec<[units::Point; 2]> {
    let screen = Screen::default();
    let maze = Maze::default();
    let mut places = Vec::new();
    for seq in 0..25 * path.len() {
        let board = Board { pacman: path[seq / 25].into(), ..Board::default() };
        let frame = Frame::new(seq as u64, GameTime(seq as f64 / 60.0), Label::Number(1), board);
        let [pacman, way_ahead] = scene.objects(&frame, Some(1.0 / 60.0), &maze, screen) else { panic!() };
        places.push([pacman, way_ahead].map(|object| screen.point(object.at)));
    }
    places
}

#[test]
fn an_actor_glides_across_its_tiles_and_round_a_corner() {
    let path = [[4, 2], [3, 2], [2, 2], [1, 2], [1, 3], [1, 4]];
    let places = glide_along(&path, &mut Default::default());
    // His first tile shows no heading. After it he moves a pixel on each frame.
    for pair in places[25..].windows(2) {
        let step = pair[1][0] - pair[0][0];
        assert!((step.x.abs() + step.y.abs() - 1.0 / 25.0).abs() < 1e-9, "{pair:?}");
    }
}

#[test]
fn the_way_ahead_takes_an_expected_turn_only_until_it_is_made() {
    let junction = Tile::new(6, 6);
    let mut scene = crate::outlooks::maze_scene::MazeScene::default();
    let way_ahead = |places: Vec<[units::Point; 2]>| Tile::containing(places[places.len() - 12][1]);
    assert_eq!(way_ahead(glide_along(&CROSSING[..2], &mut scene.clone())), junction);
    scene.expected_turn = Some((junction, Direction::Up));
    assert_eq!(way_ahead(glide_along(&CROSSING[..2], &mut scene.clone())), Tile::new(6, 3));
    glide_along(&CROSSING, &mut scene);
    assert_eq!(scene.expected_turn, None);
}

#[test]
fn a_rehearsal_says_what_the_frame_then_does_where_no_network_is_needed() {
    let mut run = Run::with_model();
    run.walk(&[[2, 6], [3, 6]]);
    let mut rehearsed = Vec::new();
    let input = Input::Frame(run.frame.clone());
    run.predictor.rehearse(Arrival::from_seconds(run.now), &input, &mut |output| rehearsed.push(output));
    run.outputs.clear();
    assert!(rehearsed.len() == 1 && run.give(input).outputs == rehearsed);
}
