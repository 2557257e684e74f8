//! Where the rivals of the junction's forecast come from.
//!
//! They are fitted along with a set of parameters and kept in its file, so they are a fair match for those alone.
//! A recording holds its parameters without them.

use std::fmt;
use std::path::Path;

use analysis::Rivals;
use anyhow::Result;
use files::parameters;
use predictor::Case;
use predictor::attention::Parameters;

/// Longer play is thinned evenly to this many for the fit, which bounds its time.
const MOST_JUNCTIONS: usize = 1500;

pub enum Source {
    File(Rivals),
    FileWithNone,
    ScoredPlay,
}

impl Source {
    /// `given` is the parameters file that the user named, and `by_file` the parameters that are used.
    pub fn choose(given: Option<&Path>, by_file: &[Parameters]) -> Result<Self> {
        let text = match given {
            Some(path) => parameters::read(path)?,
            None if by_file.iter().all(|own| *own == parameters::shipped()) => parameters::SHIPPED.into(),
            None => return Ok(Self::ScoredPlay),
        };
        Ok(Rivals::parse(&text)?.map_or(Self::FileWithNone, Self::File))
    }

    pub fn has_rivals(&self) -> bool {
        !matches!(self, Self::FileWithNone)
    }

    /// `cases` are as they were played, and then with no warp.
    pub fn into_rivals(self, cases: [&[Case]; 2], parameters: &Parameters) -> Option<Rivals> {
        match self {
            Self::File(rivals) => Some(rivals),
            Self::FileWithNone => None,
            Self::ScoredPlay => fit(cases, parameters),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::File(_) => "fitted to the same play as the parameters",
            Self::FileWithNone => "not scored, since the parameters file has none",
            Self::ScoredPlay => {
                "fitted to the very play that is scored, which favours them. A recording does not hold its own; \
                 --parameters with the run's file gives those, and is quicker"
            }
        })
    }
}

/// `None` if there is no gaze to fit them to.
fn fit(cases: [&[Case]; 2], parameters: &Parameters) -> Option<Rivals> {
    let is_of_use = |case: &Case| !case.stale && !case.excluded && case.gaze.total() > 0.0;
    let [played, _] = cases;
    let indices: Vec<usize> = (0..played.len()).filter(|&index| is_of_use(&played[index])).collect();
    if indices.is_empty() {
        return None;
    }
    let thinned = indices.iter().step_by(indices.len().div_ceil(MOST_JUNCTIONS));
    let [warped, unwarped] = cases.map(|all| Vec::from_iter(thinned.clone().map(|&index| all[index].clone())));
    Some(Rivals::fit([&warped, &unwarped], parameters, || {}))
}
