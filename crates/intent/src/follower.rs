//! Follows Pac-Man from frame to frame: predicts his turn at the junction ahead, and notices each that he crosses.
//!
//! For each frame, call [`Follower::advance`], then [`Follower::announce`] if the network has run on it, and then
//! [`Follower::revise`].

use pacman::{Board, Direction, Frame, Glide, LONGEST_GAP_STEPS, Maze, Tile};
use units::{GameTime, Point};

use crate::ahead::Ahead;
use crate::cues::joystick::Joystick;
use crate::cues::{board, gaze};
use crate::learning::Lesson;
use crate::logit::{Cue, Exits};
use crate::player::{Evidence, Place, STAGES, logarithm};
use crate::trail::{Look, Trail};
use crate::{Chances, IntentSettings, Player};

/// The prediction for the junction ahead, at one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Intent {
    pub junction: Tile,
    pub chances: Chances,
    /// Whether a joystick went into it, be that at rest.
    pub has_joystick: bool,
}

/// What was said of a junction on the frame that started its approach.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Announcement {
    pub attention_seq: u64,
    pub choice: Chances,
    pub intent: Chances,
}

/// A junction that he has left, with what had been predicted.
#[derive(Clone, Debug, PartialEq)]
pub struct Crossing {
    pub junction: Tile,
    pub heading: Option<Direction>,
    pub exits: Exits,
    pub exit: Direction,
    /// The first frames within a step of the junction, on it and past it.
    pub near_t: GameTime,
    pub entered_t: GameTime,
    pub left_t: GameTime,
    /// There is none in a life that starts on or beside the junction, nor after a step back onto it.
    pub announced: Option<Announcement>,
    /// `intent` at `near_t`, and whether a joystick went into it.
    pub intent: Chances,
    pub has_joystick: bool,
}

/// What a prediction draws on beyond the follower's own state.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub frame: &'a Frame,
    pub maze: &'a Maze,
    pub player: &'a Player,
    pub settings: IntentSettings,
}

/// A junction that he is nearing, or is on.
#[derive(Clone)]
pub struct OpenTurn {
    pub evidence: Evidence,
    pub announced: Option<Announcement>,
    /// The prediction on first coming within a step of it.
    pub near: Option<Near>,
    pub entered_t: Option<GameTime>,
}

#[derive(Clone, Copy)]
pub struct Near {
    pub t: GameTime,
    pub intent: Chances,
    pub has_joystick: bool,
}

#[derive(Clone, Default)]
pub struct Follower {
    pub(crate) trail: Trail,
    pub(crate) joystick: Joystick,
    /// The newest frame's time, and whether it came soon enough after the one before to show him gliding.
    pub(crate) last_t: Option<GameTime>,
    pub(crate) shows_gliding: bool,
    /// Two at most, where junctions touch.
    pub(crate) open: Vec<OpenTurn>,
    /// The last board's cues. They change only when something changes tile, and are most of the work.
    pub(crate) known: Option<(Board, Ahead, Vec<Cue>)>,
}

impl Follower {
    /// Forgets the life, and any turn that he had not made.
    pub fn end_trial(&mut self) {
        *self = Self { joystick: self.joystick, ..Self::default() };
    }

    /// Takes steady gaze, less drift, that lasted `seconds` until `end`.
    pub fn take_look(&mut self, at: Point, end: GameTime, seconds: f64) {
        let Some(glide) = self.trail.glide else { return };
        self.trail.add_look(Look { end, seconds, at, pacman: glide.tile.centre() });
    }

    /// Moves him to the frame's tile, and gives the junctions that he has left on the way.
    pub fn advance(&mut self, frame: &Frame, maze: &Maze, settings: IntentSettings) -> Vec<(Crossing, Lesson)> {
        let mut crossed = Vec::new();
        if let Some(Glide { tile: from, .. }) = self.trail.glide
            && from != frame.board.pacman
        {
            self.walk(maze, from, frame, &mut crossed);
        }
        self.shows_gliding = self.last_t.is_some_and(|last_t| Glide::shows_in(frame.t - last_t));
        self.last_t = Some(frame.t);
        Glide::follow(&mut self.trail.glide, frame.board.pacman, frame.t);
        self.trail.follow_board(&frame.board);
        if settings.joystick {
            self.joystick.read(frame.joystick);
        } else {
            // A state that was saved with the joystick may be replayed without it.
            self.joystick = Joystick::default();
        }
        crossed
    }

    /// When frames are lost, he is taken to have gone the shortest way.
    fn walk(&mut self, maze: &Maze, from: Tile, frame: &Frame, crossed: &mut Vec<(Crossing, Lesson)>) {
        let to = frame.board.pacman;
        let mut here = from.clamped();
        if maze.routes(here).steps(to).is_none_or(|steps| steps > LONGEST_GAP_STEPS) {
            return self.end_trial();
        }
        if here == to.clamped() && from.y == to.y {
            // In the tunnel he makes no step on the grid, and may still turn round.
            self.trail.heading = Some(if to.x < from.x { Direction::Left } else { Direction::Right });
        }
        while let Some((direction, next)) = maze.first_step(here, to) {
            if maze.is_junction(here) {
                self.trail.last_turn = self.trail.heading.map(|heading| [heading, direction]);
            }
            let left = self.open.extract_if(.., |turn| turn.evidence.place.junction == here);
            crossed.extend(left.filter_map(|turn| turn.close(direction, frame.t)));
            self.trail.step(direction, next);
            self.joystick.count_step();
            here = next;
        }
        self.known = None;
    }

