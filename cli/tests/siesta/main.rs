//! The built binary, from outside, on real Postgres, Temporal, bubblewrap and Chromium. Only the model is scripted.
#![allow(clippy::unwrap_used)]

mod api;
mod architecture;
mod benchmark;
mod branches;
mod cancel;
mod changes;
mod chaos;
mod checks;
mod harness;
mod history;
mod idle;
mod ledger;
mod long_projects;
mod policy;
mod preview;
mod providers;
mod recovery;
mod replies;
mod sandbox;
mod startup;
mod steering;
mod store;
mod temporal;
mod tools;
