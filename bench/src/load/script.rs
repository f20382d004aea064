//! The model of a load run. A job's prompt names its profile and seeds its waits, so a call that is replaced gets a
//! fitting reply, and every run has the same waits.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;

use super::sandbox;
use siesta_testkit::{
    lock,
    model::{Part, Received, Reply, run, write},
};

const ONE_CHECK: &str = r#"{"scripts": {"dev": "vite", "build": "vite build"}}"#;
const SMALL_APP: &str = r#"import { useState } from "react";

export default function App() {
  const [bill, setBill] = useState("90");
  const [people, setPeople] = useState(2);
  return (
    <main className="mx-auto grid max-w-sm gap-4 p-6">
      <h1 className="text-2xl">Split the bill VERSION</h1>
      <label>
        Bill <input type="number" value={bill} onChange={(event) => setBill(event.target.value)} />
      </label>
      <button type="button" onClick={() => setPeople(people + 1)}>Add a person</button>
      <output>{(Number(bill) / people).toFixed(2)} each</output>
    </main>
  );
}
"#;
const LONG_CALLS: usize = 12;
const DELTA_EVERY: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Profile {
    Paced,
    Zero,
    Long,
    /// As `Paced`, with a change that real checks can pass.
    Builder,
}

impl Profile {
    pub fn prompt(self, job: usize) -> String {
        format!("{self:?} {job}")
    }
}

pub fn model() -> impl Fn(&Received) -> Reply {
    let tries = Mutex::default();
    move |request| reply(request, &tries)
}

/// Answers a request by its job's profile. `tries` counts the calls for each step and varies the wait, so that a call
/// which outlasts every worker is not replaced by an equally long one for ever.
fn reply(request: &Received, tries: &Mutex<HashMap<u64, u64>>) -> Reply {
    let messages = request.json["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let prompt = |(index, message): (usize, &serde_json::Value)| {
        let (name, job) = message["content"].as_str()?.lines().last()?.split_once(' ')?;
        let profile = [Profile::Paced, Profile::Zero, Profile::Long, Profile::Builder]
            .into_iter()
            .find(|profile| format!("{profile:?}") == name)?;
        Some((index, profile, job.parse::<u64>().ok()?))
    };
    let has_tools = request.json["tools"].is_array();
    let asked = if has_tools { messages.iter().enumerate().rev().find_map(prompt) } else { None };
    let Some((index, profile, job)) = asked else { return Reply::chat("A summary.", &[]) };
    // A call that a crash kept from starting is made again.
    let is_answered = |message: &&serde_json::Value| {
        message["role"] == "tool" && !message["content"].to_string().contains("Make it again")
    };
    let step = messages[index..].iter().filter(is_answered).count();
    let seed = job << 8 | step as u64;
    let earlier = *lock(tries).entry(seed).and_modify(|earlier| *earlier += 1).or_default();
    let mut random = StdRng::seed_from_u64(earlier << 48 | seed);
    let mut seconds = |range| Duration::from_secs_f64(random.random_range(range));
    let is_first = messages[..index].iter().all(|message| message["role"] == "system");
    let change = if is_first {
        [write("package.json", ONE_CHECK)]
    } else {
        [write("src/job.ts", &format!("export const job = {job};\n"))]
    };
    match (profile, step) {
        (Profile::Paced, 0) => Reply::calls(&change).interrupted_by(Part::Pause(seconds(8.0..43.0))),
        (Profile::Zero, 0) => Reply::calls(&change),
        (Profile::Builder, 0) => Reply::calls(&[small_app(job)]).interrupted_by(Part::Pause(seconds(8.0..43.0))),
        (Profile::Paced | Profile::Zero | Profile::Builder, _) => Reply::done(),
        (Profile::Long, _) => streamed(long_step(job, step), seconds(3.0..8.0)),
    }
}

/// The call that writes a page with a field and a button for the tour to use. Each `version` differs from the others.
pub fn small_app(version: u64) -> (&'static str, serde_json::Value) {
    write("src/App.tsx", &SMALL_APP.replace("VERSION", &version.to_string()))
}

fn long_step(job: u64, step: usize) -> Reply {
    let part = |number: usize| format!("src/parts/{number}.ts");
    let call = match step {
        _ if step + 1 >= LONG_CALLS => return Reply::done(),
        0 => ("list_files", json!({})),
        1 => ("read_file", json!({"path": "src/App.tsx"})),
        2 => ("search_files", json!({"pattern": "export"})),
        5 | 9 => run(&sandbox::print(10, 1000)),
        4 | 8 => ("edit_file", json!({"path": part(step - 1), "old_string": "// first", "new_string": "// edited"})),
        _ => write(&part(step), &format!("// first\n{}", format!("export const job = {job};\n").repeat(80))),
    };
    Reply::calls(&[call])
}

fn streamed(mut reply: Reply, lasts: Duration) -> Reply {
    for _ in 0..lasts.div_duration_f64(DELTA_EVERY) as usize {
        reply = reply
            .interrupted_by(Part::Pause(DELTA_EVERY))
            .interrupted_by(Part::delta(json!({"content": "Five more words of prose. "})));
    }
    reply
}
