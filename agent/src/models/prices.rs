//! What a call costs. Every model has a price: one that was given, a listed one, or a high assumed one.

use std::{collections::HashMap, str::FromStr, sync::LazyLock};

use serde::{Deserialize, Serialize};
use siesta_events::{CostSource, GivenPrice, Usage};
use url::{Host, Url};

use super::{ModelName, Provider};

/// US dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub rates: Rates,
    /// Above this many input tokens, these rates apply to the whole call.
    long_prompt: Option<(u64, Rates)>,
    pub source: CostSource,
}

const FREE: Rates = Rates::usual(0.0, 0.0);
/// The rates of an unknown model. They are above any maker's flagship, so that a cap errs towards stopping early.
const ASSUMED: Rates = Rates::usual(15.0, 75.0);
/// A calibrated price is raised by this factor, because one bill does not show how its cost divides between input and
/// output.
const CALIBRATION_MARGIN: f64 = 2.0;

/// Each maker of the table, with its own host and its prefix at OpenRouter.
const MAKERS: &[(&str, &str, &str)] = &[
    ("anthropic", "api.anthropic.com", "anthropic"),
    ("openai", "api.openai.com", "openai"),
    ("gemini", "generativelanguage.googleapis.com", "google"),
    ("deepseek", "api.deepseek.com", "deepseek"),
    ("mistral", "api.mistral.ai", "mistralai"),
    ("xai", "api.x.ai", "x-ai"),
];
/// Nobody else can run these makers' models, so any other server that offers one is a gateway to them.
const CLOSED_MAKERS: [&str; 4] = ["anthropic", "openai", "gemini", "xai"];
/// How the names of those makers' models begin. `gpt-oss` and `gpt-2`, which anyone can run, are not among them.
const CLOSED_FAMILIES: &[&str] = &["claude-", "gemini-", "grok-", "gpt-4", "gpt-5", "gpt-6", "gpt-7"];
const PRIVATE_SUFFIXES: &[&str] = &[".localhost", ".local", ".internal", ".lan", ".home.arpa", ".svc"];

static TABLE: LazyLock<HashMap<(&str, &str), Price>> = LazyLock::new(|| {
    let rows = include_str!("prices.csv").lines().filter(|line| !line.starts_with('#'));
    rows.map(|row| parse_row(row).expect("the price table is written by a script")).collect()
});

impl Rates {
    /// These rates, with the cache rates that most providers have.
    const fn usual(input: f64, output: f64) -> Self {
        Self { input, output, cache_read: input * 0.1, cache_write: input * 1.25 }
    }

    fn times(self, factor: f64) -> Self {
        Self {
            input: self.input * factor,
            output: self.output * factor,
            cache_read: self.cache_read * factor,
            cache_write: self.cache_write * factor,
        }
    }
}

impl Price {
    /// The price of a model at this address, for when its owner gave none.
    pub fn of(model: &ModelName, url: &str) -> Self {
        let (name, url) = (model.name.as_str(), Url::parse(url).ok());
        let host = url.as_ref().and_then(Url::host);
        let free_if_private = host.as_ref().is_some_and(is_private).then_some(Self::flat(FREE, CostSource::Local));
        let known = match model.provider {
            Provider::Demo => Some(Self::flat(FREE, CostSource::Local)),
            Provider::Anthropic => listed("anthropic", name),
            Provider::OpenAi => listed("openai", name),
            Provider::OpenRouter if name.ends_with(":free") => Some(Self::flat(FREE, CostSource::Listed)),
            Provider::OpenRouter => listed_with_prefix(name),
            // Ollama passes calls for these on to its own hosted service.
            Provider::Ollama if name.ends_with("-cloud") || name.ends_with(":cloud") => None,
            Provider::Ollama => free_if_private,
            Provider::Compatible => match MAKERS.iter().find(|(_, own, _)| host == Some(Host::Domain(*own))) {
                Some((maker, ..)) => listed(maker, name.trim_start_matches("models/")),
                None => behind_a_gateway(name).or(free_if_private),
            },
        };
        known.unwrap_or(Self::flat(ASSUMED, CostSource::Assumed))
    }

    pub fn given(GivenPrice { input, output, cache_read }: GivenPrice) -> Option<Self> {
        let usual = Rates::usual(input, output);
        let rates = Rates { cache_read: cache_read.unwrap_or(usual.cache_read), ..usual };
        let is_sane = [input, output, rates.cache_read].iter().all(|dollars| (0.0..1e6).contains(dollars));
        is_sane.then_some(Self::flat(rates, CostSource::Given))
    }

    pub fn is_assumed(self) -> bool {
        self.source == CostSource::Assumed
    }

    /// Scales an assumed price to what the provider billed for an earlier call. Any other price stays as it is.
    pub fn calibrated(self, usage: Usage, billed_usd: f64) -> Self {
        let assumed_usd = self.cost(usage);
        if !self.is_assumed() || assumed_usd <= 0.0 {
            return self;
        }
        Self { rates: self.rates.times(CALIBRATION_MARGIN * billed_usd / assumed_usd), ..self }
    }

