//! Whether a model leads its rival by too little, decided so that it does not flicker.

#[derive(Default)]
pub struct Verdict {
    is_poor: bool,
}

impl Verdict {
    /// A `lead` under `least` is poor, and stays so until it is `clearing` above that.
    /// There is no lead while there are too few scores.
    pub fn revise(&mut self, lead: Option<f64>, least: f64, clearing: f64) {
        let bar = if self.is_poor { least + clearing } else { least };
        self.is_poor = lead.is_some_and(|lead| lead < bar);
    }

    pub fn is_poor(&self) -> bool {
        self.is_poor
    }
}
