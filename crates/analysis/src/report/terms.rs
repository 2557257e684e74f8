//! The measures and parameters of the reports, in plain words. A report explains each where it first uses it.

pub struct Term {
    pub(super) name: &'static str,
    /// Other words that count as a use of it.
    also: &'static [&'static str],
    pub(super) meaning: &'static str,
}

const fn term(name: &'static str, also: &'static [&'static str], meaning: &'static str) -> Term {
    Term { name, also, meaning }
}

impl Term {
    pub(super) fn spellings(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.also.iter().copied())
    }
}

/// Of any report that scores predictions of gaze.
pub const SCORES: &[Term] = &[
    term(
        "bits",
        &[],
        "How much more chance a forecast gave to where gaze really fell than an even guess would have, on average. \
         0 is no better than guessing, and each bit more doubles the chance. Also called information gain.",
    ),
    term(
        "95% interval",
        &["95% intervals", "intervals"],
        "The range that is likely to hold the true value. Where the interval of a difference includes 0, the \
         difference may be luck.",
    ),
    term(
        "lead",
        &["leads"],
        "One predictor's score less another's on the same play. It is positive where the first is better.",
    ),
    term("rival", &["rivals"], "A simpler way to predict the same thing, which shows what the full predictor adds."),
    term(
        "region",
        &[],
        "The smallest area that holds a given share of the forecast. Gaze should fall in the 80% region 80% of the \
         time. Less means that the forecast is too sure of itself.",
    ),
    term(
        "calibration",
        &["calibrated", "reliability"],
        "Whether chances can be taken at face value: of the things given 70%, 70% should happen. On a chart that \
         is the dashed diagonal.",
    ),
    term("stale", &[], "Published too late for the rig to act on."),
    term(
        "excluded spans",
        &["excluded span"],
        "Times that the rig marked to be kept out of learning and scores, such as those of stimulation.",
    ),
    term("model", &[], "The trained network that made the predictions. Its SHA-256, where given, identifies its file."),
    term(
        "parameters",
        &[],
        "The numbers, fitted to a player by gazecast fit, that shape the junction's forecast, the drift and the \
         filter. Sets with the same fingerprint are the same.",
    ),
    term("player", &[], "What had been learned of this player's habits of turning when the file began."),
];

/// Of Pac-Man's junctions.
pub const JUNCTIONS: &[Term] = &[
    term("time left", &[], "How long before Pac-Man entered the junction the prediction was made."),
    term("without learning", &[], "The same play again, with nothing learned of the player's habits along the way."),
    term(
        "rank curve",
        &[],
        "Whether gaze falls nearer to the parts of the board that the network attends to more. Ranking them by \
         nearness to Pac-Man is the control.",
    ),
    term(
        "top tiles",
        &[],
        "The few objects that the network attends to most. Gaze should be nearer to them than to a random pick.",
    ),
    term(
        "forecast",
        &["forecast_tracker"],
        "A chance for each tile that gaze will be there in the 0.8 s after Pac-Man starts to approach a junction. \
         forecast_tracker is that map with the tracker's drift added, so that it compares with raw gaze.",
    ),
    term(
        "intent",
        &[],
        "The chance of each exit, from the board, the joystick, gaze and the player's habits together.",
    ),
    term("choice", &[], "The chance of each exit, from the network's view of the board alone."),
    term(
        "jackknife",
        &[],
        "A way to find an interval, by seeing how the value changes as each part of the data is left out in turn.",
    ),
    term("share correct", &[], "How often the exit with the highest chance was the one taken."),
    term(
        "log loss",
        &[],
        "How surprising the exit taken was: the mean of −ln of the chance that it was given, in nats. Lower is \
         better. 0 is certain and correct, and an even guess among three exits scores 1.10.",
    ),
    term("stated chance", &[], "The chance that the prediction gave to its likeliest exit."),
    term("attention", &[], "The message that gazecast publishes as Pac-Man approaches a junction."),
    term("outlook", &[], "The message that gazecast publishes on every frame."),
    term(
        "NSS",
        &[],
        "Normalised scanpath saliency: how many standard deviations above its mean the forecast was where gaze \
         fell. 0 is chance, and higher is better.",
    ),
    term(
        "AUC",
        &[],
        "The chance that the forecast ranks the tile that was looked at above a tile picked at random. 0.5 is \
         chance, and 1 is perfect.",
    ),
    term(
        "drift",
        &[],
        "The tracker's slowly changing error, which gazecast estimates during play. Its warp is the part that \
         differs across the screen.",
    ),
    term("transformer", &[], "The network that reads the board."),
    term("filter", &[], "The particle filter: a running guess at which kind of object the player is attending to."),
    term(
        "targets",
        &[],
        "The forecast's shares of looking for each kind of object. Predicted minus measured is 0 where they have \
         no bias.",
    ),
    term(
        "rollout",
        &[],
        "Where on the board the network itself attends, traced back through its layers. It uses no gaze.",
    ),
    term("patch", &["patches"], "One of the small squares of tiles into which the network cuts the board."),
    term("Spearman", &[], "How well two orderings agree: 1 is the same order, 0 no relation and −1 the reverse."),
    term(
        "cross-correlation",
        &[],
        "How alike two maps are, from −1 to 1, when one may be shifted a little. Shuffling shows how much of that \
         comes by chance.",
    ),
    term("Jaccard", &[], "The tiles that two sets share, over the tiles in either: 0 is none, and 1 is the same set."),
    term(
        "condensed model",
        &[],
        "A short formula that stands in for the network's attention. The closer its Spearman is to 1, the better \
         it does so.",
    ),
];

