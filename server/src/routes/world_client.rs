//! What a route can ask of the world.

use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use tokio::sync::oneshot;
use zonecast_protocol::{EntityId, Raw, Verdict};
use zonecast_world::game::{Address, Entity, Ranked};
use zonecast_world::{MAX_MAIL_BYTES, Ranking, World};

use super::messages::Response;

/// The most places of a ranking that one question gets.
const MAX_PLACES: usize = 1_000;

/// What a [`WorldClient`] needs done.
pub enum WorldQuery {
    /// Run this between two ticks.
    Read(Box<dyn FnOnce(&World) + Send>),
    /// Send an entity this mail, and pass its answer on once that is on disk.
    Ask(EntityId, Raw, oneshot::Sender<Verdict>),
}

/// A route's access to the world. Each method's error is the response to give: status 503 if the world has gone,
/// in which case it may or may not have acted.
///
/// ```
/// # use zonecast::{*, web::*};
/// # #[zonecast::data] enum ShopMail { Prices }
/// # #[derive(State, Default)] struct Shop {}
/// # impl Entity for Shop { type Mail = ShopMail; const BODY: Body = Body::NONE; }
/// async fn prices(_: Request, world: WorldClient) -> Result<Response, Response> {
///     let prices: Vec<(String, u32)> = world.ask(world.singleton::<Shop>().await?, ShopMail::Prices).await?;
///     Ok(Response::json(&prices))
/// }
/// ```
#[derive(Clone)]
pub struct WorldClient(#[doc(hidden)] pub Arc<dyn Fn(WorldQuery) + Send + Sync>);

impl fmt::Debug for WorldClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("WorldClient")
    }
}

fn away() -> Response {
    Response::text(503, "the world is away; try again later")
}

impl WorldClient {
    /// Sends an entity mail, and returns what its `on_mail` replies, once all that the handler did is on disk. If it
    /// refuses, is gone or is offline, the error has status 409 and the reason.
    ///
    /// # Panics
    /// If the reply is not a `T`.
    pub async fn ask<E: Entity, T: DeserializeOwned>(
        &self,
        to: Address<E>,
        mail: E::Mail,
    ) -> Result<T, Response> {
        let reply = self.ask_encoded(to.id(), Raw::of(&mail)).await?;
        Ok(reply
            .decode()
            .unwrap_or_else(|error| panic!("`{}` replied with another type: {error}", E::KIND)))
    }

    pub(crate) async fn ask_encoded(&self, to: EntityId, mail: Raw) -> Result<Raw, Response> {
        let (answer, answered) = oneshot::channel();
        if mail.bytes().len() > MAX_MAIL_BYTES {
            return Err(Response::text(413, format!("mail has at most {MAX_MAIL_BYTES} bytes")));
        }
        self.0(WorldQuery::Ask(to, mail, answer));
        answered.await.map_err(|_| away())?.map_err(|reason| Response::text(409, reason))
    }

    /// The world's one entity of a kind that is listed with `Game::singleton`.
    pub async fn singleton<E: Entity>(&self) -> Result<Address<E>, Response> {
        self.singleton_named(E::KIND.into()).await.map(Address::new)
    }

    pub(crate) async fn singleton_named(&self, kind: String) -> Result<EntityId, Response> {
        let missing = Response::text(503, format!("the world has no singleton `{kind}`"));
        self.read(move |world| world.singleton(&kind)).await?.ok_or(missing)
    }

    /// The one character that has a name, online or not.
    pub async fn find_character(&self, name: &str) -> Result<Option<EntityId>, Response> {
        let name = name.to_owned();
        self.read(move |world| world.character_named(&name)).await
    }

    /// Up to 1,000 places of the ranking by a field that is listed with `Game::ranking`, after the first `skip`.
    ///
    /// # Panics
    /// If the field is not listed.
    pub async fn ranking(
        &self,
        field: &str,
        skip: usize,
        count: usize,
    ) -> Result<Vec<Ranked>, Response> {
        self.ranking_by(field).await?.places(skip, count.min(MAX_PLACES)).map_err(|_| away())
    }

    /// One character's place in that ranking.
    ///
    /// # Panics
    /// If the field is not listed.
    pub async fn place_of(
        &self,
        field: &str,
        character: EntityId,
    ) -> Result<Option<Ranked>, Response> {
        self.ranking_by(field).await?.place_of(character).map_err(|_| away())
    }

    /// It is read on the routes' thread, so that a long count holds up no tick.
    async fn ranking_by(&self, field: &str) -> Result<Ranking, Response> {
        let name = field.to_owned();
        let ranking = self.read(move |world| world.ranking(&name)).await?;
        Ok(ranking.unwrap_or_else(|| panic!("the game does not list `{field}` as a ranking")))
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&World) -> T + Send + 'static,
    ) -> Result<T, Response> {
        let (answer, answered) = oneshot::channel();
        self.0(WorldQuery::Read(Box::new(|world| {
            _ = answer.send(world.has_global_shard().then(|| read(world)))
        })));
        answered.await.ok().flatten().ok_or_else(away)
    }
}
