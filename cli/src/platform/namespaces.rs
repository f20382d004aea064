//! Advice for a machine that does not allow user namespaces, which local sandboxes need.

use std::fs;

use super::HAS_SANDBOXES;

/// The kernel switches that stop an ordinary user making namespaces: each with its bad value, and the good one.
const SWITCHES: &[(&str, &str, &str)] = &[
    ("user.max_user_namespaces", "0", "15000"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
];

/// Adds advice to the error that bubblewrap gave.
pub fn explain_namespaces(bubblewrap_said: &str) -> String {
    if !HAS_SANDBOXES {
        return bubblewrap_said.into();
    }
    let in_a_container = "User namespaces are not allowed here. In a container, allow them: with Docker, \
                          `--security-opt seccomp=unconfined --security-opt systempaths=unconfined`";
    format!("{bubblewrap_said}\n{}", closed_switch().as_deref().unwrap_or(in_a_container))
}

/// Says how to turn on the first kernel switch that is off, if any is.
pub fn closed_switch() -> Option<String> {
    let value = |name: &str| fs::read_to_string(format!("/proc/sys/{}", name.replace('.', "/"))).unwrap_or_default();
    let (name, _, good) = SWITCHES.iter().find(|(name, bad, _)| value(name).trim() == *bad)?;
    Some(format!("User namespaces are switched off. Turn them on with `sudo sysctl {name}={good}`"))
}
