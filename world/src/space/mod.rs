//! Bodies, maps and the recent positions of every body. Nothing here knows a rule of the game.

mod body;
mod body_state;
mod grid;
mod history;
mod map;
mod path_follower;
mod public_states;
mod segment;
mod shut_in;
mod spacing;
mod zone_history;

pub use self::body::{Body, metres};
pub(crate) use self::body::{Presence, per_tick, solid_shape};
pub(crate) use self::body_state::BodyState;
pub(crate) use self::history::History;
pub use self::map::Area;
pub(crate) use self::map::{MapFeatures, MapRules, Placed};
pub(crate) use self::path_follower::{PathBudget, PathFollower, PathStatus};
pub(crate) use self::public_states::{PublicState, PublicStates};
pub(crate) use self::segment::{Pose, PoseStatus, Segment};
pub(crate) use self::shut_in::{free_if_shut_in, walls_at};
pub(crate) use self::spacing::{Neighbour, slide_round, step_apart};
pub(crate) use self::zone_history::ZoneHistory;
