//! A URL's query, with errors that name the parameter at fault.

use std::borrow::Cow;

use axum::http::{StatusCode, Uri};

use crate::StatusError;

/// The part of a URL after `?`.
pub struct Query<'a>(&'a str);

impl<'a> Query<'a> {
    /// The query of `uri`, which may have none.
    pub fn of(uri: &'a Uri) -> Query<'a> {
        Query(uri.query().unwrap_or_default())
    }

    /// The first value of `key`, decoded.
    pub fn get(&self, key: &str) -> Option<Cow<'a, str>> {
        form_urlencoded::parse(self.0.as_bytes()).find(|pair| pair.0 == key).map(|pair| pair.1)
    }

    /// A parameter that must be there, and that `parse` must accept. `wanted` describes what it accepts.
    pub fn require<T>(
        &self,
        key: &str,
        wanted: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<T, StatusError> {
        let message = || format!("the query needs `{key}`, as {wanted}");
        let value = self.get(key).and_then(|value| parse(&value));
        value.ok_or_else(|| StatusError::new(StatusCode::BAD_REQUEST, message()))
    }

    /// A parameter that must be a whole number.
    pub fn number(&self, key: &str) -> Result<u64, StatusError> {
        self.require(key, "a whole number", |value| value.parse().ok())
    }
}