/// Of outlooks and saccades.
pub const GAZE: &[Term] = &[
    term("known kinds", &[], "What the model was taught of particular kinds of object, such as prey."),
    term("learning", &[], "What gazecast picks up of this player's habits as the play goes on."),
    term("the filter's belief", &[], "A running guess at which kind of object the player is attending to."),
    term("the scene", &[], "The objects on the screen, and the outlook."),
    term(
        "outlook",
        &["outlooks"],
        "The forecast, made on every frame, of where on the screen gaze will be a moment later.",
    ),
    term("horizon", &["horizons", "ahead"], "How far ahead a forecast looks, in seconds."),
    term("gaze stays", &[], "The rival that expects gaze to remain near where it was last seen."),
    term("gaze goes on", &[], "The rival that expects the eye to keep moving as it was."),
    term("a fixed map", &[], "The rival that expects gaze where it usually is, whatever is on the screen."),
    term(
        "bits lost without",
        &[],
        "How far the score falls when the same model is run without that part. Near 0, it does not lean on it.",
    ),
    term(
        "came true",
        &[],
        "For the objects that were given a chance in each range: the mean chance given, then the share that were \
         looked at. The two should match.",
    ),
    term(
        "looks caught",
        &[],
        "The looks at this kind of object that a trigger came before. The warning is the time from the trigger \
         to the look, which is how long the rig has to act.",
    ),
    term("false triggers", &[], "Triggers that no look followed."),
    term(
        "threshold",
        &[],
        "For a trigger, the chance at which it fires. Among detectors of saccades, the rival that fires when the \
         eye's speed passes 110°/s.",
    ),
    term("saccade", &["saccades"], "A fast jump of the eye. Its size, and any error, is in degrees of visual angle."),
    term("percent found", &[], "The share of true saccades of 2° or more that were reported before they ended."),
    term(
        "median delay",
        &[],
        "The time from a saccade's true start to the sample at which it was detected. The tracker's own delay \
         comes on top.",
    ),
    term(
        "false alarms",
        &[],
        "Detections with no true saccade near them. One that is later called lost was taken back by the detector.",
    ),
    term(
        "landing",
        &["landings"],
        "Where the eye comes to rest after a saccade. The error is the distance from the predicted place to that \
         one.",
    ),
    term("through", &[], "How much of the saccade's duration had passed when the prediction was made."),
    term("where the eye is now", &[], "The rival that takes the eye's present position for the landing."),
    term("twice the way", &[], "The rivals that double the way covered so far, or the way to the fastest point."),
    term(
        "error over that of",
        &[],
        "The prediction's median error divided by the other's. Under 1, the prediction is better.",
    ),
    term("end_t", &[], "The predicted time at which the saccade ends. Its lateness is the error with its sign."),
];

/// Of the feature-learning task.
pub const TASK: &[Term] = &[
    term(
        "filter",
        &[],
        "The particle filter: a learner that attends to one feature at a time, and switches when recent rewards \
         speak against it.",
    ),
    term(
        "frl",
        &[],
        "Feature reinforcement learning, the rival: a learner that keeps a value for every feature, and attends \
         most to the most valuable.",
    ),
    term(
        "control",
        &[],
        "The filter set to learn nothing. Only a lead over this is evidence of learning, and a few nats can come \
         from fitting alone.",
    ),
    term(
        "nats",
        &["log-likelihood", "log-likelihoods"],
        "The unit of log-likelihood, which says how well a model predicts where a subject looked. Higher is \
         better, and only differences matter: each nat makes the looking 2.7 times as likely.",
    ),
    term(
        "bits",
        &[],
        "A lead in log-likelihood for each trial with looking. Each bit makes a trial's looking twice as likely. \
         It is negative where the filter is behind.",
    ),
    term(
        "winner",
        &[],
        "The model with the highest log-likelihood for that subject. No allowance is made for the number of fitted \
         parameters.",
    ),
    term("lead", &[], "One model's log-likelihood less another's. A winner's lead is over the next best."),
    term(
        "h",
        &[],
        "The chance on each trial that the filter expects the paying feature to be drawn afresh. Higher means more \
         switching.",
    ),
    term("p_r", &[], "How reliably the filter expects the right feature to pay. At 0.5 rewards tell it nothing."),
    term("n", &[], "The filter's memory: how many earlier trials it weighs when it chooses what to attend to."),
    term("eta", &[], "frl's learning rate: how far one reward moves the values of the chosen features."),
    term("d", &[], "frl's decay: the share of its value that a feature loses on each trial that it is not chosen."),
    term("beta", &[], "frl's inverse temperature: how sharply its attention goes to the most valuable feature."),
    term("held", &[], "Set beforehand, and not fitted to these trials."),
];

/// Of the fit of an outlook model or a landing model.
pub const TRAINING: &[Term] = &[
    term(
        "loss",
        &[],
        "How surprising the gaze was to the model in the last steps, in nats. Lower is better. It is of the play that was \
         fitted, so it does not show how well the model will do on other play.",
    ),
    term("steps", &[], "In each, the model's weights are moved a little to suit a batch of examples."),
    term("rate", &[], "How far a step moves the weights."),
    term("seed", &[], "Fixes the random choices, so that the same files give the same model again."),
];
