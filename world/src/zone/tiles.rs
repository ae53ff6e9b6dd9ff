//! How a zone applies an edit of tiles to the entity that keeps their square.

use zonecast_maths::tiles::tile_in_square;
use zonecast_protocol::changes::Footprint;
use zonecast_protocol::saved::{Envelope, MailStage, Topic};

use super::entity_table::EntityTable;
use super::work::TickWork;
use crate::entity::{EntityHost, LiveEntity};
use crate::handler::OUTSIDE;
use crate::rules::{SQUARE_FIELD, TileCondition, read_square, square_fields};

/// Applies the edit that an entity has brought. That entity then keeps the square, unless another does already,
/// in which case it is despawned.
pub(super) fn apply_tile_edit<H: EntityHost>(
    carrier: &mut LiveEntity,
    entities: &mut EntityTable<H>,
    work: &mut TickWork,
) {
    let (square, _, edit) = read_square(&carrier.fields);
    let (edit, rules) = (edit.expect("it carries one"), work.view.rules.clone());
    let grid =
        rules.grid(work.batch.zone.space).expect("a game that has squares has kinds of tile");
    let keeper = entities.find_square(|it| it.fields[SQUARE_FIELD] == carrier.fields[SQUARE_FIELD]);
    carrier.despawned = keeper.is_some();
    let keeper = keeper.unwrap_or(carrier);
    let (_, mut tiles, _) = read_square(&keeper.fields);
    for (index, kind) in edit.tiles {
        let own = &grid.kinds[usize::from(grid.own_kind(tile_in_square(square, index)))].0;
        if let Some(TileCondition { kind: wanted, asker, if_changed, if_not }) =
            edit.condition.clone()
        {
            let is_met =
                *tiles.iter().find(|(_, it)| it.contains(&index)).map_or(own, |it| it.0) == wanted;
            let result = if is_met { if_changed } else { if_not };
            work.next_round.push(Envelope::new(
                OUTSIDE,
                asker,
                MailStage::Outward,
                Topic::Game,
                result,
            ));
            if !is_met {
                continue;
            }
        }
        tiles.retain(|_, indices| {
            indices.retain(|&other| other != index);
            !indices.is_empty()
        });
        if kind != *own {
            tiles.entry(kind).or_default().push(index);
        }
    }
    keeper.set_fields(square_fields(square, &tiles, None).into(), &rules, &mut work.batch);
    keeper.footprint = Some(Footprint { since: work.batch.tick + 1, solid: None }.into());
    (keeper.is_spawn_pending, keeper.needs_publishing, keeper.is_restated) = (false, true, true);
    (keeper.despawned, keeper.unchecked) = (tiles.is_empty(), true);
}
