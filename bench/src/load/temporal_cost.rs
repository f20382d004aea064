//! What Siesta adds to the cost of Temporal itself.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Result;
use nix::unistd::getpid;

use super::{
    Figure,
    crowds::ended,
    figures::{Samples, Target},
    floor::{ActivityKind, Floor, shape_of},
    journey::{User, crowd, together},
    rig::{Rig, Sandboxes},
    script::Profile,
    usage::processor_ms,
};
use siesta_testkit::model::{Reply, write};

const JOBS_EACH: usize = 8;
const STEPS: usize = 20;
const ROUNDS: usize = 10;

pub async fn throughput(siesta: &Path, users: usize) -> Result<Vec<Figure>> {
    let rig = Rig::up(siesta, Sandboxes::Instant, &[]).await?;
    let apis = [rig.stack.api.clone()];
    let jobs = (users * JOBS_EACH) as f64;
    let warm = crowd(&apis, &rig.enrol(users).await?, Duration::ZERO, Profile::Zero, 2).await?;
    let shape = shape_of(&rig.stack, &warm[0].seen.last_job).await?;
    let used = || {
        anyhow::Ok(
            [rig.processes()?.as_slice(), &[("the driver and stand-ins", vec![getpid()])]]
                .concat()
                .into_iter()
                .map(|(name, processes)| (name, processor_ms(&processes))),
        )
    };

    let before: Vec<_> = used()?.collect();
    let began = Instant::now();
    let done =
        together(warm.into_iter().map(async |mut user| user.jobs(Profile::Zero, JOBS_EACH).await.map(|()| user)))
            .await?;
    let rate = jobs / began.elapsed().as_secs_f64();
    let after: Vec<_> = used()?.collect();

    let floor = Floor::with(&rig.stack, async |floor| {
        floor.run(&shape).await?;
        let starter = |_| {
            let floor = floor.clone();
            let shape = shape.clone();
            async move {
                for _ in 0..JOBS_EACH {
                    floor.run(&shape).await?;
                }
                Ok(())
            }
        };
        let began = Instant::now();
        together((0..users).map(starter)).await?;
        Ok(jobs / began.elapsed().as_secs_f64())
    });
    let floor = floor.await?;
    let local = shape.iter().filter(|kind| **kind == ActivityKind::Local).count();
    let mut figures = vec![
        ended(&done),
        Figure::new("jobs", rate, "a second").against_earlier(Target::AtLeast(2.7)),
        Figure::new(
            format!("the floor, of {} regular and {local} local activities", shape.len() - local),
            floor,
            "a second",
        ),
    ];
    let per_job = |((name, after), (_, before)): ((&str, f64), (&str, f64))| {
        Figure::new(format!("{name}, processor time for a job"), (after - before) / jobs, "ms")
    };
    let times: Vec<_> = after.into_iter().zip(before).map(per_job).collect();
    let of_servers = times[..times.len() - 1].iter().map(|time| time.value).sum();
    figures.extend(times);
    figures.push(Figure::new("all three servers, processor time for a job", of_servers, "ms").at_most(45.0));
    Ok(figures)
}

/// Times a model step against an empty activity. They take turns, so that whatever else the machine does falls on both.
pub async fn step(siesta: &Path) -> Result<Vec<Figure>> {
    let rig = Rig::up(siesta, Sandboxes::Instant, &[]).await?;
    let mut steps = Samples::default();
    let mut empty = Samples::default();
    let gaps =
        |samples: &mut Samples, times: &[Instant]| times.windows(2).for_each(|pair| samples.add(pair[1] - pair[0]));
    Floor::with(&rig.stack, async |floor| {
        for _ in 0..ROUNDS {
            let mut user = User::at(rig.stack.api.create_project().await?, 0).await?;
            let earlier = rig.model.received().len();
            rig.model.will(
                (0..STEPS)
                    .map(|step| Reply::calls(&[write("src/step.ts", &format!("// {step}\n"))]))
                    .chain([Reply::done()]),
            );
            user.job("Take steps").await?;
            gaps(&mut steps, &rig.model.received()[earlier..].iter().map(|request| request.at).collect::<Vec<_>>());
            gaps(&mut empty, &floor.run(&vec![ActivityKind::Regular; STEPS + 1]).await?);
        }
        Ok(())
    })
    .await?;
    Ok(vec![
        steps.figure("one model step with a file tool", 50),
        empty.figure("one empty activity", 50),
        Figure::new("a step against an empty activity", steps.percentile(50) / empty.percentile(50), "times")
            .at_most(1.4),
    ])
}
