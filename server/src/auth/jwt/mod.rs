//! Checks the JWTs that a team's own backend, or its identity provider, signs.

mod jwks;
mod keys;

use anyhow::{Context, Result, bail, ensure};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::Deserialize;
use serde_json::Value;
use zonecast_protocol::account::Secret;
use zonecast_protocol::close::Close;
use zonecast_protocol::upstream::is_plain;

use self::jwks::Provider;
use self::keys::{JwtKey, refuse};
use super::jwt_settings::JwtSettings;

/// Every player holds a JWT, and can guess at a shorter secret at leisure.
const MIN_SECRET_BYTES: usize = 32;
/// As seconds this is in the year 5138, and as milliseconds in 1973.
const LATEST_EXPIRY: f64 = 1e11;
const MAX_SUBJECT_BYTES: usize = 255;
/// For the two machines' clocks. The library's own is a minute.
const LEEWAY_S: u64 = 5;

pub(super) struct JwtVerifier {
    source: KeySource,
    algorithms: Vec<Algorithm>,
    audience: Option<String>,
    rules: Validation,
}

enum KeySource {
    Fixed(Vec<JwtKey>),
    Published(Box<Provider>),
}

#[derive(Deserialize)]
struct Claims {
    sub: Option<Value>,
    exp: Option<f64>,
    aud: Option<Value>,
    /// Providers that leave `aud` out name the application in one of these.
    azp: Option<Value>,
    client_id: Option<Value>,
}

impl JwtSettings {
    /// `None` if the game takes no JWTs.
    pub(super) fn verifier(&self) -> Result<Option<JwtVerifier>> {
        if *self == JwtSettings::default() {
            return Ok(None);
        }
        let algorithms = match (self.algorithm, &self.jwks_url) {
            (None, Some(_)) => vec![Algorithm::RS256, Algorithm::ES256, Algorithm::EdDSA],
            (chosen, _) => {
                vec![chosen.context("the `jwt` settings need `jwt.algorithm`")?.parse()?]
            }
        };
        ensure!(
            self.audience.is_some() || self.issuer.is_some(),
            "the `jwt` settings need `jwt.audience`, or for JWTs that have no `aud`, `jwt.issuer`"
        );
        let mut rules = Validation::new(algorithms[0]);
        (rules.leeway, rules.validate_nbf) = (LEEWAY_S, true);
        // Without one, the library refuses every JWT that names any.
        self.audience.iter().for_each(|audience| rules.set_audience(&[audience]));
        rules.set_required_spec_claims(&["exp", "sub"]);
        if let Some(issuer) = &self.issuer {
            rules.set_issuer(&[issuer]);
            rules.required_spec_claims.insert("iss".into());
        }
        let (source, audience) = (self.source(&algorithms)?, self.audience.clone());
        Ok(Some(JwtVerifier { source, algorithms, audience, rules }))
    }

    fn source(&self, algorithms: &[Algorithm]) -> Result<KeySource> {
        let algorithm = algorithms[0];
        Ok(match (algorithm == Algorithm::HS256, &self.secret, &self.public_key, &self.jwks_url) {
            (true, Some(secret), None, None) => {
                let enough = secret.len() >= MIN_SECRET_BYTES;
                ensure!(enough, "`jwt.secret` must have at least {MIN_SECRET_BYTES} bytes");
                let key = DecodingKey::from_secret(secret.as_bytes())?;
                KeySource::Fixed(vec![JwtKey { id: None, algorithm, key }])
            }
            (true, ..) => {
                bail!("HS256 takes `jwt.secret`, and no `jwt.public_key` or `jwt.jwks_url`")
            }
            (false, None, Some(path), None) => KeySource::Fixed(keys::from_pem(path, algorithm)?),
            (false, None, None, Some(url)) => {
                KeySource::Published(Provider::new(url, algorithms)?.into())
            }
            (false, ..) => {
                bail!(
                    "{algorithm:?} takes either `jwt.public_key` or `jwt.jwks_url`, and no `jwt.secret`"
                )
            }
        })
    }
}

impl JwtVerifier {
    /// Fetches published keys ahead of the first login, so that a wrong URL is in the log at once.
    pub fn prefetch_keys(&mut self) {
        if let KeySource::Published(provider) = &mut self.source {
            provider.fetch();
        }
    }

    /// Checks a JWT, and returns its subject. A refusal never quotes it.
    pub fn verify_jwt(&mut self, jwt: &Secret) -> Result<String, Close> {
        let malformed = || {
            let names: Vec<_> = self.algorithms.iter().map(|it| format!("{it:?}")).collect();
            refuse(&format!("is malformed, or not signed with {}", names.join(" or ")))
        };
        let header = jsonwebtoken::decode_header(&jwt.0).ok();
        let header = header.filter(|it| self.algorithms.contains(&it.alg)).ok_or_else(malformed)?;
        let keys = match &mut self.source {
            KeySource::Fixed(keys) => keys,
            KeySource::Published(provider) => provider.keys_for(&header)?,
        };
        self.rules.algorithms = vec![header.alg];
        let decoded = keys
            .iter()
            .filter(|key| key.may_have_signed(&header))
            .map(|key| jsonwebtoken::decode::<Claims>(&jwt.0, &key.key, &self.rules))
            .find(|it| !it.as_ref().is_err_and(|it| *it.kind() == ErrorKind::InvalidSignature))
            .ok_or_else(|| refuse("is wrongly signed"))?;
        let decoded = decoded.map_err(|error| match error.kind() {
            ErrorKind::ExpiredSignature => refuse("has expired"),
            ErrorKind::ImmatureSignature => refuse("is not valid yet"),
            ErrorKind::InvalidAudience => refuse("is for another audience than `jwt.audience`"),
            ErrorKind::InvalidIssuer => refuse("is from another issuer"),
            ErrorKind::MissingRequiredClaim(claim) | ErrorKind::InvalidClaimFormat(claim)
                if claim == "sub" =>
            {
                refuse(&sub_rule())
            }
            ErrorKind::MissingRequiredClaim(claim) => refuse(&format!("has no `{claim}`")),
            _ => malformed(),
        })?;
        let Claims { sub, exp, aud, azp, client_id } = decoded.claims;
        if let (Some(audience), None) = (&self.audience, aud)
            && ![azp, client_id].iter().flatten().any(|it| it == audience)
        {
            return Err(refuse("has no `aud`, and no `azp` or `client_id` that is `jwt.audience`"));
        }
        if exp.is_some_and(|exp| exp > LATEST_EXPIRY) {
            return Err(refuse("has `exp` in milliseconds, and needs it in seconds"));
        }
        let fits = |sub: &&str| (1..=MAX_SUBJECT_BYTES).contains(&sub.len()) && is_plain(sub);
        let subject = sub.as_ref().and_then(Value::as_str).filter(fits);
        subject.map(str::to_owned).ok_or_else(|| refuse(&sub_rule()))
    }
}

fn sub_rule() -> String {
    format!("needs a `sub` that is text of 1 to {MAX_SUBJECT_BYTES} bytes")
}
