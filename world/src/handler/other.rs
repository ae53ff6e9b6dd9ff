//! `Other`: an entity as a query or a shot finds it.

use std::sync::Arc;

use glam::{IVec2, IVec3};
use zonecast_maths::controller::FULL;
use zonecast_maths::geometry::{heading, with_length};
use zonecast_protocol::EntityId;

use super::view::WorldView;
use crate::rules::{Address, State};
use crate::space::Pose;

/// Another entity, as a query found it.
///
/// ```
/// # use zonecast::*;
/// # fn handler(ctx: &mut Context<()>) -> Outcome {
/// let is_prey = |other: &Other| other.hittable && !other.hidden && ctx.can_see(other.position);
/// if let Some(prey) = ctx.nearby(metres(10)).into_iter().find(is_prey) {
///     ctx.follow(prey.id, prey.radius + metres(1));
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Other {
    /// Who it is.
    pub id: EntityId,
    /// Where it is.
    pub position: IVec2,
    /// How high above the ground its feet are.
    pub height: i32,
    /// How far it goes in a second, judged by its last step.
    pub velocity: IVec2,
    /// Where it looks, as a direction that is 1,000 long.
    pub facing: IVec2,
    /// The radius of its body. For a box, it is half the longer side.
    pub radius: i32,
    /// Whether shots can hit it.
    pub hittable: bool,
    /// Whether only some groups can see it.
    pub hidden: bool,
    pub(crate) kind: Arc<str>,
}

impl Other {
    /// `step` is its last.
    pub(crate) fn of(pose: &Pose, step: IVec3, view: &WorldView) -> Other {
        let Pose { id, position, radius, hittable, kind, .. } = *pose;
        Other {
            id,
            position: position.truncate(),
            height: position.z,
            velocity: step.truncate() * view.rules.rate.per_second() as i32,
            facing: with_length(heading(pose.facing), FULL),
            radius,
            hittable,
            hidden: !pose.is_shown(),
            kind: view.rules.kind(kind).name.clone(),
        }
    }

    /// Whether it is of kind `E`.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Anvil {}
    /// # fn handler(ctx: &mut Context<()>) -> Outcome {
    /// if !ctx.nearby(metres(3)).iter().any(|other| other.is::<Anvil>()) {
    ///     return refuse("forging takes an anvil");
    /// }
    /// # Ok(()) }
    /// ```
    pub fn is<E: State>(&self) -> bool {
        *self.kind == *E::KIND
    }

    /// Its [`Address`], if it is of kind `E`.
    pub fn address<E: State>(&self) -> Option<Address<E>> {
        self.is::<E>().then_some(Address::new(self.id))
    }
}
