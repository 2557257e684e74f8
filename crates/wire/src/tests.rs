use std::path::Path;

use gaze::{Batch, RawSample};
use outlook::{Object, Visibility};
use pacman::testing::any_board;
use pacman::{Frame, Phase};
use predictor::{Event, ObjectsFrame};
use proptest::prelude::*;
use serde_json::{Value, json};
use units::{GameTime, Label, Pixel};

use super::output::{Inputs, Output};
use super::*;

/// Each golden message's name and bytes.
fn golden() -> Vec<(String, Vec<u8>)> {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../proto/golden").read_dir().unwrap();
    let named = |path: &Path| (path.file_name().unwrap().to_string_lossy().into_owned(), std::fs::read(path).unwrap());
    let mut files: Vec<_> = files.map(|file| named(&file.unwrap().path())).collect();
    files.sort();
    files
}

/// What a message means to this crate, as JSON.
fn meaning(name: &str, bytes: &[u8]) -> Value {
    if name.starts_with("request") {
        return json!(Command::decode(bytes).unwrap());
    }
    let (topic, body) = if name.starts_with("reply") { ("reply", bytes) } else { split(bytes, None).unwrap() };
    if Message::TOPICS.contains(&topic) {
        return json!(Message::decode(topic, body).unwrap());
    }
    match Output::decode(topic, body).unwrap() {
        Some(output) => json!(output),
        None => rmp_serde::from_slice(body).unwrap(),
    }
}

/// Whether `found` has all that is `expected`. It may have more keys, and a list of one may stand for its element.
fn holds(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (_, Value::Object(keys)) => keys.iter().all(|(key, value)| holds(&found[key], value)),
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(found, expected)| holds(found, expected))
        }
        (Value::Array(found), _) => matches!(&found[..], [only] if holds(only, expected)),
        (Value::Number(found), _) => found.as_f64() == expected.as_f64(),
        _ => found == expected,
    }
}

#[test]
fn golden_messages_mean_what_their_json_says() {
    let files = golden();
    assert!(files.len() > 30);
    for (name, bytes) in files.iter().filter(|(name, _)| name.ends_with(".bin")) {
        let twin = format!("{}.json", name.split('.').next().unwrap());
        let (_, json) = files.iter().find(|(name, _)| *name == twin).unwrap();
        let expected: Value = serde_json::from_slice(json).unwrap();
        assert!(holds(&meaning(name, bytes), &expected), "{name}");
        if name == "status.bin" {
            assert_eq!(serde_json::from_value::<Inputs>(expected["inputs"].clone()).unwrap().game.rejected, 1);
        }
    }
}

/// The value as Python 2 packs it, with all its text as bin.
fn with_text_as_bin(value: rmpv::Value) -> rmpv::Value {
    use rmpv::Value::{Array, Binary, Map, String};
    match value {
        String(text) => Binary(text.into_bytes()),
        Array(items) => Array(items.into_iter().map(with_text_as_bin).collect()),
        Map(map) => Map(map.into_iter().map(|(key, item)| (with_text_as_bin(key), with_text_as_bin(item))).collect()),
        other => other,
    }
}

#[test]
fn every_golden_input_means_the_same_with_its_text_as_bin() {
    let repacked = |body: &[u8]| encode_body(&with_text_as_bin(rmp_serde::from_slice(body).unwrap()));
    let mut compared = 0;
    for (name, bytes) in golden().iter().filter(|(name, _)| name.ends_with(".bin")) {
        if name.starts_with("request") {
            assert_eq!(Command::decode(&repacked(bytes)), Command::decode(bytes), "{name}");
            compared += 1;
        } else if let Ok((topic, body)) = split(bytes, None)
            && Message::TOPICS.contains(&topic)
        {
            assert_eq!(Message::decode(topic, &repacked(body)), Message::decode(topic, body), "{name}");
            compared += 1;
        }
    }
    assert!(compared > 10);
}

#[test]
fn a_length_that_the_bytes_do_not_back_is_refused_before_anything_is_allocated() {
    // The markers of a list, a map, text, bin and an extension, each with a length of 32 bits.
    for claim in [0xdd, 0xdf, 0xdb, 0xc6, 0xc9] {
        assert!(Message::decode("frame", &[0x81, 0xa1, b'a', claim, 0xff, 0xff, 0xff, 0xff, 0]).is_err());
    }
}

fn any_label() -> impl Strategy<Value = Label> {
    prop_oneof![any::<i64>().prop_map(Label::Number), ".{0,20}".prop_map(Label::Text)]
}

fn any_objects() -> impl Strategy<Value = ObjectsFrame> {
    let visibility = prop::sample::select(vec![Visibility::Drawn, Visibility::Hidden]);
    let object = (any_label(), "[ab]{0,2}", -1e4..1e4, -1e4..1e4, 0.0..99.0, visibility).prop_map(
        |(id, kind, x, y, radius_px, visibility)| Object {
            id,
            kind: kind.into(),
            at: Pixel(x, y),
            radius_px,
            visibility,
        },
    );
    (0..1u64 << 62, -1e9..1e9, any_label(), prop::collection::vec(object, 0..8)).prop_map(|(seq, t, trial, objects)| {
        ObjectsFrame { seq, t: GameTime(t), trial, phase: Phase::Playing, tag: None, objects }
    })
}

fn any_message() -> impl Strategy<Value = Message> {
    let time = || -1e9..1e9;
    let phase = prop::sample::select(vec![Phase::Playing, Phase::Frozen, Phase::Died, Phase::Won, Phase::Aborted]);
    let frame = (0..1u64 << 62, time(), any_label(), any_board(), prop::option::of(any_label()), phase).prop_map(
        |(seq, t, trial, board, game, phase)| Frame { game, phase, ..Frame::new(seq, GameTime(t), trial, board) },
    );
    let sample = (time(), prop::option::of((-1e4..1e4, -1e4..1e4)), prop::option::of(0.0..1e4))
        .prop_map(|(t, at, pupil)| RawSample { t, at: at.map(|(x, y)| Pixel(x, y)), pupil });
    let gaze = (prop::collection::vec(sample, 0..20), prop::option::of(0..1000u64), any::<bool>())
        .prop_map(|(samples, seq, in_game_time)| Batch { samples, seq, in_game_time });
    let event = (time(), ".{0,20}", prop::option::of(0.0..9.0)).prop_map(|(t, label, span)| Event {
        t: GameTime(t),
        label,
        attention_seq: None,
        data: span.map(|span: f64| Tag(span.into()).into()),
        exclude: span.map(|span: f64| [GameTime(t), GameTime(t + span)]),
    });
    prop_oneof![
        frame.prop_map(Message::Frame),
        any_objects().prop_map(Message::Objects),
        gaze.prop_map(Message::Gaze),
        event.prop_map(Message::Event)
    ]
}

fn decode(bytes: &[u8]) -> Result<Message> {
    split(bytes, None).and_then(|(topic, body)| Message::decode(topic, body))
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(512))]

    #[test]
    fn a_message_survives_the_wire_and_no_part_of_it_passes(message in any_message(), cut: prop::sample::Index) {
        let bytes = message.encode();
        prop_assert_eq!(decode(&bytes), Ok(message));
        prop_assert!(decode(&bytes[..cut.index(bytes.len())]).is_err());
    }

    #[test]
    fn a_garbled_message_is_taken_or_refused_in_one_line(
        message in any_message(),
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        let mut bytes = message.encode();
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        if let Err(error) = decode(&bytes) {
            prop_assert!(!error.is_empty() && !error.contains(char::is_control), "{error:?}");
        }
    }
}
