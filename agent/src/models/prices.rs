//! What a call costs, where that is known.

use std::str::FromStr;

use siesta_events::Usage;

use super::{ModelName, Provider};

/// US dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Price {
    input: f64,
    output: f64,
    /// Above this many input tokens, the whole call costs five times as much.
    dearer_above: Option<u64>,
}

const ANTHROPIC: &[(&[&str], f64, f64)] = &[
    (&["sonnet-5-6", "sonnet-5-5", "sonnet-5"], 2.0, 10.0),
    (&["sonnet-4-6"], 3.0, 15.0),
    (&["opus-5-6", "opus-5-5"], 4.0, 20.0),
    (&["opus-5", "opus-4-8", "opus-4-7", "opus-4-6", "opus-4-5"], 5.0, 25.0),
    (&["fable-5-2"], 8.0, 40.0),
    (&["fable-5-1", "fable-5"], 10.0, 50.0),
    (&["haiku-5-5"], 0.1, 0.5),
    (&["haiku-4-5"], 1.0, 5.0),
];

// As shares of the input price. Some models charge less for reads, so a cost errs on the high side.
const CACHE_READ: f64 = 0.1;
const CACHE_WRITE: f64 = 1.25;

impl Price {
    pub fn of(model: &ModelName) -> Option<Self> {
        let name = model.name.strip_prefix("claude-").filter(|_| model.provider == Provider::Anthropic)?;
        let &(_, input, output) = ANTHROPIC.iter().find(|(names, ..)| names.contains(&name))?;
        Some(Self { input, output, dearer_above: (name == "haiku-5-5").then_some(100_000) })
    }

    pub fn cost(self, usage: Usage) -> f64 {
        let (read, written) = (usage.cache_read_tokens as f64, usage.cache_write_tokens as f64);
        let input = (usage.input_tokens as f64 - read - written).max(0.0) + read * CACHE_READ + written * CACHE_WRITE;
        let factor = if self.dearer_above.is_some_and(|tokens| usage.input_tokens > tokens) { 5.0 } else { 1.0 };
        (input * self.input + usage.output_tokens as f64 * self.output) * factor / 1e6
    }
}

impl FromStr for Price {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let dollars = |text: &str| text.trim().parse().ok().filter(|dollars: &f64| (0.0..1e6).contains(dollars));
        let (input, output) = (text.split_once('/').and_then(|(input, output)| dollars(input).zip(dollars(output))))
            .ok_or("expected input/output in US dollars per million tokens, such as 2/10")?;
        Ok(Self { input, output, dearer_above: None })
    }
}
