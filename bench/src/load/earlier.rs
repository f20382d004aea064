//! The same scenario on an earlier release, which its own driver and stand-ins measure.

use std::{collections::HashMap, path::Path, process::Stdio};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

/// Each figure by its name. There are none if that release lacks the scenario.
pub async fn run(driver: &Path, scenario: &str, users: Option<u16>) -> Result<HashMap<String, f64>> {
    let help = Command::new(driver).args(["load", "--help"]).output().await;
    let help = help.with_context(|| format!("{} cannot be run", driver.display()))?;
    if !String::from_utf8(help.stdout)?.contains(&format!("- {scenario}:")) {
        return Ok(HashMap::new());
    }
    let mut command = Command::new(driver);
    command.args(["load", scenario]).args(users.map(|users| format!("--users={users}")));
    let output = command.stderr(Stdio::inherit()).output().await?;
    ensure!(output.status.success(), "the earlier release failed in `{scenario}`");
    Ok(String::from_utf8(output.stdout)?.lines().filter_map(figure_in).collect())
}

fn figure_in(row: &str) -> Option<(String, f64)> {
    let mut cells = row.split('|').skip(2).map(str::trim);
    Some((cells.next()?.into(), cells.next()?.split(' ').next()?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_is_read_from_its_row_and_not_from_the_heading() {
        assert_eq!(figure_in("| `zero` | jobs | 13.7 a second | ≥ 70, **missed** |"), Some(("jobs".into(), 13.7)));
        assert_eq!(figure_in("| Scenario | Measure | Figure | Target |"), None);
    }
}
