//! Bearer tokens.

use std::fmt;

use anyhow::Result;
use axum::http::{HeaderMap, header};
use subtle::ConstantTimeEq;

/// A secret that proves who is calling.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    /// The one that was chosen, or else a random one.
    pub fn new(chosen: Option<String>) -> Result<Token> {
        chosen.map(Token).map_or_else(Token::random, Ok)
    }

    /// 128 bits from the operating system, in hexadecimal.
    pub fn random() -> Result<Token> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)?;
        Ok(Token(format!("{:032x}", u128::from_be_bytes(bytes))))
    }

    /// Whether a request's headers have `Authorization: Bearer` and this token.
    pub fn is_in(&self, headers: &HeaderMap) -> bool {
        let given = headers.get(header::AUTHORIZATION);
        let given = given.and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
        given.is_some_and(|given| given.ct_eq(self.0.as_bytes()).into())
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
