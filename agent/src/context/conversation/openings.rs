//! The jobs whose first turn does not simply follow the last: one that carries a failed turn on, and one that begins
//! afresh, from a briefing.

use siesta_events::payload::{ContextCompacted, UserMessage};

use super::{Conversation, Item, Turn};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Opening {
    CarryOn,
    Afresh { briefing: String, is_review: bool },
}

/// What a job that began afresh is not shown. It comes back with the next job.
#[derive(Debug, Clone)]
pub(super) struct SetAside {
    turns: Vec<Turn>,
    summary: Option<ContextCompacted>,
    /// These were meant for a builder, and a reviewer came first.
    notes: Vec<String>,
}

impl Opening {
    pub(super) fn of(message: &UserMessage) -> Option<Self> {
        if message.continues.is_some() {
            return Some(Self::CarryOn);
        }
        Some(Self::Afresh { briefing: message.briefing.clone()?, is_review: message.is_review })
    }
}

impl Conversation {
    /// Makes the failed turn the running one again. Returns whether there was one.
    pub(super) fn reopen_latest_turn(&mut self) -> bool {
        let Some(turn) = self.turns.last_mut() else { return false };
        // A failed turn's last note says that its work was undone.
        turn.items.pop_if(|item| matches!(item, Item::Note(_)));
        turn.items.extend(self.notes_for_next_turn.drain(..).map(Item::Note));
        turn.verdict.clear();
        true
    }

    /// Sets every turn aside, and returns the briefing that stands for them.
    pub(super) fn begin_afresh(&mut self, opening: Opening) -> Option<String> {
        let Opening::Afresh { briefing, is_review } = opening else { return None };
        let notes = if is_review { std::mem::take(&mut self.notes_for_next_turn) } else { Vec::new() };
        self.set_aside = Some(SetAside { turns: std::mem::take(&mut self.turns), summary: self.summary.take(), notes });
        Some(briefing)
    }

    pub(super) fn bring_back_earlier_turns(&mut self) {
        let Some(SetAside { mut turns, summary, notes }) = self.set_aside.take() else { return };
        // Only one turn keeps its pictures.
        if self.turns.iter().any(|turn| !turn.pictures.is_empty()) {
            turns.iter_mut().for_each(|turn| turn.pictures.clear());
        }
        turns.extend(self.turns.drain(..).map(|turn| Turn { briefing: None, ..turn }));
        self.turns = turns;
        self.summary = summary;
        self.notes_for_next_turn.splice(..0, notes);
    }
}
