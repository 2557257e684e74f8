//! Phrases that the fits of the task and of play share.

use filter::fit::Fixed;

/// `0.3`, or `0.3 (held)` if it was not fitted.
pub fn value(value: impl ToString, is_held: bool) -> String {
    value.to_string() + if is_held { " (held)" } else { "" }
}

/// `leads frl by 3.0 nats`, or `trails` it if the lead is negative.
pub fn leads(other: &str, lead_nats: f64) -> String {
    let verb = if lead_nats < 0.0 { "trails" } else { "leads" };
    format!("{verb} {other} by {:.1} nats", lead_nats.abs())
}

/// The names of the parameters that were not fitted.
pub fn held(fixed: Fixed) -> Vec<&'static str> {
    let Fixed { h, p_r, n, eta, d, beta } = fixed;
    let all = [("h", h), ("p_r", p_r), ("n", n.map(|n| n as f64)), ("eta", eta), ("d", d), ("beta", beta)];
    all.into_iter().filter(|(_, value)| value.is_some()).map(|(name, _)| name).collect()
}
