//! Holds the edges that docs/architecture.md describes. These tests read only the sources.
#![allow(clippy::unwrap_used)]

mod crates;
mod modules;
mod steps;
