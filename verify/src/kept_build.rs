//! The build that the checks leave in their clean room, from which a release is made without building again.
//! It is used only where a new room, which only installs and builds, would have made the same.

use serde::{Deserialize, Serialize};
use siesta_sandbox::Scratch;

use crate::{Checkout, NoVerdict, command, output::Output, serving};

const NOTE: &str = "/tmp/kept-build.json";
const BEFORE_SCRIPTS: &str = "/tmp/before-scripts";
const FORGONE: &str = "/tmp/build-forgone";
/// What tools leave behind only to be quicker the next time.
const CACHES: &str =
    r"\( -name '.vite*' -o -name .cache -o -name .tmp -o -name .eslintcache -o -name '*.tsbuildinfo' \)";

#[derive(Serialize, Deserialize)]
struct Note {
    inputs: String,
    output: Output,
}

pub async fn watch_for_writes(checkout: &Checkout<'_>) -> Result<(), NoVerdict> {
    command::prepare(checkout.room, &format!("touch {BEFORE_SCRIPTS}")).await.map(drop)
}

/// A linter that mends files, or a type check that generates some, has changed what is about to be built.
pub async fn forgo_if_written(checkout: &Checkout<'_>) -> Result<(), NoVerdict> {
    let written = first_change(".", BEFORE_SCRIPTS);
    command::prepare(checkout.room, &format!("{written} >{FORGONE} 2>/dev/null; true")).await.map(drop)
}

/// The command that says what the room's copy was built from.
pub fn note(checkout: &Checkout<'_>, output: &Output) -> String {
    let note = serde_json::json!(Note { inputs: checkout.inputs.into(), output: output.clone() });
    format!("printf %s {} >{NOTE}", command::word(&note.to_string()))
}

/// Puts the room back as the build left it. It returns `None` if that was made from other inputs, or if the app's own
/// code has changed a package since, which the copy does not hold.
pub async fn restore(checkout: &Checkout<'_>) -> Result<Option<Output>, NoVerdict> {
    let Checkout { room, inputs, .. } = checkout;
    let changed = first_change("node_modules", NOTE);
    // Whatever is printed before the note keeps it from being read.
    let printed = command::prepare(room, &format!("{{ {changed}; cat {FORGONE} {NOTE}; }} 2>/dev/null; true")).await?;
    let Some(note) = serde_json::from_str::<Note>(&printed).ok().filter(|note| note.inputs == *inputs) else {
        return Ok(None);
    };
    command::prepare(room, &serving::restore_as_built()).await?;
    let left_by_the_app = format!("find /tmp ~ node_modules -mindepth 1 -cnewer {NOTE} -delete 2>/dev/null");
    let tidy = format!("{left_by_the_app}; rm -rf {NOTE} {} {}", serving::AS_BUILT, Scratch::Outbox.path());
    command::prepare(room, &tidy).await?;
    Ok(Some(note.output))
}

/// The command that prints a file in `folder` which has changed since that mark, if there is one.
fn first_change(folder: &str, mark: &str) -> String {
    format!("find {folder} -mindepth 1 {CACHES} -prune -o ! -type d -cnewer {mark} -print -quit")
}
