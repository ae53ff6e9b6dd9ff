//! What a `Node` asks its caller to do.

use zonecast_persistence::StoreError;
use zonecast_protocol::account::AuthRequest;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::cluster::{ClusterNodeId, StoreDelivery};
use zonecast_protocol::http::{HttpRequest, HttpResponse};
use zonecast_protocol::link::WorkerStatus;
use zonecast_protocol::room::recording::Recording;
use zonecast_protocol::{GatewayId, Raw, SessionId, SessionKey, Tick};
use zonecast_rooms::LobbyInput;
use zonecast_world::WorldInput;

/// Names a link. A gateway of a cluster keeps its id from one link to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkId {
    /// Who is at the other end.
    pub gateway: GatewayId,
    pub(super) number: u64,
}

/// What a gateway is sent.
pub enum ForGateway {
    /// A part of the world's feed. The first tick on a link has every entity in full.
    Feed(Feed),
    /// The rooms' messages for its sessions.
    Rooms(Vec<(SessionId, Raw)>),
    /// The response to its HTTP request of this number.
    Http(u64, HttpResponse),
}

/// One message for one part. Effects must be carried out in order.
pub enum Effect {
    /// Queue this for the world's next tick.
    World(WorldInput),
    /// Check this request's password or JWT, and give the world the result.
    Authenticate(SessionKey, Box<AuthRequest>),
    /// Run the game's route for this request, and give the node the response.
    Route(LinkId, u64, Box<HttpRequest>),
    /// Give this to the commit queue, which gathers the next commit.
    Save(Feed),
    /// Have the world publish that this tick is on disk. Replies wait for that.
    PublishDurable(Tick),
    /// Stop the world, because it cannot save.
    Fail(StoreError),
    /// End the run. The last tick is on disk, and gateways have been told so.
    Stop,
    /// Send this to an attached gateway.
    SendToGateway(GatewayId, ForGateway),
    /// Close the link to this gateway, if it is still open.
    Disconnect(GatewayId),
    /// Keep these figures for the console.
    GatewayStatus(GatewayId, WorkerStatus),
    /// Give this to the rooms' lobby.
    Lobby(LobbyInput),
    /// Keep this finished match.
    RecordMatch(Box<Recording>),
    /// This many rooms are now open.
    RoomsOpen(usize),
    /// A room's rules have panicked with this message, which has been logged.
    RoomPanicked(String),
    /// Give the world's cluster member what the store has fetched for it.
    ClusterMember(Box<StoreDelivery>),
    /// Send an update to another world. With no link to it, drop the update: the first one on the next
    /// link has everything.
    SendToPeer(ClusterNodeId, Raw),
}
