//! Learning from a session: its transcript, its decisions, its claims and its lessons.

pub mod claims;
pub mod decisions;
pub mod lessons;
pub mod trackers;
pub mod transcript;
