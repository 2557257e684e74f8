//! The rows of the table from frame to attention, as `--rows` names them.

use clap::ValueEnum;
use vit::EngineKind;

use super::ghosts::Ghosts;
use super::latency::{Case, GAZE_HZ};
use super::{Pace, Server, Transport};

/// Ten times the usual rate, to show whether gaze holds up frames.
const FLOOD_HZ: f64 = 20_000.0;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    /// The table of stages, which uses no sockets.
    Stages,
    Floor,
    Peer,
    Daemon,
    /// The floor and the daemon under a flood of gaze.
    Flood,
    NoAhead,
    Lab,
    Random,
    Before,
    With,
    Real,
}

/// A kind of row, and how many answers it must have if that was given.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub kind: Kind,
    answers: Option<usize>,
}

impl Wanted {
    pub fn all() -> Vec<Self> {
        Kind::value_variants().iter().map(|&kind| Self { kind, answers: None }).collect()
    }

    /// Reads `before` or `before=200`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (name, answers) = match text.split_once('=') {
            Some((name, count)) => (name, Some(count.parse().map_err(|_| "the answers must be a whole number")?)),
            None => (text, None),
        };
        let kind = Kind::from_str(name, true).map_err(|_| {
            let values = Kind::value_variants().iter().filter_map(Kind::to_possible_value);
            let names: Vec<String> = values.map(|value| value.get_name().to_owned()).collect();
            format!("the rows are {}", names.join(", "))
        })?;
        Ok(Self { kind, answers })
    }
}

/// What the rows are run on. Those that change the play use only the first engine and the first transport.
pub struct Setup<'a> {
    pub engines: &'a [EngineKind],
    pub transports: &'a [Transport],
    /// The play's own timing.
    pub ghosts: Ghosts,
    /// What `floor` and `daemon` must have, unless they say otherwise.
    pub headline_answers: usize,
}

impl Setup<'_> {
    fn cases_of(&self, kind: Kind, transport: Transport) -> Vec<Case> {
        let usual = |server| Case {
            server,
            transport,
            gaze_hz: GAZE_HZ,
            pace: Pace::Fast,
            ghosts: self.ghosts,
            is_retimed: false,
        };
        let daemons =
            |work_ahead| self.engines.iter().map(move |&engine| usual(Server::Gazecast { engine, work_ahead }));
        let first = usual(Server::Gazecast { engine: self.engines[0], work_ahead: true });
        let retimed = |ghosts| vec![Case { ghosts, is_retimed: ghosts != self.ghosts, ..first }];
        match kind {
            Kind::Stages => Vec::new(),
            Kind::Floor => vec![usual(Server::Floor)],
            Kind::Peer => vec![usual(Server::Peer)],
            Kind::Daemon => daemons(true).collect(),
            Kind::NoAhead => daemons(false).collect(),
            Kind::Flood => {
                let cases = [usual(Server::Floor)].into_iter().chain(daemons(true));
                cases.map(|case| Case { gaze_hz: FLOOD_HZ, ..case }).collect()
            }
            _ if transport != self.transports[0] => Vec::new(),
            Kind::Lab => retimed(Ghosts::Lab),
            Kind::Random => retimed(Ghosts::Random),
            Kind::Before => retimed(Ghosts::Before),
            Kind::With => retimed(Ghosts::With),
            Kind::Real => vec![Case { pace: Pace::Real, ..first }],
        }
    }

    /// Each case, with the answers that it must have. One that is asked for twice is run once.
    pub fn cases(&self, rows: &[Wanted]) -> Vec<(Case, usize)> {
        let mut cases: Vec<(Case, usize)> = Vec::new();
        for &transport in self.transports {
            for row in rows {
                let is_headline = matches!(row.kind, Kind::Floor | Kind::Daemon);
                let answers = row.answers.unwrap_or(if is_headline { self.headline_answers } else { 0 });
                for case in self.cases_of(row.kind, transport) {
                    match cases.iter_mut().find(|(other, _)| *other == case) {
                        Some((_, most)) => *most = answers.max(*most),
                        None => cases.push((case, answers)),
                    }
                }
            }
        }
        cases
    }
}