    pub fn cost(self, usage: Usage) -> f64 {
        let rates = self.rates_for(usage.input_tokens);
        let (read, written) = (usage.cache_read_tokens as f64, usage.cache_write_tokens as f64);
        let uncached = (usage.input_tokens as f64 - read - written).max(0.0);
        let input = uncached * rates.input + read * rates.cache_read + written * rates.cache_write;
        (input + usage.output_tokens as f64 * rates.output) / 1e6
    }

    /// What a call costs if none of its prompt is found in a cache.
    pub fn highest_cost(self, input_tokens: u64, output_tokens: u64) -> f64 {
        let rates = self.rates_for(input_tokens);
        (input_tokens as f64 * rates.input.max(rates.cache_write) + output_tokens as f64 * rates.output) / 1e6
    }

    /// The longest reply to this prompt that `usd` is sure to pay for.
    pub fn affordable_output(self, input_tokens: u64, usd: f64) -> u64 {
        let left = usd - self.highest_cost(input_tokens, 0);
        let rate = self.rates_for(input_tokens).output;
        if left < 0.0 {
            0
        } else if rate > 0.0 {
            (left * 1e6 / rate) as u64
        } else {
            u64::MAX
        }
    }

    fn flat(rates: Rates, source: CostSource) -> Self {
        Self { rates, long_prompt: None, source }
    }

    fn rates_for(self, input_tokens: u64) -> Rates {
        match self.long_prompt {
            Some((above, rates)) if input_tokens > above => rates,
            _ => self.rates,
        }
    }
}

impl FromStr for Price {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let figures: Option<Vec<f64>> = text.split('/').map(|figure| figure.trim().parse().ok()).collect();
        let price = match figures.as_deref() {
            Some(&[input, output]) => Self::given(GivenPrice { input, output, cache_read: None }),
            Some(&[input, output, read]) => Self::given(GivenPrice { input, output, cache_read: Some(read) }),
            _ => None,
        };
        price.ok_or("expected input/output or input/output/cached in US dollars per million tokens, such as 2/10")
    }
}

fn parse_row(row: &str) -> Option<((&str, &str), Price)> {
    let mut fields = row.split(',');
    let key = (fields.next()?, fields.next()?);
    let figures: Vec<f64> = fields.map(|figure| figure.parse().ok()).collect::<Option<_>>()?;
    let rates = |from: usize| match *figures.get(from..from + 4)? {
        [input, output, cache_read, cache_write] => Some(Rates { input, output, cache_read, cache_write }),
        _ => None,
    };
    let long_prompt = figures.get(4).map(|above| *above as u64).zip(rates(5));
    Some((key, Price { rates: rates(0)?, long_prompt, source: CostSource::Listed }))
}

/// Looks a model up in the table. A dated id has its model's price, unless it has a row of its own.
fn listed(maker: &str, name: &str) -> Option<Price> {
    static DATE: LazyLock<regex_lite::Regex> =
        LazyLock::new(|| regex_lite::Regex::new(r"([-@]\d{4}-?\d{2}-?\d{2}|-latest)$").expect("the pattern is valid"));
    let find = |name: &str| TABLE.get(&(maker, name)).copied();
    find(name).or_else(|| find(&DATE.replace(name, "")))
}

/// Looks up a name such as `anthropic/claude-sonnet-4.6`, which its maker spells `claude-sonnet-4-6`.
fn listed_with_prefix(name: &str) -> Option<Price> {
    let (prefix, name) = name.split_once('/')?;
    let (maker, ..) = MAKERS.iter().find(|(_, _, known)| *known == prefix)?;
    listed(maker, name).or_else(|| listed(maker, &name.replace('.', "-")))
}

fn behind_a_gateway(name: &str) -> Option<Price> {
    let name = name.rsplit('/').next()?;
    let in_table = |maker: &&str| listed(maker, name).or_else(|| listed(maker, &name.replace('.', "-")));
    let is_closed = CLOSED_FAMILIES.iter().any(|family| name.starts_with(family));
    CLOSED_MAKERS.iter().find_map(in_table).or(is_closed.then_some(Price::flat(ASSUMED, CostSource::Assumed)))
}

/// Whether a host is on the owner's machine or network. It goes by the address as it is written, so that a price never
/// depends on a lookup.
fn is_private(host: &Host<&str>) -> bool {
    match host {
        Host::Domain(name) => !name.contains('.') || PRIVATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)),
        Host::Ipv4(ip) => {
            let is_shared_space = matches!(ip.octets(), [100, 64..=127, ..]);
            ip.is_loopback() || ip.is_private() || ip.is_link_local() || ip.is_unspecified() || is_shared_space
        }
        Host::Ipv6(ip) => ip.is_loopback() || ip.is_unique_local() || ip.is_unicast_link_local(),
    }
}
