//! What a handler can do to the terrain: put up solids, open and close them, and change tiles.

use std::time::Duration;

use glam::IVec2;
use serde::Serialize;
use zonecast_maths::controller::MIN_RADIUS;
use zonecast_maths::terrain::Solid;
use zonecast_maths::tiles::{TileGrid, square_of};
use zonecast_protocol::saved::OwnSolid;
use zonecast_protocol::{EntityId, Group};

use super::context::Context;
use super::entity::Entity;
use super::spawning::NewEntity;
use crate::handler::{HandlerEffect, encode_mail};
use crate::limits::check_limit;
use crate::rules::{Outcome, Refusal, TileCondition, TileEdit, refuse};
use crate::space::{Body, solid_shape};

impl<M: Serialize> Context<'_, M> {
    /// Spawns an entity exactly at `at`, or refuses with the reason that [`Context::check_room`] gives, or because
    /// the world has as many solids as `world.max_solids` allows. It does not look for bodies: whoever it is put
    /// on can walk out of it.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Fence {}
    /// # impl Entity for Fence { type Mail = (); const BODY: Body = Body::new().rectangle(1_000, 1_000).solid(true); }
    /// # fn on_command(ctx: &mut Context<()>, wood: &mut u32, at: IVec2) -> Outcome {
    /// *wood = wood.checked_sub(2).ok_or("a fence takes 2 wood")?;
    /// ctx.build(Fence {}, at)?; // A refusal gives the wood back.
    /// # Ok(()) }
    /// ```
    pub fn build<E: Entity>(&mut self, entity: E, at: IVec2) -> Result<EntityId, Refusal> {
        self.build_new(self.new_entity(entity), at)
    }

    pub(crate) fn build_new(&mut self, new: NewEntity, at: IVec2) -> Result<EntityId, Refusal> {
        let body = self.run.view.rules.kind(new.kind).body;
        self.check_room(body, at)?;
        if body.is_solid {
            self.check_solid_count()?;
        }
        Ok(self.spawn_in(self.run.space, Duration::ZERO, new, at))
    }

    /// Whether a body would fit at `at`. The refusal says that it is off the map, that a wall is in the way, that
    /// something solid is already there, or that it is farther away than [`Context::find`] reaches.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, at: IVec2) -> Outcome {
    /// if ctx.check_room(Body::new().radius(metres(3)), at).is_err() {
    ///     return refuse("a dragon cannot land there");
    /// }
    /// # Ok(()) }
    /// ```
    pub fn check_room(&self, body: Body, at: IVec2) -> Outcome {
        self.check_reach(at)?;
        let solid = self.solid_of(body, at);
        self.run.terrain().check_room(&solid)?;
        let Some(claims) = &self.run.claims else { return Ok(()) };
        let is_wall = |grid: &TileGrid, (&tile, &kind): (&IVec2, &u8)| {
            grid.kinds[usize::from(kind)].1.is_wall && grid.solid(tile).overlaps(&solid)
        };
        if self.grid().is_some_and(|grid| claims.tiles.iter().any(|it| is_wall(grid, it))) {
            return refuse("a wall is in the way");
        }
        self.check_claimed_solids(&solid)
    }

    /// Makes this entity solid where it stands, or lets everything through it: a door that closes and opens, or a
    /// guard who takes a stand. It takes effect on the next tick, and is saved.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn on_mail(ctx: &mut Context<()>, is_open: &mut bool) {
    /// *is_open = !*is_open;
    /// ctx.set_solid(!*is_open);
    /// # }
    /// ```
    ///
    /// # Panics
    /// If it makes a player's character solid.
    pub fn set_solid(&mut self, is_solid: bool) {
        assert!(
            !is_solid || self.run.player_info.is_none(),
            "a player's character cannot be solid"
        );
        let usual = self.run.view.rules.kind(self.run.kind).body.is_solid;
        if is_solid && !self.run.body.is_fixed {
            let verdict = self.check_solid_count();
            check_limit(verdict.is_ok(), || verdict.err().map(|it| it.0).unwrap_or_default());
        }
        self.change_solid(|own| own.is_solid = (is_solid != usual).then_some(is_solid));
    }

    /// While this entity is solid, the members of a group still walk through it, and find paths through it. It
    /// stops their shots as it does anyone's. `None` ends that. It is saved.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn on_spawn(ctx: &mut Context<()>, clan: EntityId) {
    /// ctx.let_through(Some(clan.into()));
    /// # }
    /// ```
    pub fn let_through(&mut self, group: Option<Group>) {
        self.change_solid(|own| own.passable_for = group);
    }

    /// The kind of tile at a point, as it is named in `Game::tile`, or `""` if there is none.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, float: IVec2) -> Outcome {
    /// if ctx.tile_at(float) != "water" {
    ///     return refuse("you cannot fish there");
    /// }
    /// # Ok(()) }
    /// ```
    pub fn tile_at(&self, point: IVec2) -> &str {
        let claimed = self.grid().zip(self.run.claims.as_ref()).and_then(|(grid, claims)| {
            Some(&*grid.kinds[usize::from(*claims.tiles.get(&grid.tile_at(point))?)].0)
        });
        claimed.unwrap_or_else(|| self.run.terrain().tile_at(point))
    }

    /// The middle of the tile at a point, which is where to build so that things line up. A game without kinds of
    /// tile has tiles of 1 m.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, clicked: IVec2) {
    /// ctx.walk_to(ctx.tile_centre(clicked));
    /// # }
    /// ```
    pub fn tile_centre(&self, point: IVec2) -> IVec2 {
        let size = self.grid().map_or(IVec2::splat(1_000), |grid| grid.size);
        point.div_euclid(size).saturating_mul(size).saturating_add(size / 2)
    }

    /// Makes the tile at a point one of this kind, or with `""`, of none. It takes effect on the next tick, and is
    /// saved. It refuses off the map, inside one of the map's own walls, farther away than [`Context::find`]
    /// reaches, for a wall on a solid entity, and past `world.max_changed_tiles`.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, at: IVec2) -> Outcome {
    /// ctx.set_tile(at, "water")?;
    /// # Ok(()) }
    /// ```
    ///
    /// Two handlers in different zones can change one tile at the same time, and neither knows of the other. To
    /// hand out what was dug up, use [`Context::replace_tile`].
    pub fn set_tile(&mut self, point: IVec2, kind: &str) -> Outcome {
        let (tile, number) = self.check_tile(point, kind)?;
        self.run.claims_mut().tiles.insert(tile, number);
        let (square, index) = square_of(tile);
        let is_its_edit = |effect: &HandlerEffect| matches!(effect, HandlerEffect::EditTiles { square: it, edit, .. } if *it == square && edit.condition.is_none());
        match self.run.effects.iter_mut().rfind(|effect| is_its_edit(effect)) {
            Some(HandlerEffect::EditTiles { edit, .. }) => {
                edit.tiles.retain(|(other, _)| *other != index);
                edit.tiles.push((index, kind.into()));
            }
            _ => self.edit_tiles(
                square,
                TileEdit { tiles: vec![(index, kind.into())], condition: None },
            ),
        }
        Ok(())
    }

    /// Like [`Context::set_tile`], but only if the tile is of the kind `old`. It refuses if that is plainly not
    /// so. Otherwise this entity gets the mail `result(true)` if it was the one to change the tile, or
    /// `result(false)` if another came first: exactly once, and usually on this very tick.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Stone(u32) }
    /// # fn on_command(ctx: &mut Context<Mail>, at: IVec2) -> Outcome {
    /// ctx.replace_tile(at, "rock", "dirt", |is_dug| Mail::Stone(is_dug.into()))?;
    /// # Ok(()) }
    /// ```
    pub fn replace_tile(
        &mut self,
        point: IVec2,
        old: &str,
        new: &str,
        result: impl Fn(bool) -> M,
    ) -> Outcome {
        let (tile, number) = self.check_tile(point, new)?;
        let (square, index) = square_of(tile);
        if self.tile_at(point) != old {
            return refuse(if old.is_empty() {
                "that tile is taken".into()
            } else {
                format!("that is not {old}")
            });
        }
        if self.grid().is_some_and(|grid| grid.kinds[usize::from(number)].1.is_wall) {
            self.run.claims_mut().tiles.insert(tile, number);
        }
        let [if_changed, if_not] = [true, false].map(|it| encode_mail(&result(it)));
        let condition =
            Some(TileCondition { kind: old.into(), asker: self.id(), if_changed, if_not });
        self.edit_tiles(square, TileEdit { tiles: vec![(index, new.into())], condition });
        Ok(())
    }

    fn edit_tiles(&mut self, square: IVec2, edit: TileEdit) {
        let id = self.run.quota.take_id();
        self.run.effects.push(HandlerEffect::EditTiles { id, square, edit });
    }

    /// The tile at a point and the number of a kind, if the one may become the other.
    fn check_tile(&self, point: IVec2, kind: &str) -> Result<(IVec2, u8), Refusal> {
        let unknown = || format!("there is no kind of tile `{kind}`");
        let (grid, number) =
            self.grid().and_then(|it| Some((it, it.kind_named(kind)?))).ok_or_else(unknown)?;
        self.check_reach(point)?;
        let (tile, terrain) = (grid.tile_at(point), self.run.terrain());
        let solid = grid.solid(tile);
        self.run
            .map()
            .terrain
            .view()
            .check_room(&Solid::new(solid.centre(), solid_shape(IVec2::ZERO, MIN_RADIUS)))?;
        if grid.kinds[usize::from(number)].1.is_wall {
            if terrain.solids_in(solid.min, solid.max).any(|(_, other)| other.overlaps(&solid)) {
                return Err("something is already there".into());
            }
            self.check_claimed_solids(&solid)?;
        }
        let (own, most) = (grid.own_kind(tile), self.run.view.rules.tuning.max_changed_tiles);
        let is_one_more = number != own && grid.kind_named(self.tile_at(point)) == Some(own);
        let claimed = self.run.claims.as_ref().map_or(0, |it| it.tiles.len());
        if is_one_more && self.run.view.public.edit_counts().1 + claimed >= most {
            return Err(format!("the world has {most} changed tiles, which is its limit").into());
        }
        Ok((tile, number))
    }

    fn check_reach(&self, point: IVec2) -> Outcome {
        let (layout, rules) = (self.run.terrain().layout(), &self.run.view.rules);
        if self.run.space == rules.nowhere() || point.clamp(layout.min, layout.max) != point {
            return refuse("that is off the map");
        }
        if self.distance_to(point) > rules.tuning.reach {
            refuse("that is too far away")
        } else {
            Ok(())
        }
    }

    fn check_claimed_solids(&self, solid: &Solid) -> Outcome {
        let mut claimed = self.run.claims.iter().flat_map(|it| &it.solids);
        if claimed.any(|it| it.overlaps(solid)) {
            refuse("something is already there")
        } else {
            Ok(())
        }
    }

    pub(super) fn check_solid_count(&self) -> Outcome {
        let (view, claimed) =
            (&self.run.view, self.run.claims.as_ref().map_or(0, |it| it.solids.len()));
        match view.rules.tuning.max_solids {
            most if view.public.edit_counts().0 + claimed < most => Ok(()),
            most => refuse(format!("the world has {most} solids, which is its limit")),
        }
    }

    pub(super) fn solid_of(&self, body: Body, at: IVec2) -> Solid {
        Solid::new(at, solid_shape(body.half_size, body.movement(self.run.view.rules.rate).radius))
    }

    pub(super) fn change_solid(&mut self, change: impl FnOnce(&mut OwnSolid)) {
        let before = self.run.meta.own_solid.as_deref().copied().unwrap_or_default();
        let mut own = before;
        change(&mut own);
        if own != before {
            self.run.meta_mut().own_solid = (own != OwnSolid::default()).then(|| own.into());
        }
    }

    fn grid(&self) -> Option<&TileGrid> {
        self.run.view.rules.grid(self.run.space)
    }
}
