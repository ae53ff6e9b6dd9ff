//! Checks the JWTs that a team's own backend signs.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::Deserialize;
use serde_json::Value;
use zonecast_protocol::account::Secret;
use zonecast_protocol::close::Close;
use zonecast_protocol::upstream::is_plain;

/// Every player holds a JWT, and can guess at a shorter secret at leisure.
const MIN_SECRET_BYTES: usize = 32;
/// The PEM of a 2,048-bit RSA key has at least this much base64.
const MIN_RSA_CHARS: usize = 360;
/// As seconds this is in the year 5138, and as milliseconds in 1973.
const LATEST_EXPIRY: f64 = 1e11;
const MAX_SUBJECT_BYTES: usize = 255;
/// For the two machines' clocks. The library's own is a minute.
const LEEWAY_S: u64 = 5;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct JwtSettings {
    pub algorithm: Option<Algorithm>,
    pub secret: Option<String>,
    pub public_key: Option<PathBuf>,
    pub audience: Option<String>,
    pub issuer: Option<String>,
}

pub(super) struct Verifier(DecodingKey, Validation);

#[derive(Deserialize)]
struct Claims {
    sub: Option<Value>,
    exp: Option<f64>,
}

impl JwtSettings {
    /// `None` if the game takes no JWTs.
    pub(super) fn verifier(&self) -> Result<Option<Verifier>> {
        if *self == JwtSettings::default() {
            return Ok(None);
        }
        let algorithm = self.algorithm.context("the `jwt` settings need `jwt.algorithm`")?;
        let audience = self.audience.as_ref().context("the `jwt` settings need `jwt.audience`")?;
        let mut rules = Validation::new(algorithm);
        (rules.leeway, rules.validate_nbf) = (LEEWAY_S, true);
        rules.set_audience(&[audience]);
        rules.set_required_spec_claims(&["exp", "aud", "sub"]);
        if let Some(issuer) = &self.issuer {
            rules.set_issuer(&[issuer]);
            rules.required_spec_claims.insert("iss".into());
        }
        Ok(Some(Verifier(self.key(algorithm)?, rules)))
    }

    fn key(&self, algorithm: Algorithm) -> Result<DecodingKey> {
        let path = match (algorithm == Algorithm::HS256, &self.secret, &self.public_key) {
            (true, Some(secret), None) => {
                let enough = secret.len() >= MIN_SECRET_BYTES;
                ensure!(enough, "`jwt.secret` must have at least {MIN_SECRET_BYTES} bytes");
                return Ok(DecodingKey::from_secret(secret.as_bytes())?);
            }
            (true, ..) => bail!("HS256 takes `jwt.secret`, and no `jwt.public_key`"),
            (false, None, Some(path)) => path,
            (false, ..) => bail!("{algorithm:?} takes `jwt.public_key`, and no `jwt.secret`"),
        };
        let name = path.display();
        let pem = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read `jwt.public_key`, {name}"))?;
        ensure!(
            !pem.contains("PRIVATE KEY"),
            "{name} is a private key, and `jwt.public_key` takes the public one"
        );
        let key = match algorithm {
            Algorithm::RS256 => DecodingKey::from_rsa_pem(pem.as_bytes()),
            Algorithm::ES256 => DecodingKey::from_ec_pem(pem.as_bytes()),
            _ => DecodingKey::from_ed_pem(pem.as_bytes()),
        };
        let key =
            key.with_context(|| format!("{name} is not a public key for {algorithm:?}, in PEM"))?;
        let size: usize = pem.lines().filter(|it| !it.starts_with('-')).map(str::len).sum();
        ensure!(
            algorithm != Algorithm::RS256 || size >= MIN_RSA_CHARS,
            "{name} has under 2,048 bits"
        );
        Ok(key)
    }
}

impl Verifier {
    /// Whom a JWT is for. The refusal never quotes it.
    pub fn subject(&self, jwt: &Secret) -> Result<String, Close> {
        let refuse = |why: &str| Close::new(Close::CREDENTIALS, format!("the JWT {why}"));
        let decoded = jsonwebtoken::decode::<Claims>(&jwt.0, &self.0, &self.1);
        let decoded = decoded.map_err(|error| match error.kind() {
            ErrorKind::ExpiredSignature => refuse("has expired"),
            ErrorKind::ImmatureSignature => refuse("is not valid yet"),
            ErrorKind::InvalidAudience => refuse("is for another audience"),
            ErrorKind::InvalidIssuer => refuse("is from another issuer"),
            ErrorKind::InvalidSignature => refuse("is wrongly signed"),
            ErrorKind::MissingRequiredClaim(claim) | ErrorKind::InvalidClaimFormat(claim)
                if claim == "sub" =>
            {
                refuse(&sub_rule())
            }
            ErrorKind::MissingRequiredClaim(claim) => refuse(&format!("has no `{claim}`")),
            _ => refuse(&format!("is malformed, or not signed with {:?}", self.1.algorithms[0])),
        })?;
        if decoded.claims.exp.is_some_and(|exp| exp > LATEST_EXPIRY) {
            return Err(refuse("has `exp` in milliseconds, and needs it in seconds"));
        }
        let fits = |sub: &&str| (1..=MAX_SUBJECT_BYTES).contains(&sub.len()) && is_plain(sub);
        let subject = decoded.claims.sub.as_ref().and_then(Value::as_str).filter(fits);
        subject.map(str::to_owned).ok_or_else(|| refuse(&sub_rule()))
    }
}

fn sub_rule() -> String {
    format!("needs a `sub` that is text of 1 to {MAX_SUBJECT_BYTES} bytes")
}
