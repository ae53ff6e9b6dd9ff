//! Serde stores the names of fields and variants, and no fixture has them all. These are the ones that have
//! been written to disk, so a rename in the code needs `#[serde(rename = "...")]`. Add to them; change none.

use serde::de::value::Error;
use serde::de::{DeserializeOwned, Error as _, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use zonecast_maths::controller::Movement;
use zonecast_protocol::account::{AccountToken, Identity, Sanction, SavedAccount};
use zonecast_protocol::room::{BookingRequest, BookingTicket};
use zonecast_protocol::{recorded, saved};

/// Fails with the names that a type asks it for.
struct NameProbe;

type Names = &'static [&'static str];

impl<'de> Deserializer<'de> for NameProbe {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        panic!("it is neither a struct nor an enum")
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: Names,
        _: V,
    ) -> Result<V::Value, Error> {
        Err(Error::custom(fields.join(" ")))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: Names,
        _: V,
    ) -> Result<V::Value, Error> {
        Err(Error::custom(variants.join(" ")))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map identifier ignored_any
    }
}

#[track_caller]
fn assert_reads<T: DeserializeOwned>(stored: &str) {
    let known = T::deserialize(NameProbe).err().unwrap().to_string();
    for name in stored.split(' ') {
        assert!(known.split(' ').any(|it| it == name), "`{name}` is not one of: {known}");
    }
}

#[test]
fn every_name_in_a_store_is_still_read() {
    assert_reads::<saved::Meta>(
        "game epoch tick id_limit seed populated instances version account_offset",
    );
    assert_reads::<saved::Record>(
        "id kind version map instance position facing direction movement hittable",
    );
    assert_reads::<saved::Record>("standing state timers character");
    assert_reads::<saved::EntityMeta>(
        "home arrived visible_to groups party goal areas near is_placed own_body walls",
    );
    assert_reads::<saved::Walls>("all landing near");
    assert_reads::<saved::Goal>("point entity");
    assert_reads::<saved::Timer>("due topic mail");
    assert_reads::<saved::Topic>("game trade birth notice service room summons");
    assert_reads::<saved::ServiceRequest>("service key request");
    assert_reads::<saved::SavedCharacter>("token name stream last_call replies");
    assert_reads::<saved::MailStage>("signal outward prompt returning undelivered");
    assert_reads::<saved::Envelope>("from to leg topic mail");
    assert_reads::<Movement>("speed acceleration radius jump gravity");
    assert_reads::<BookingTicket>("room ask entry otherwise");
    assert_reads::<BookingRequest>("queue invite accept watch leave");
    assert_reads::<SavedAccount>("identity passes characters ban mute deleted_names");
    assert_reads::<AccountToken>("token until");
    assert_reads::<Sanction>("reason until address");
    assert_reads::<Identity>("guest password jwt");
    serde_json::from_str::<Identity>(r#"{ "jwt": { "subject": "7" } }"#).unwrap();
}

#[test]
fn every_name_in_a_recording_is_still_read() {
    assert_reads::<recorded::Header>("game engine build epoch rate kinds maps");
    assert_reads::<recorded::RecordedKind>("name fields public");
    assert_reads::<recorded::Fact>(
        "Entered Gone Played Moved Shaped Handled Field Sent Emitted Checksum",
    );
    assert_reads::<recorded::HandlerCause>("Spawn Command Mail Returned Timer Hook");
}
