//! Offline analyses.
