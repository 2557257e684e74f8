//! Joins each of a recording's outlooks to its frame's objects, one at a time, since a day has about a million.

use gaze::Clocks;
use outlook::Object;
use pacman::Direction;
use predictor::{Input, ObjectsFrame};
use units::{Arrival, TrackerTime};
use wire::output::{Outlook, Output};

use crate::session::Step;

pub struct RecordedOutlook {
    pub outlook: Outlook,
    /// `None` if it is of a Pac-Man frame, or its frame was lost.
    pub frame: Option<ObjectsFrame>,
    /// That of its Pac-Man frame.
    pub joystick: Option<Direction>,
    /// When the daemon took the frame.
    pub arrival: Arrival,
    /// The frame's time on the tracker's clock, where the two clocks could be related.
    pub tracker_t: Option<TrackerTime>,
}

impl RecordedOutlook {
    pub fn objects(&self) -> &[Object] {
        self.frame.as_ref().map_or(&[], |frame| &frame.objects)
    }
}

#[derive(Default)]
pub struct OutlookJoiner {
    clocks: Clocks,
    /// When the newest input was taken, and that input if it is a frame of objects.
    arrival: Arrival,
    frame: Option<ObjectsFrame>,
    joystick: Option<Direction>,
}

impl OutlookJoiner {
    /// Takes a recording's next step, and gives it back joined if it is an outlook.
    pub fn follow(&mut self, step: Step) -> Option<RecordedOutlook> {
        match step {
            Step::Restore(snapshot) => self.clocks = snapshot.clocks().clone(),
            Step::Input(arrival, input) => {
                input.set_clocks(&mut self.clocks, arrival);
                self.arrival = arrival;
                self.joystick = if let Input::Frame(frame) = &input { frame.joystick } else { None };
                self.frame = if let Input::Objects(frame) = input { Some(frame) } else { None };
            }
            Step::Published(Output::Outlook(outlook)) => {
                let tracker_t = self.clocks.to_tracker(outlook.frame_t);
                let frame = self.frame.take();
                let joystick = self.joystick.take();
                return Some(RecordedOutlook { outlook: *outlook, frame, joystick, arrival: self.arrival, tracker_t });
            }
            Step::Published(_) | Step::Engine(_) => {}
        }
        None
    }
}
