//! The block with which a model answers a request that is too large for one turn.

use std::sync::LazyLock;

use regex_lite::Regex;
use siesta_events::{MAX_MILESTONES, payload::Milestone, prefix};

pub const MAX_TITLE_BYTES: usize = 200;
pub const MAX_OUTCOME_BYTES: usize = 4000;

/// The tags have lines of their own, so that a reply which only speaks of them starts nothing.
static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?ms)(?:^```\w*\s*)?^[ \t]*<milestones>[ \t\r]*$(.*?)^[ \t]*</milestones>(?:\s*^```)?")
        .expect("the pattern is valid")
});
static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^ ?\d+[.)]\s+").expect("the pattern is valid"));
static BULLET: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^ ?[-*]\s+").expect("the pattern is valid"));

/// The milestones of a reply, which has none unless it holds the block.
pub fn parse(reply: &str) -> Vec<Milestone> {
    BLOCK.captures_iter(reply).last().map_or_else(Vec::new, |block| parse_list(&block[1]))
}

/// A line with no number or bullet goes on with the item above it, unless no line has one.
pub fn parse_list(list: &str) -> Vec<Milestone> {
    let lines: Vec<_> = list.lines().filter(|line| !line.trim().is_empty()).collect();
    let marker: &Regex = if lines.iter().any(|line| NUMBER.is_match(line)) { &NUMBER } else { &BULLET };
    let is_unmarked = !lines.iter().any(|line| marker.is_match(line));
    let mut items: Vec<String> = Vec::new();
    for line in lines {
        let begins_an_item = (is_unmarked || marker.is_match(line)) && items.len() < MAX_MILESTONES;
        match items.last_mut() {
            Some(item) if !begins_an_item => *item += &format!(" {}", line.trim()),
            _ => items.push(marker.replace(line, "").trim().into()),
        }
    }
    items.iter().map(|item| milestone(&item.replace("**", ""))).collect()
}

/// The reply without its block.
pub fn prose_around(reply: &str) -> String {
    BLOCK.replace_all(reply, "").trim().into()
}

fn milestone(item: &str) -> Milestone {
    let parts = [": ", " — ", " – ", " - "].iter().filter_map(|separator| item.split_once(separator));
    let (title, outcome) = parts
        .min_by_key(|(title, _)| title.len())
        .unwrap_or((item, if item.len() > MAX_TITLE_BYTES { item } else { "" }));
    let title = prefix(title.trim(), MAX_TITLE_BYTES).trim_end().into();
    Milestone { title, outcome: prefix(outcome.trim(), MAX_OUTCOME_BYTES).trim_end().into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(reply: &str) -> Vec<String> {
        parse(reply).into_iter().map(|it| format!("{}|{}", it.title, it.outcome)).collect()
    }

    #[test]
    fn a_block_is_read_as_models_really_write_it() {
        for block in [
            "<milestones>\n1. Accounts: Sign in.\n2. Shop: Buy: two things.\n</milestones>",
            "```\n<milestones>\r\n1) **Accounts**: Sign in.\r\n\r\n2) **Shop:** Buy:\r\n   two things.\r\n</milestones>\n```",
            "<milestones>\n- Accounts — Sign in.\n- Shop - Buy: two things.\n</milestones>\n",
        ] {
            let reply = format!("Decided.\n\n{block}");
            assert_eq!(pairs(&reply), ["Accounts|Sign in.", "Shop|Buy: two things."], "{block}");
            assert_eq!(prose_around(&reply), "Decided.");
        }
    }

    #[test]
    fn a_reply_that_only_speaks_of_milestones_has_none() {
        for reply in [
            "## Milestones\n1. A: b",
            "I added a <milestones>\n1. A: b\n</milestones> tag.",
            "<milestones>\n</milestones>",
        ] {
            assert_eq!(pairs(reply), [""; 0], "{reply}");
        }
    }

    #[test]
    fn what_is_past_the_limit_joins_the_last_milestone() {
        let list: String = (1..=MAX_MILESTONES + 1).map(|number| format!("{number}. T{number}: o\n")).collect();
        let milestones = parse(&format!("<milestones>\n{list}</milestones>"));
        assert_eq!(milestones.len(), MAX_MILESTONES);
        assert!(milestones[MAX_MILESTONES - 1].outcome.contains("T31"));
    }
}
