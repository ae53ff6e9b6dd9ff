//! Parses a `postgres://` URL as libpq would. The password is left out of everything that is shown or
//! reported.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_rustls::TlsConnector;

use super::failure::{POOLED, describe};
use super::tls::{self, Trust};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const DEFAULT_PORT: u16 = 5432;

/// How to reach a store.
pub struct Url {
    /// Without the password.
    pub shown: Arc<str>,
    pub hosts: Vec<(Host, u16)>,
    pub config: Config,
    pub tls: TlsConnector,
    pub connect_timeout: Duration,
}

impl Url {
    pub fn parse(url: &str) -> Result<Url, String> {
        let (scheme, rest) = url
            .split_once("://")
            .filter(|(scheme, _)| ["postgres", "postgresql"].contains(scheme))
            .ok_or("it does not start with postgres://")?;
        let (login, place) = rest.split_once('@').unwrap_or(("", rest));
        // Or a part of the password could be taken for a host, and shown.
        if place.contains('@') || login.contains(['/', '?']) {
            return Err("write @, / and ? in a name or a password as %40, %2F and %3F".into());
        }
        let (place, query) = place.split_once('?').unwrap_or((place, ""));

        let (mut mode, mut roots) = (env::var("PGSSLMODE").ok(), env::var("PGSSLROOTCERT").ok());
        let (mut certificate, mut private_key, mut name) = (None, None, "zonecast".to_owned());
        let (mut passed, mut shown) = (Vec::new(), Vec::new());
        for option in query.split('&').filter(|option| !option.is_empty()) {
            let (key, written) = option.split_once('=').ok_or("an option has no value")?;
            let [key, value] = [key, written].map(|it| percent_decode_str(it).decode_utf8_lossy());
            match (&*key, &*value) {
                ("sslmode", value) => mode = Some(value.into()),
                ("ssl", "true") => mode = Some("require".into()),
                ("sslrootcert", value) => roots = Some(value.into()),
                ("sslcert", value) => certificate = Some(PathBuf::from(value)),
                ("sslkey", value) => private_key = Some(PathBuf::from(value)),
                ("fallback_application_name", value) => name = value.into(),
                ("keepalives_count", _) => passed.push(format!("keepalives_retries={written}")),
                ("pgbouncer", "true") => return Err(POOLED.into()),
                // These ask for what is done anyway.
                ("target_session_attrs", "any" | "read-write" | "primary")
                | ("gssencmode", "disable" | "prefer")
                | ("client_encoding", "UTF8" | "utf8" | "UTF-8" | "utf-8")
                | ("sslcompression", "0")
                | ("sslsni", "1") => {}
                ("target_session_attrs", _) => {
                    return Err("a store needs a host that takes writes".into());
                }
                _ => passed.push(option.into()),
            }
            shown.extend((key != "password").then_some(option));
        }
        let join = |login: &str, options: &[&str]| {
            let at = if login.is_empty() { "" } else { "@" };
            let mark = if options.is_empty() { "" } else { "?" };
            format!("{scheme}://{login}{at}{place}{mark}{}", options.join("&"))
        };

        let passed: Vec<_> = passed.iter().map(String::as_str).collect();
        let mut config: Config = join(login, &passed).parse().map_err(|error| describe(&error))?;
        if let (None, Ok(password)) = (config.get_password(), env::var("PGPASSWORD")) {
            config.password(password);
        }
        let (mode, trust) = security(mode.as_deref(), roots.as_deref())?;
        config.ssl_mode(mode);
        if config.get_application_name().is_none() {
            config.application_name(name);
        }
        if certificate.is_some() != private_key.is_some() {
            return Err("sslcert and sslkey go together, and only one is given".into());
        }
        Ok(Url {
            shown: join(login.split(':').next().unwrap_or_default(), &shown).into(),
            hosts: hosts(&config)?,
            tls: tls::connector(trust, certificate.zip(private_key))?,
            connect_timeout: config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT),
            config,
        })
    }
}

fn hosts(config: &Config) -> Result<Vec<(Host, u16)>, String> {
    let (addresses, ports) = (config.get_hostaddrs(), config.get_ports());
    let hosts = match config.get_hosts() {
        [] => addresses.iter().map(|address| Host::Tcp(address.to_string())).collect(),
        hosts => hosts.to_vec(),
    };
    if !addresses.is_empty() && addresses.len() != hosts.len() {
        return Err(format!("it has {} hosts and {} in hostaddr", hosts.len(), addresses.len()));
    }
    if hosts.is_empty() {
        return Err("it names no host".into());
    }
    if ports.len() > 1 && ports.len() != hosts.len() {
        return Err(format!("it has {} hosts and {} ports", hosts.len(), ports.len()));
    }
    let port = |index| ports.get(index).or(ports.first()).copied().unwrap_or(DEFAULT_PORT);
    Ok(hosts.iter().enumerate().map(|(index, host)| (host.clone(), port(index))).collect())
}

/// What libpq makes of `sslmode` and `sslrootcert`.
fn security(mode: Option<&str>, roots: Option<&str>) -> Result<(SslMode, Trust), String> {
    let is_system = roots == Some("system");
    let file = roots.filter(|_| !is_system).map(PathBuf::from);
    Ok(match mode.unwrap_or(if is_system { "verify-full" } else { "prefer" }) {
        "verify-full" => (SslMode::Require, Trust::Name(file)),
        _ if is_system => return Err("sslrootcert=system needs sslmode=verify-full".into()),
        "disable" => (SslMode::Disable, Trust::Anyone),
        "verify-ca" if file.is_none() => {
            return Err(
                "sslmode=verify-ca needs sslrootcert, since anyone can get a certificate from a \
                public issuer. For those, use sslmode=verify-full"
                    .into(),
            );
        }
        "prefer" => (SslMode::Prefer, file.map_or(Trust::Anyone, Trust::Issuer)),
        "require" | "verify-ca" => (SslMode::Require, file.map_or(Trust::Anyone, Trust::Issuer)),
        _ => return Err("sslmode is not disable, prefer, require, verify-ca or verify-full".into()),
    })
}
