//! `Other`: an entity as a query or a shot finds it.

use std::sync::Arc;

use glam::IVec2;
use zonecast_protocol::EntityId;

use super::view::WorldView;
use crate::rules::State;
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
    /// The radius of its body.
    pub radius: i32,
    /// Whether shots can hit it.
    pub hittable: bool,
    /// Whether only some groups can see it.
    pub hidden: bool,
    kind: Arc<str>,
}

impl Other {
    pub(crate) fn of(pose: &Pose, view: &WorldView) -> Other {
        let Pose { id, position, radius, hittable, kind, .. } = *pose;
        Other {
            id,
            position: position.truncate(),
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
}
