//! The watcher as recordings keep it, in the `state` record of format 1.
//!
//! **These types are frozen.** Their field names, shapes and order are in users' files. The live types
//! may change freely, and then only the conversions here follow. A field may be added, with a
//! `#[serde(default)]` that leaves old files as they were.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use units::{Frozen, GameTime, Label, frozen};

use crate::{Kind, degrees, eye, focus, habits, lessons, mixture, tracks, tuning};

frozen! {
    pub struct Watcher for crate::Watcher {
        last_t: Option<GameTime>,
        trial_age_s: f32,
        jumps: Jumps,
        tracks: Tracks,
        focus: Focus,
        learned: Learned,
    }

    struct Jumps for eye::Jumps {
        searched_until: Option<GameTime>,
        last_t: Option<GameTime>,
        starts: [Option<Degrees>; 2],
    }

    struct Tracks for tracks::Tracks {
        all: Vec<Track>,
        started: u64,
    }

    struct Track for tracks::Track {
        id: Label,
        number: u64,
        kind: usize,
        at: Degrees,
        radius_deg: f32,
        visibility: Visibility,
        age_s: f32,
        velocities: [Degrees; 3],
        nearness: [f32; 3],
    }

    struct Focus for focus::Focus {
        filter: Filter,
        trial_s: f64,
        looking_s: Vec<f64>,
    }

    struct Learned for lessons::Learned {
        player: PlayerHabits,
        kinds: Kinds,
        tunings: Vec<Tuning>,
        waiting: VecDeque<Lesson>,
    }

    struct PlayerHabits for habits::PlayerHabits {
        lessons: f32,
        centres: [Degrees; 2],
        spread: Degrees,
        jumpiness: [f32; 2],
        jump_size: Degrees,
        unsteadiness_deg: f32,
    }

    struct Kinds for habits::Kinds {
        met: Vec<MetKind>,
        frames: u64,
        replaced: u64,
    }

    struct MetKind for habits::MetKind {
        name: Kind,
        last_frame: u64,
        members: u16,
        habits: KindHabits,
        weight_bias: f32,
        look_bias: f32,
    }

    struct KindHabits for habits::KindHabits {
        lessons: f32,
        draw: [f32; 2],
        weighted_offset: Degrees,
    }

    struct Tuning for tuning::Tuning {
        log_weights: [f32; 10],
        log_spreads: [f32; 10],
    }

    struct Lesson for lessons::Lesson {
        t: GameTime,
        glance: Glance,
        drift: Degrees,
        looked_at: Option<u64>,
        offsets: Vec<(usize, Degrees)>,
        object_numbers: Vec<u64>,
        object_kinds: Vec<usize>,
        mixtures: Vec<Mixture>,
    }

    struct Glance for habits::Glance {
        at: Degrees,
        has_just_jumped: bool,
        jump: Degrees,
        bend_deg: f32,
    }

    struct Mixture for mixture::Mixture {
        components: Vec<Component>,
        uniform: f32,
        area_deg2: f32,
        looks: Vec<f32>,
    }
}

impl From<crate::Watcher> for Watcher {
    fn from(live: crate::Watcher) -> Self {
        Self::freeze(live)
    }
}

impl From<Watcher> for crate::Watcher {
    fn from(stored: Watcher) -> Self {
        stored.thaw()
    }
}

/// Role, object, weight, mean and spread. A state has thousands of these, so their fields go unnamed.
#[derive(Serialize, Deserialize)]
struct Component(usize, Option<usize>, f32, Degrees, Degrees);

impl Frozen<mixture::Component> for Component {
    fn freeze(live: mixture::Component) -> Self {
        // Only training reads the motion.
        let mixture::Component { role, object, weight, mean, sd, motion: _ } = live;
        Self(role, object, weight, Degrees::freeze(mean), Degrees::freeze(sd))
    }

    fn thaw(self) -> mixture::Component {
        let Self(role, object, weight, mean, sd) = self;
        mixture::Component { role, object, weight, mean: mean.thaw(), sd: sd.thaw(), motion: degrees::Degrees::ZERO }
    }
}

/// x and y.
#[derive(Serialize, Deserialize)]
struct Degrees(f32, f32);

impl Frozen<degrees::Degrees> for Degrees {
    fn freeze(live: degrees::Degrees) -> Self {
        Self(live.x, live.y)
    }

    fn thaw(self) -> degrees::Degrees {
        degrees::Degrees::new(self.0, self.1)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Visibility {
    Drawn,
    Hidden,
    Hint,
}

impl Frozen<crate::Visibility> for Visibility {
    fn freeze(live: crate::Visibility) -> Self {
        match live {
            crate::Visibility::Drawn => Self::Drawn,
            crate::Visibility::Hidden => Self::Hidden,
            crate::Visibility::Hint => Self::Hint,
        }
    }

    fn thaw(self) -> crate::Visibility {
        match self {
            Self::Drawn => crate::Visibility::Drawn,
            Self::Hidden => crate::Visibility::Hidden,
            Self::Hint => crate::Visibility::Hint,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Filter(filter::stored::Filter);

impl Frozen<filter::Filter> for Filter {
    fn freeze(live: filter::Filter) -> Self {
        Self(live.into())
    }

    fn thaw(self) -> filter::Filter {
        self.0.into()
    }
}
