//! What a live app does next, as a pure function of what is stored about it.

use std::fmt;

use serde::{Deserialize, Serialize};
use siesta_events::{AppState, ChangeState};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AppFacts {
    pub state: AppState,
    /// A visitor, a task or its owner waits for it.
    pub is_wanted: bool,
    pub should_sleep: bool,
    /// What is known to run is not the published release with today's values.
    pub has_stale_launch: bool,
    pub has_stale_schedules: bool,
    pub change: Option<OpenChange>,
}

/// The oldest change that has not ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OpenChange {
    Release(ChangeState),
    Restore,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AppStep {
    /// It starts from the files that its sandbox kept, which takes under a second.
    WakeQuickly,
    Wake,
    TryRelease,
    Switch,
    /// A switch was cut short.
    UndoSwitch,
    RestoreData,
    Schedule,
    Sleep,
    Wait,
    /// Its project has been deleted.
    Done,
}

pub fn next_app_step(app: &AppFacts) -> AppStep {
    let is_awake = app.state == AppState::Awake;
    match app.change {
        // No visitor may see data that a release has half changed.
        Some(OpenChange::Release(ChangeState::Switching)) => AppStep::UndoSwitch,
        // This comes before waking, as the data may be why the app cannot wake.
        Some(OpenChange::Restore) => AppStep::RestoreData,
        _ if app.is_wanted && app.state == AppState::Asleep => AppStep::WakeQuickly,
        _ if app.is_wanted || (is_awake && app.has_stale_launch) => AppStep::Wake,
        Some(OpenChange::Release(ChangeState::Tried)) => AppStep::Switch,
        Some(OpenChange::Release(_)) => AppStep::TryRelease,
        None if matches!(app.state, AppState::Starting | AppState::Stopping) => AppStep::Sleep,
        None if is_awake && app.should_sleep => AppStep::Sleep,
        None if app.has_stale_schedules => AppStep::Schedule,
        None => AppStep::Wait,
    }
}

/// The step's summary in Temporal's UI.
impl fmt::Display for AppStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::WakeQuickly => "Wake the app",
            Self::Wake => "Get the app running",
            Self::TryRelease => "Try a release on a copy of the data",
            Self::Switch => "Back the data up, and switch to a release",
            Self::UndoSwitch => "Undo a switch that was cut short",
            Self::RestoreData => "Take the data back to an earlier time",
            Self::Schedule => "Schedule the app's tasks",
            Self::Sleep => "Save the data, and put the app to sleep",
            Self::Wait => "Wait",
            Self::Done => "Done",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ASLEEP: AppFacts = AppFacts {
        state: AppState::Asleep,
        is_wanted: false,
        should_sleep: false,
        has_stale_launch: true,
        has_stale_schedules: false,
        change: None,
    };
    const SERVING: AppFacts = AppFacts { state: AppState::Awake, has_stale_launch: false, ..ASLEEP };

    #[test]
    fn an_app_sleeps_until_it_is_wanted_and_a_visitor_comes_before_sleep() {
        assert_eq!(next_app_step(&ASLEEP), AppStep::Wait);
        assert_eq!(next_app_step(&SERVING), AppStep::Wait);
        assert_eq!(next_app_step(&AppFacts { is_wanted: true, ..ASLEEP }), AppStep::WakeQuickly);
        assert_eq!(next_app_step(&AppFacts { should_sleep: true, ..SERVING }), AppStep::Sleep);
        assert_eq!(next_app_step(&AppFacts { should_sleep: true, is_wanted: true, ..SERVING }), AppStep::Wake);
        assert_eq!(next_app_step(&AppFacts { state: AppState::Starting, ..ASLEEP }), AppStep::Sleep);
    }

    #[test]
    fn nobody_is_let_in_to_data_that_a_switch_has_left_half_changed() {
        let change = Some(OpenChange::Release(ChangeState::Switching));
        let cut_short = AppFacts { change, is_wanted: true, has_stale_launch: true, ..SERVING };
        assert_eq!(next_app_step(&cut_short), AppStep::UndoSwitch);
        let change = Some(OpenChange::Release(ChangeState::Tried));
        assert_eq!(next_app_step(&AppFacts { change, ..cut_short }), AppStep::Wake);
        assert_eq!(next_app_step(&AppFacts { change, ..SERVING }), AppStep::Switch);
    }
}
