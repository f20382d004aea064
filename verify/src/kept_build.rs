//! The build that the checks leave in their clean room, from which a release is made without building again.

use serde::{Deserialize, Serialize};
use siesta_sandbox::Scratch;

use crate::{Checkout, NoVerdict, command, output::Output, serving};

const NOTE: &str = "/tmp/kept-build.json";
/// What tests and dev servers leave among the packages.
const CACHES: &str = r"\( -name '.vite*' -o -name .cache \)";

#[derive(Serialize, Deserialize)]
struct Note {
    inputs: String,
    output: Output,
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
    let changed = format!("find node_modules -mindepth 1 {CACHES} -prune -o -cnewer {NOTE} -print -quit");
    let printed = command::prepare(room, &format!("{{ {changed}; cat {NOTE}; }} 2>/dev/null; true")).await?;
    let Some(note) = serde_json::from_str::<Note>(&printed).ok().filter(|note| note.inputs == *inputs) else {
        return Ok(None);
    };
    let tidy = format!("rm -rf {NOTE} {} {} node_modules/.vite*", serving::AS_BUILT, Scratch::Outbox.path(),);
    command::prepare(room, &format!("{} && {tidy}", serving::restore_as_built())).await?;
    Ok(Some(note.output))
}
