//! An entity as this client draws it.

use std::sync::Arc;

use glam::IVec3;
use serde::de::DeserializeOwned;
use zonecast_protocol::schema::KindSchema;
use zonecast_protocol::{EntityId, Raw};

use crate::Event;
use crate::types::blend::Blend;

/// The player's character or another entity, as of the last update.
///
/// ```
/// # use zonecast_client::*;
/// # fn frame(session: &Session) {
/// for entity in session.entities() {
///     println!("{} {} is at {}", entity.kind(), entity.id(), entity.position());
///     println!("it is {} mm wide and {} mm tall", 2 * entity.radius(), entity.height());
/// }
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Entity {
    id: EntityId,
    kind: Arc<KindSchema>,
    pub(crate) fields: Vec<Raw>,
    pub(crate) position: IVec3,
    /// What is left of a jump that a late record has made in `position`.
    pub(crate) blend: Option<Box<Blend>>,
    pub(crate) velocity: IVec3,
    pub(crate) facing: u8,
    pub(crate) radius: i32,
}

impl Entity {
    pub(crate) fn new(id: EntityId, kind: Arc<KindSchema>, fields: Vec<Raw>) -> Entity {
        let radius = kind.radius;
        Entity {
            id,
            kind,
            fields,
            position: IVec3::ZERO,
            blend: None,
            velocity: IVec3::ZERO,
            facing: 0,
            radius,
        }
    }

    /// Its id, which is never reused.
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// The name of its kind.
    pub fn kind(&self) -> &str {
        &self.kind.name
    }

    /// Where its feet are drawn. Shots are judged against this.
    pub fn position(&self) -> IVec3 {
        self.position
    }

    /// Where to draw it on a player's screen. That is [`Entity::position`], except that a jump which news from
    /// the server has made in that is spread over about 0.2 s.
    pub fn smooth_position(&self) -> IVec3 {
        self.blend.as_ref().map_or(self.position, |blend| blend.apply(self.position))
    }

    /// How it is moving, in millimetres a tick.
    ///
    /// ```
    /// # use zonecast_client::*;
    /// # fn aim(entity: &Entity) {
    /// let in_ten_ticks = entity.position() + entity.velocity() * 10;
    /// # }
    /// ```
    pub fn velocity(&self) -> IVec3 {
        self.velocity
    }

    /// Where it looks, in 256ths of a turn from +x towards +y.
    ///
    /// ```
    /// # use zonecast_client::*;
    /// # fn draw(entity: &Entity) {
    /// let radians = f32::from(entity.facing()) / 256.0 * std::f32::consts::TAU;
    /// # }
    /// ```
    pub fn facing(&self) -> u8 {
        self.facing
    }

    /// The radius of its body.
    pub fn radius(&self) -> i32 {
        self.radius
    }

    /// The height of its body.
    pub fn height(&self) -> i32 {
        self.kind.height
    }

    /// A field's value; `None` if this client is not sent such a field, or it is not a `T`.
    ///
    /// ```
    /// # use zonecast_client::*;
    /// # fn draw(entity: &Entity) {
    /// let is_hurt = entity.get::<u16>("hp").is_some_and(|hp| hp < 20);
    /// # }
    /// ```
    pub fn get<T: DeserializeOwned>(&self, field: &str) -> Option<T> {
        self.fields.get(self.field_names().position(|name| name == field)?)?.decode().ok()
    }

    fn field_names(&self) -> impl Iterator<Item = &String> {
        self.kind.public.iter().chain(&self.kind.owner)
    }

    /// `None` is its kind's.
    pub(crate) fn set_radius(&mut self, radius: Option<i32>) {
        self.radius = radius.unwrap_or(self.kind.radius);
    }

    /// Stores a value, and returns the event to announce if that changed a known field.
    pub(crate) fn set(&mut self, number: u8, value: Raw) -> Option<Event> {
        let stored = self.fields.get_mut(usize::from(number)).filter(|old| **old != value)?;
        *stored = value;
        let field = self.field_names().nth(number.into())?.clone();
        Some(Event::Changed { id: self.id, field })
    }
}
