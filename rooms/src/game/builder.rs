//! The defaults and settings that the builders of every kind of room share.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zonecast_protocol::{PackError, Raw, pack};

use super::Played;
use crate::game::kind::{Model, RoomSpec};

pub(super) fn validate<T: Serialize + DeserializeOwned>(value: &Raw) -> Result<Raw, PackError> {
    // A number that is too large for an `f32` has become infinite by now.
    Ok(Raw::new(&pack::clean(&pack::encode(&pack::decode_whole::<T>(value.bytes())?))?))
}

pub(super) fn new_kind<
    E: Serialize + DeserializeOwned,
    R: DeserializeOwned,
    M: Serialize + 'static,
>(
    name: &str,
    mail: impl Fn(Played<E, R>) -> M + Send + Sync + 'static,
    model: Model,
) -> RoomSpec {
    let mail =
        move |Played { id, players, seat, entry, result, stayed, flags }: Played<Raw, Raw>| {
            let (entry, result) = (entry.decode()?, result.decode()?);
            Ok(Raw::of(&mail(Played { id, players, seat, entry, result, stayed, flags })))
        };
    let validate_entry: fn(&Raw) -> _ = validate::<E>;
    let check_result: fn(&Raw) -> _ = |result| result.decode::<R>().map(|_| result.clone());
    RoomSpec {
        name: name.into(),
        fewest: 2,
        most: 2,
        gather: Duration::from_secs(10),
        patience: Duration::from_secs(20),
        longest: Duration::from_mins(30),
        validate_entry: Arc::new(validate_entry),
        check_result: Arc::new(check_result),
        away_input: None,
        mail: Box::new(mail),
        seating_mail: None,
        mail_types: vec![std::any::TypeId::of::<M>()],
        model,
    }
}

/// The settings of every room, for a builder that has a `kind`.
macro_rules! common_settings {
    () => {
        /// Sets how many play a match. The default is two.
        ///
        /// # Panics
        /// Unless the range is within 1 to 16.
        pub fn players(mut self, range: std::ops::RangeInclusive<usize>) -> Self {
            let (fewest, most) = range.into_inner();
            let limit = zonecast_protocol::room::MAX_SEATS;
            assert!(
                1 <= fewest && fewest <= most && most <= limit,
                "a match has 1 to {limit} players"
            );
            (self.kind.fewest, self.kind.most) = (fewest, most);
            self
        }

        /// Sets how long the first in a queue waits for a full match, before one starts with fewer.
        /// The default is 10 s.
        pub fn gather(mut self, span: Duration) -> Self {
            self.kind.gather = span;
            self
        }

        /// Sets how long a player may be disconnected, or hold up a strict room, before losing the
        /// seat. Hold-ups add up, and each second of play forgives two. The default is 20 s.
        ///
        /// # Panics
        /// Unless it is from 1 s to 10 minutes.
        pub fn patience(mut self, span: Duration) -> Self {
            assert!((1..=600).contains(&span.as_secs()), "patience is from 1 s to 10 minutes");
            self.kind.patience = span;
            self
        }

        /// Also tells a character when its player is given a seat, and when it loses one early, so that
        /// it can be kept safe in between. Like `Context::signal`, this reaches only those online.
        pub fn seating<M: Serialize + 'static>(
            mut self,
            mail: impl Fn(crate::Seating) -> M + Send + Sync + 'static,
        ) -> Self {
            self.kind.seating_mail = Some(Box::new(move |seating| Raw::of(&mail(seating))));
            self.kind.mail_types.push(std::any::TypeId::of::<M>());
            self
        }

        /// Sets how long a match may run. After that lockstep has no result, and turns are resolved with
        /// no choices. The default is 30 minutes.
        ///
        /// # Panics
        /// If it is over four hours.
        pub fn longest(mut self, span: Duration) -> Self {
            assert!(span <= Duration::from_hours(4), "a match lasts at most four hours");
            self.kind.longest = span;
            self
        }
    };
}
pub(super) use common_settings;