    /// Takes the network's `choice` for the junction that a step towards `heading` leads onto, and gives the intent.
    pub fn announce(
        &mut self,
        attention_seq: u64,
        heading: Direction,
        choice: Chances,
        from: Sources,
    ) -> Option<Intent> {
        let ahead = Ahead::by_way_of(from.maze, from.frame.board.pacman, heading)?;
        let index = self.open_turn(&ahead);
        self.open[index].announced = Some(Announcement { attention_seq, choice, intent: choice });
        let intent = self.predict(index, ahead, from);
        self.open[index].announced = Some(Announcement { attention_seq, choice, intent: intent.chances });
        Some(intent)
    }

    /// The intent for the junction ahead, or for the one that he is on.
    pub fn revise(&mut self, from: Sources) -> Option<Intent> {
        let here = from.frame.board.pacman.clamped();
        let ahead = Ahead::find(from.maze, here, self.trail.heading, self.joystick.now);
        let place = ahead.as_ref().map(place_of);
        // From one junction he may already be nearing another that touches it.
        let is_on_junction = place.is_some_and(|place| place.junction == here);
        let is_next = |turn: &OpenTurn| is_on_junction && turn.announced.is_some();
        self.open.retain(|turn| Some(turn.evidence.place) == place || is_next(turn));

        let ahead = ahead?;
        let index = self.open_turn(&ahead);
        Some(self.predict(index, ahead, from))
    }

    fn open_turn(&mut self, ahead: &Ahead) -> usize {
        let place = place_of(ahead);
        self.open.iter().position(|turn| turn.evidence.place == place).unwrap_or_else(|| {
            let evidence = Evidence { place, board_cues: Vec::new(), blend_cues: None, stage_cues: Default::default() };
            self.open.push(OpenTurn { evidence, announced: None, near: None, entered_t: None });
            self.open.len() - 1
        })
    }

    /// Predicts one open turn, and keeps in it what its lesson will need.
    fn predict(&mut self, index: usize, ahead: Ahead, from: Sources) -> Intent {
        let Sources { frame, maze, player, settings } = from;
        let stage = self.stage(&ahead, frame.t);
        let is_known = |(board, known_ahead, _): &(Board, Ahead, _)| *board == frame.board && *known_ahead == ahead;
        let known = self.known.take().filter(is_known).unwrap_or_else(|| {
            let cues = board::cues(maze, &frame.board, &ahead, &self.trail);
            (frame.board.clone(), ahead, cues)
        });
        let (_, ahead, board_cues) = &*self.known.insert(known);
        let turn = &mut self.open[index];

        let habit = player.habit(turn.evidence.place, board_cues);
        let blend_cues = turn.announced.map(|announced| [logarithm(announced.choice), logarithm(habit)]);
        let by_board = blend_cues.map_or(habit, |cues| player.blended(&cues, ahead.exits));

        let has_joystick = self.joystick.is_present();
        let looks = self.trail.looks.iter().filter(|_| settings.gaze);
        let mut stage_cues = vec![logarithm(by_board)];
        stage_cues.extend(gaze::cues(looks, frame.t, maze, &frame.board, ahead));
        if has_joystick {
            stage_cues.extend(self.joystick.cues(ahead));
        }
        let chances = player.intent(stage, &stage_cues, ahead.exits);

        turn.evidence.stage_cues[stage].get_or_insert(stage_cues);
        turn.evidence.blend_cues = turn.evidence.blend_cues.or(blend_cues);
        if ahead.way.len() <= 1 && turn.near.is_none() {
            turn.near = Some(Near { t: frame.t, intent: chances, has_joystick });
            turn.evidence.board_cues.clone_from(board_cues);
        }
        if ahead.way.is_empty() {
            turn.entered_t.get_or_insert(frame.t);
        }
        Intent { junction: ahead.junction, chances, has_joystick }
    }

    /// The half tiles between him and the junction's middle. A log's row is taken to be in the middle of its tile.
    fn stage(&self, ahead: &Ahead, t: GameTime) -> usize {
        let is_coming_in = |glide: Glide| glide.step.is_some() && glide.progress(t) < 0.0;
        let is_before_middle = self.shows_gliding && self.trail.glide.is_some_and(is_coming_in);
        (2 * ahead.way.len() + usize::from(is_before_middle)).min(STAGES - 1)
    }
}

fn place_of(ahead: &Ahead) -> Place {
    Place { junction: ahead.junction, heading: ahead.heading, exits: ahead.exits }
}

impl OpenTurn {
    /// `None` if no frame showed him within a step of the junction.
    fn close(self, exit: Direction, left_t: GameTime) -> Option<(Crossing, Lesson)> {
        let near = self.near?;
        let Place { junction, heading, exits } = self.evidence.place;
        let crossing = Crossing {
            junction,
            heading,
            exits,
            exit,
            near_t: near.t,
            entered_t: self.entered_t.unwrap_or(left_t),
            left_t,
            announced: self.announced,
            intent: near.intent,
            has_joystick: near.has_joystick,
        };
        Some((crossing, Lesson { evidence: self.evidence, exit, span: [near.t, left_t] }))
    }
}
