//! The built binary, from outside, on real Postgres, Temporal, bubblewrap and Chromium. Only the model is scripted.
#![allow(clippy::unwrap_used)]

mod accounts;
mod adapters;
mod api;
mod architecture;
mod backup;
mod benchmark;
mod branches;
mod cancel;
mod changes;
mod chaos;
mod checks;
mod cluster;
mod harness;
mod history;
mod hosts;
mod idle;
mod ledger;
mod load;
mod long_projects;
mod observing;
mod outside;
mod ownership;
mod paying;
mod policy;
mod preview;
mod providers;
mod recovery;
mod replies;
mod sandbox;
mod single_sign_on;
mod startup;
mod steering;
mod store;
mod temporal;
mod tools;
