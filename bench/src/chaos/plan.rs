//! Which faults each job meets, and when.

use std::{collections::VecDeque, path::PathBuf, time::Duration};

use clap::ValueEnum;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};

use super::Fault;

/// The events at which a fault can be set off: those that an activity appends first or last.
const BOUNDARIES: &[&str] = &[
    "job.started",
    "turn.started",
    "model.call",
    "model.result",
    "tool.call",
    "command.output",
    "tool.result",
    "turn.completed",
    "verification.started",
    "verification.completed",
    "job.completed",
];

#[derive(clap::Args)]
pub struct Plan {
    #[arg(long)]
    pub seed: u64,
    /// A job that sets up each project comes on top, as does one for a fault that found nothing to hit
    #[arg(long, default_value_t = 200)]
    pub jobs: usize,
    /// How many faults each job meets
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=8))]
    pub per_job: u16,
    /// How many sessions work at once. With 1, and one fault for each job, each recovery time is that fault's alone
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=32))]
    pub lanes: u16,
    /// Only these faults
    #[arg(long, value_delimiter = ',')]
    pub faults: Vec<Fault>,
    /// After this long, send no more jobs, and judge those that have run
    #[arg(long)]
    pub max_minutes: Option<u32>,
    /// The siesta binary. Left out, the one beside this program
    #[arg(long)]
    pub siesta: Option<PathBuf>,
}

/// The part of a job that its faults are aimed at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    Anywhere,
    /// The job publishes the latest checkpoint.
    Publication,
    /// While Chromium runs in the job's sandbox.
    BrowserCheck,
}

#[derive(Debug, Clone, Copy)]
pub enum Moment {
    /// When the job's nth event of this type arrives; the first, if it has only one.
    At(&'static str, usize),
    /// This long after the part that is aimed at begins.
    After(Duration),
}

#[derive(Debug, Clone, Copy)]
pub struct PlannedFault {
    pub fault: Fault,
    pub moment: Moment,
    /// How many jobs have ended before it found anything to hit.
    pub misses: u32,
}

pub struct PlannedJob {
    pub aim: Aim,
    pub faults: Vec<PlannedFault>,
    pub put_away_if_paused: bool,
}

impl PlannedJob {
    pub fn new(aim: Aim) -> Self {
        Self { aim, faults: Vec::new(), put_away_if_paused: false }
    }

    /// Whether this job can take the fault. No kind comes twice, as Siesta rightly gives up a job that keeps losing its
    /// sandbox.
    fn admits(&self, fault: Fault) -> bool {
        let needs_model_call = fault == Fault::ProviderDown;
        (self.aim == Aim::Anywhere || !needs_model_call) && self.faults.iter().all(|other| other.fault != fault)
    }
}

impl Plan {
    pub fn kinds(&self) -> &[Fault] {
        if self.faults.is_empty() { Fault::value_variants() } else { &self.faults }
    }

    pub fn fault_count(&self) -> usize {
        self.jobs * usize::from(self.per_job)
    }

    /// Shuffles the faults and shares them out among the jobs. One of each kind is always among them, so that a short
    /// run meets every kind.
    pub(super) fn deal(&self) -> Vec<PlannedJob> {
        let mut random = StdRng::seed_from_u64(self.seed);
        let mut pack: Vec<_> = self.kinds().iter().flat_map(|kind| std::iter::repeat_n(*kind, kind.weight())).collect();
        pack.shuffle(&mut random);
        let mut faults: Vec<_> = self.kinds().iter().chain(pack.iter().cycle()).take(self.fault_count()).collect();
        faults.shuffle(&mut random);

        let aim_of = |number: usize| match number % 10 {
            2 => Aim::BrowserCheck,
            3 | 7 => Aim::Publication,
            _ => Aim::Anywhere,
        };
        let mut jobs: Vec<_> = (0..self.jobs).map(|number| PlannedJob::new(aim_of(number))).collect();
        for &fault in faults {
            let has_room = |job: &PlannedJob| job.faults.len() < self.per_job.into() && job.admits(fault);
            let job = match jobs.iter().position(has_room) {
                Some(index) => &mut jobs[index],
                None => jobs.push_mut(PlannedJob::new(Aim::Anywhere)),
            };
            job.faults.push(PlannedFault { fault, moment: choose_moment(fault, job.aim, &mut random), misses: 0 });
            job.put_away_if_paused = random.random_ratio(1, 3);
        }
        jobs.retain(|job| !job.faults.is_empty());
        jobs
    }
}

fn choose_moment(fault: Fault, aim: Aim, random: &mut StdRng) -> Moment {
    let within = |random: &mut StdRng, most| Moment::After(Duration::from_millis(random.random_range(0..most)));
    match aim {
        Aim::Publication => within(random, 1400),
        Aim::BrowserCheck => within(random, 2000),
        Aim::Anywhere if fault == Fault::ProviderDown => within(random, 800),
        Aim::Anywhere if random.random_ratio(1, 4) => within(random, 3000),
        Aim::Anywhere => Moment::At(BOUNDARIES[random.random_range(0..BOUNDARIES.len())], random.random_range(1..=2)),
    }
}

/// Gives a fault that found nothing to hit to a later job with the same aim, and sets it off early there.
pub fn deal_again(jobs: &mut VecDeque<PlannedJob>, aim: Aim, missed: PlannedFault) {
    let moment = Moment::After(Duration::from_millis(400) / (missed.misses + 1));
    let job = match jobs.iter().position(|job| job.aim == aim && job.admits(missed.fault)) {
        Some(index) => &mut jobs[index],
        None => jobs.push_back_mut(PlannedJob::new(aim)),
    };
    job.faults.push(PlannedFault { moment, misses: missed.misses + 1, ..missed });
}
