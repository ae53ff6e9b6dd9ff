//! What a game reads from a session. Nothing here changes it.

use glam::IVec2;
use zonecast_maths::terrain::{Terrain, TerrainView};
use zonecast_protocol::{EntityId, Moment, Tick, TickRate};

use super::Session;
use crate::{Entity, Stats, Status};

/// What the game sees.
impl Session {
    /// The state of its connection.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The player's character; `None` from each welcome until its body arrives.
    pub fn me(&self) -> Option<&Entity> {
        self.world.as_ref()?.me()
    }

    /// The corners still ahead of a character that the game has told to `walk_to` a point. It walks
    /// them by itself until it arrives, is stuck, is teleported or is [steered](Self::steer).
    ///
    /// ```
    /// # use zonecast_client::*;
    /// # fn frame(session: &Session) {
    /// if let Some(goal) = session.path().last() {
    ///     println!("on the way to {goal}");
    /// }
    /// # }
    /// ```
    pub fn path(&self) -> &[IVec2] {
        let prediction = self.world.as_ref().and_then(|world| world.prediction.as_ref());
        prediction.map_or(&[], |prediction| &prediction.path_follower.corners)
    }

    /// The player's character or an entity on screen.
    pub fn entity(&self, id: EntityId) -> Option<&Entity> {
        self.me().filter(|me| me.id() == id).or_else(|| self.world.as_ref()?.scene.entity(id))
    }

    /// The entities on screen in order of id, without the player's character.
    pub fn entities(&self) -> impl Iterator<Item = &Entity> {
        self.world.iter().flat_map(|world| world.scene.entities())
    }

    /// The secret that logs in to this character. A new guest has none until its welcome.
    ///
    /// ```
    /// # use zonecast_client::*;
    /// # fn keep(session: &Session) -> std::io::Result<()> {
    /// if let Some(token) = session.token() {
    ///     std::fs::write("ada.token", token)?;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn token(&self) -> Option<&str> {
        self.options.token.as_deref()
    }

    /// Rises with each start of the world; 0 before the first welcome.
    ///
    /// ```no_run
    /// # use zonecast_client::*;
    /// # async fn play(client: &mut Client) -> Result<(), Error> {
    /// let before = client.epoch();
    /// client.until(|session| session.epoch() > before).await?;
    /// println!("the world has restarted");
    /// # Ok(()) }
    /// ```
    pub fn epoch(&self) -> u64 {
        self.world.as_ref().map_or(0, |world| world.epoch)
    }

    /// The map's own walls and surfaces.
    pub fn terrain(&self) -> Option<&Terrain> {
        self.world.as_ref().map(|world| &*world.chunks.terrain)
    }

    /// The map with the solids and tiles that are in view, as of the newest frame.
    ///
    /// ```
    /// # use glam::IVec2;
    /// # use zonecast_client::*;
    /// # fn frame(session: &Session, target: IVec2) -> Option<()> {
    /// let (map, here) = (session.surroundings()?, session.me()?.position().truncate());
    /// let can_shoot = map.is_in_sight(here, target) && map.tile_at(here) != "water";
    /// # Some(()) }
    /// ```
    pub fn surroundings(&self) -> Option<TerrainView<'_>> {
        self.world.as_ref().map(|world| world.chunks.view())
    }

    /// The entities on no map that are shared with this player, such as its guild, in order of id.
    pub fn shared(&self) -> impl Iterator<Item = &Entity> {
        self.world.iter().flat_map(|world| world.chunks.shared.values())
    }

    /// The length of a tick; the default before the first welcome.
    pub fn rate(&self) -> TickRate {
        self.world.as_ref().map(|world| world.rate).unwrap_or_default()
    }

    /// How far the player sees; 0 before the first welcome.
    pub fn view_radius(&self) -> i32 {
        self.world.as_ref().map_or(0, |world| world.view_radius)
    }

    /// The world's time at the last update. Only a welcome sets any of the three times back.
    ///
    /// ```
    /// # use zonecast_client::*;
    /// # fn frame(session: &Session) -> Option<()> {
    /// let ready_at: Tick = session.me()?.get("ready_at")?;
    /// let ticks_left = ready_at.since(session.world_time().floor());
    /// # Some(()) }
    /// ```
    pub fn world_time(&self) -> Moment {
        self.world.as_ref().map(|world| world.timeline.world).unwrap_or_default()
    }

    /// The time at which the last update drew the others.
    pub fn view_time(&self) -> Moment {
        self.world.as_ref().map(|world| world.timeline.view).unwrap_or_default()
    }

    /// The time at which the last update drew the player's character.
    pub fn own_time(&self) -> Moment {
        self.world.as_ref().map(|world| world.timeline.own).unwrap_or_default()
    }

    /// The tick of the newest frame received. It is for the engine's own measurements.
    #[doc(hidden)]
    pub fn newest_frame(&self) -> Tick {
        self.world.as_ref().map(|world| world.timeline.newest).unwrap_or_default()
    }

    /// Measurements and counts.
    pub fn stats(&self) -> Stats {
        Stats { events_dropped: self.events.dropped, ..self.stats }
    }
}
