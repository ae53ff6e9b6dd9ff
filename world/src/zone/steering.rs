//! Takes an entity towards the goal that `walk_to` or `follow` gave it.

use glam::IVec2;
use zonecast_maths::controller::FULL;
use zonecast_maths::geometry::{bearing, distance_squared, with_length};
use zonecast_maths::path::is_direct;
use zonecast_protocol::Raw;
use zonecast_protocol::downstream::PATH_EVENT;
use zonecast_protocol::saved::Goal;

use super::work::TickWork;
use crate::entity::LiveEntity;
use crate::game::Walked;
use crate::space::{PathStatus, metres};

/// The most corners that a client is sent, which keeps it within a few seconds of a client's budget.
const MAX_CORNERS: usize = 256;
/// This far from where it is to stop, one of a pack leaves its path to look for a free place.
const CIRCLING_RANGE: i32 = metres(4);

/// Sets its body's intent for this tick, and says how the walk ended if it has.
pub(super) fn steer_to_goal(
    entity: &mut LiveEntity,
    goal: Goal,
    work: &mut TickWork,
) -> Option<Walked> {
    let (view, space, here) = (&work.view, work.batch.zone.space, entity.body.ground());
    let (keeps_apart, radius) = (entity.keeps_apart(&view.rules), entity.body.movement.radius);
    let terrain = view.terrain(space).for_walker(entity.id.0, &*entity.meta);
    let (point, distance) = match goal {
        Goal::Point(point) => (point, None),
        // Nobody can be found on the tick after a start.
        _ if view.history.oldest().is_none() => return None,
        Goal::Entity(other, distance) | Goal::EntityWithin(other, distance, _) => {
            let range = if let Goal::EntityWithin(.., range) = goal { range } else { i32::MAX };
            let Some(found) =
                view.find_within(space, other, here, range).filter(|it| it.pose.is_shown())
            else {
                return Some(Walked::Lost);
            };
            (found.pose_at(view.latest()).position.truncate(), Some(distance.max(50)))
        }
    };
    if let Some(distance) = distance {
        let is_within = |reach: i32| distance_squared(here, point) <= i64::from(reach).pow(2);
        if is_within(distance) && terrain.is_in_sight(here, point) {
            (entity.body.intent.direction, entity.follower) = (IVec2::ZERO, None);
            return None;
        }
        if keeps_apart
            && is_within(distance.saturating_add(CIRCLING_RANGE))
            && is_direct(&terrain, here, point, radius)
        {
            let neighbours = view.neighbours(space, entity.id, (here, radius), CIRCLING_RANGE);
            let circling = entity.follower.get_or_insert_default().circling();
            let way = circling.steer((here, point), distance, &neighbours, view.rules.rate);
            (entity.body.intent.direction, entity.body.intent.facing) =
                (with_length(way, FULL), bearing(point - here));
            return None;
        }
    }
    let budget = match &entity.controller {
        Some(controller) if controller.usage.is_heavy() => &mut work.heavy_budget,
        controller => {
            controller.iter().for_each(|_| work.budget.guarantee());
            &mut work.budget
        }
    };
    let (follower, is_character) =
        (entity.follower.get_or_insert_default(), entity.controller.is_some());
    let new_obstacles =
        view.public.new_obstacles.iter().filter(|(its_space, _)| *its_space == space);
    follower.avoid(&entity.body, new_obstacles.map(|(_, solid)| solid));
    if entity.is_jostled && distance.is_some() {
        follower.note_queueing();
    }
    match follower.plan(&entity.body, point, is_character, &terrain, budget) {
        plan @ (PathStatus::Found(corners) | PathStatus::Blocked(corners)) if is_character => {
            let ending = matches!(plan, PathStatus::Blocked(_)).then_some(Walked::Blocked);
            let corners: Vec<_> = corners.iter().take(MAX_CORNERS).collect();
            // A handler may yet teleport the body on this very tick, so the tick would not do.
            let data = Raw::of(&(entity.body.snaps, corners));
            entity.emit_to_player(PATH_EVENT, data, &mut work.batch);
            entity.drop_goal();
            ending
        }
        PathStatus::Blocked(_) => Some(Walked::Blocked),
        PathStatus::Found(_) => {
            let has_ended = follower.steer(&mut entity.body, view.step(terrain));
            (has_ended && distance.is_none()).then_some(Walked::Arrived)
        }
        PathStatus::Pending if is_character => None,
        PathStatus::Pending => {
            entity.body.intent.direction = IVec2::ZERO;
            None
        }
    }
}
