//! The body of a `state` record. [`predictor::stored`] has its layout.

use anyhow::Result;
use predictor::Snapshot;
use predictor::stored::State;
use wire::Tag;

pub fn encode(snapshot: Snapshot) -> Vec<u8> {
    wire::encode_body(&State::<Tag>::from(snapshot))
}

pub fn decode(body: &[u8]) -> Result<Snapshot> {
    let state: State<Tag> = rmp_serde::from_slice(body)?;
    let snapshot = Snapshot::from(state);
    snapshot.settings.check()?;
    Ok(snapshot)
}
