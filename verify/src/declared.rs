//! What a project says of itself under `siesta` in its manifest.

use serde::Deserialize;
use serde_json::Value;
use siesta_events::Task;

const MAX_TASKS: usize = 10;
/// The least and the greatest value of each field of a cron expression, and the names that it may use instead.
const CRON_FIELDS: [(u32, u32, &str); 5] = [
    (0, 59, ""),
    (0, 23, ""),
    (1, 31, ""),
    (1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    (0, 7, "sun mon tue wed thu fri sat"),
];

#[derive(Debug, Default, Deserialize)]
pub struct Declared {
    /// All that `start` needs besides the manifest. Left out, a release holds everything, packages too.
    pub files: Option<Vec<String>>,
    #[serde(default)]
    pub tasks: Vec<Task>,
}

impl Declared {
    pub fn read(field: Option<&Value>) -> Result<Self, String> {
        let declared: Self = field.map_or(Ok(Self::default()), Self::deserialize).map_err(|error| error.to_string())?;
        let is_outside =
            |path: &&String| path.is_empty() || path.starts_with('/') || path.split('/').any(|it| it == "..");
        if let Some(path) = declared.files.iter().flatten().find(is_outside) {
            return Err(format!("`{path}` in `files` is not a path inside the project"));
        }
        if declared.tasks.len() > MAX_TASKS {
            return Err(format!("an app may have at most {MAX_TASKS} tasks"));
        }
        declared
            .tasks
            .iter()
            .try_for_each(|task| check(task).map_err(|why| format!("the task `{}` {why}", task.name)))?;
        Ok(declared)
    }
}

fn check(task: &Task) -> Result<(), &'static str> {
    let fields: Vec<_> = task.cron.split_whitespace().collect();
    if !(1..=100).contains(&task.name.len()) || task.name.contains(char::is_control) {
        Err("needs a name of one line and at most 100 bytes")
    } else if !task.path.starts_with('/') || !task.path.bytes().all(|byte| byte.is_ascii_graphic()) {
        Err("needs a path such as /api/tasks/remind")
    } else if fields.len() != CRON_FIELDS.len() || !fields.into_iter().zip(CRON_FIELDS).all(is_cron_field) {
        Err("needs a cron expression of five fields, such as `0 8 * * *`")
    } else if !task
        .timezone
        .iter()
        .flat_map(|zone| zone.chars())
        .all(|c| c.is_ascii_alphanumeric() || "/_+-".contains(c))
    {
        Err("needs a timezone such as Europe/Paris, or none")
    } else {
        Ok(())
    }
}

fn is_cron_field((field, (least, most, names)): (&str, (u32, u32, &str))) -> bool {
    let value = |text: &str| {
        let named = names.split_whitespace().position(|name| name.eq_ignore_ascii_case(text));
        named.map(|index| least + index as u32).or(text.parse().ok()).filter(|value| (least..=most).contains(value))
    };
    field.split(',').all(|part| {
        let (range, step) = part.split_once('/').unwrap_or((part, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let is_range = range == "*" || value(first).zip(value(last)).is_some_and(|(first, last)| first <= last);
        is_range && step.parse::<u32>().is_ok_and(|step| step > 0)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_task_that_could_never_run_is_named_before_it_is_published() {
        let read = |cron, path| Declared::read(Some(&json!({"tasks": [{"name": "a", "cron": cron, "path": path}]})));
        for cron in ["* * * * *", "*/15 8-17 1,15 JAN-mar mon-fri", "0 0 * * 7"] {
            assert!(read(cron, "/a").is_ok(), "{cron}");
        }
        for cron in ["* * * * * *", "60 * * * *", "* * 0 * *", "5-1 * * * *", "*/0 * * * *", "@every 1s", "0 0 L * *"] {
            assert!(read(cron, "/a").unwrap_err().contains("cron"), "{cron}");
        }
        for path in ["a", "/a b", "/a\r\nHost: b"] {
            assert!(read("* * * * *", path).unwrap_err().contains("path"), "{path}");
        }
        assert!(Declared::read(Some(&json!({"files": ["dist", "../other"]}))).unwrap_err().contains("../other"));
    }
}
