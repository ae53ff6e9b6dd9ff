//! Reads and checks the text of each kind of setting.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::http::Uri;
use ipnet::IpNet;
use zonecast_protocol::link::Region;

/// A shorter secret could be guessed offline by someone who has watched one handshake.
const MIN_SECRET_BYTES: usize = 16;

/// For settings that 0 turns off.
pub(super) fn seconds(count: u32) -> Option<Duration> {
    (count > 0).then(|| Duration::from_secs(count.into()))
}

pub(super) fn days(count: u32) -> Option<Duration> {
    seconds(count * 86_400)
}

pub(super) fn megabytes(count: u32) -> Option<u64> {
    (count > 0).then(|| u64::from(count) * 1_000_000)
}

pub(super) fn whole_number(range: RangeInclusive<u32>) -> impl Fn(&str) -> Result<u32> {
    move |text| {
        let (number, (least, most)) = (text.trim().parse().ok(), (range.start(), range.end()));
        let number = number.filter(|number| range.contains(number));
        number.ok_or_else(|| {
            anyhow!("it must be a whole number from {least} to {most}, not {text:?}")
        })
    }
}

pub(super) fn flag(text: &str) -> Result<bool> {
    text.trim()
        .to_lowercase()
        .parse()
        .map_err(|_| anyhow!("it must be true or false, not {text:?}"))
}

pub(super) fn non_empty(text: &str) -> Result<String> {
    ensure!(!text.trim().is_empty(), "it must not be empty");
    Ok(text.trim().into())
}

pub(super) fn region(text: &str) -> Result<Region> {
    match text.trim().to_lowercase().as_str() {
        "circle" => Ok(Region::Circle),
        "box" => Ok(Region::Box),
        _ => bail!("it must be circle or box, not {text:?}"),
    }
}

pub(super) fn jwt_algorithm(text: &str) -> Result<&'static str> {
    let known = ["HS256", "RS256", "ES256", "EdDSA"];
    let found = known.into_iter().find(|it| it.eq_ignore_ascii_case(text.trim()));
    found.with_context(|| format!("it must be one of [{}], not {text:?}", known.join(", ")))
}

/// Whoever can change the keys on their way can log in as anyone.
pub(super) fn outside_url(text: &str) -> Result<Uri> {
    let url = text.trim().parse::<Uri>().ok();
    let is_safe =
        |url: &Uri| match (url.scheme_str(), url.host().map(|it| it.trim_matches(['[', ']']))) {
            _ if url.authority().is_some_and(|it| it.as_str().contains('@')) => false,
            (Some("https"), Some(host)) => !host.is_empty(),
            (Some("http"), Some(host)) => {
                host == "localhost" || host.parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
            }
            _ => false,
        };
    url.filter(is_safe)
        .context("it must be an https:// URL with no password, or http:// on loopback")
}

pub(super) fn path(text: &str) -> Result<PathBuf> {
    ensure!(!text.trim().is_empty(), "it must be a path");
    Ok(text.into())
}

pub(super) fn secret(text: &str) -> Result<String> {
    ensure!(text.len() >= MIN_SECRET_BYTES, "it must have at least {MIN_SECRET_BYTES} bytes");
    ensure!(
        !text.contains('\u{a0}') && unicode_normalization::is_nfc(text),
        "it has a no-break space or a separate accent, so it is not the text that it looks like"
    );
    Ok(text.into())
}

/// Items with commas between them.
pub(super) fn list<T>(item: fn(&str) -> Result<T>) -> impl Fn(&str) -> Result<Vec<T>> {
    move |text| text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(item).collect()
}

/// `NAME=URL`.
pub(super) fn service_url(text: &str) -> Result<(String, Uri)> {
    let (name, url) = text.split_once('=').context("each is a service's name, `=` and its URL")?;
    Ok((name.trim().into(), outside_url(url)?))
}

/// As a browser writes it.
pub(super) fn origin(text: &str) -> Result<String> {
    let origin = text.trim_end_matches('/').to_ascii_lowercase();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._:[]".contains(c);
    let parts =
        origin.split_once("://").filter(|it| !it.1.is_empty() && it.1.chars().all(is_plain));
    let (scheme, _) = parts.with_context(|| {
        format!("{text:?} is not an origin such as https://example.com, with no path or wildcard")
    })?;
    let usual_port = if scheme == "https" { ":443" } else { ":80" };
    Ok(origin.trim_end_matches(usual_port).into())
}

pub(super) fn network(text: &str) -> Result<IpNet> {
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    network.map_err(|_| anyhow!("{text:?} is not an IP address, or a network such as 10.0.0.0/8"))
}

pub(super) fn prefix(text: &str) -> Result<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~%/".contains(c);
    let folders = text.trim().trim_matches('/');
    ensure!(
        folders.chars().all(is_plain) && !["ws", "healthz", "readyz"].contains(&folders),
        "it must be a path such as /games/one, and not one of the server's own; {text:?} is not"
    );
    Ok(if folders.is_empty() { String::new() } else { format!("/{folders}") })
}
