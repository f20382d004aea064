//! Measurements of real Siesta processes, and of the apps that a model builds with them. Nothing shipped uses it.

pub mod afternoon;
pub mod cancel;
pub mod chaos;
pub mod load;
pub mod long_session;
pub mod running;
pub mod scoring;
pub mod verifier;
