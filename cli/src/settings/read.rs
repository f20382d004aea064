//! Reading one variable as one kind of value. An error names the variable.

use std::{fmt::Display, ops::RangeInclusive, path::PathBuf, str::FromStr, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use siesta_sandbox::Host;
use url::Url;

const A_YEAR: u64 = 365 * 24 * 3600;

/// Reads a variable without the space around it, such as the carriage return of an edited `.env`. A blank one counts
/// as unset.
pub fn text(name: &str) -> Result<Option<String>> {
    match std::env::var(name) {
        Ok(value) => Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty())),
        Err(std::env::VarError::NotPresent) => Ok(None),
        Err(_) => bail!("{name}: it is not valid UTF-8"),
    }
}

pub fn parsed<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>> {
    text(name)?.map(|text| text.parse().map_err(|why| anyhow!("{name}: {why}"))).transpose()
}

pub fn number<T: FromStr + PartialOrd + Display>(name: &str, range: RangeInclusive<T>) -> Result<Option<T>> {
    let parse = |text: String| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.with_context(|| {
            format!("{name}: expected a number from {} to {}, not `{text}`", range.start(), range.end())
        })
    };
    text(name)?.map(parse).transpose()
}

/// A list of names or addresses, each with or without its port.
pub fn hosts(name: &str, default_port: u16) -> Result<Option<Vec<Host>>> {
    list(name, |host: &str| {
        let has_port = host.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with(':');
        if has_port { host.parse::<Host>() } else { format!("{host}:{default_port}").parse::<Host>() }
    })
}

pub fn url_of(name: &str, schemes: &[&str]) -> Result<Option<Url>> {
    let expected = || anyhow!("{name}: expected a URL that begins with {}://", schemes.join(":// or "));
    let parse =
        |text: String| Url::parse(&text).ok().filter(|url| schemes.contains(&url.scheme())).ok_or_else(expected);
    text(name)?.map(parse).transpose()
}

pub fn existing_path(name: &str) -> Result<Option<PathBuf>> {
    text(name)?.map(|path| std::fs::canonicalize(&path).with_context(|| format!("{name}: {path}"))).transpose()
}

pub fn seconds(name: &str, least: u64) -> Result<Option<Duration>> {
    Ok(number(name, least..=A_YEAR)?.map(Duration::from_secs))
}

/// Reads one of an enum's variants, by the name that it has in JSON.
pub fn choice<T: serde::de::DeserializeOwned>(name: &str) -> Result<Option<T>> {
    text(name)?.map(|text| serde_json::from_value(text.into()).map_err(|why| anyhow!("{name}: {why}"))).transpose()
}

/// Reads a list whose items are separated by commas.
pub fn list<T, E: Display>(name: &str, parse: impl Fn(&str) -> Result<T, E>) -> Result<Option<Vec<T>>> {
    let each = |text: String| {
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        items.map(|item| parse(item).map_err(|why| anyhow!("{name}: {why}"))).collect()
    };
    text(name)?.map(each).transpose()
}
