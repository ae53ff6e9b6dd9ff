//! What a `Node` asks its caller to do.

use zonecast_persistence::StoreError;
use zonecast_protocol::account::AuthRequest;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::cluster::{NodeId, StoreDelivery};
use zonecast_protocol::link::Status;
use zonecast_protocol::room::recording::Recording;
use zonecast_protocol::{GatewayId, Raw, Session, SessionId, Tick};
use zonecast_rooms::LobbyInput;
use zonecast_world::WorldInput;

/// One message for one part. Effects must be carried out in the order in which they are emitted.
pub enum Effect {
    /// Queue this for the world's next tick.
    World(WorldInput),
    /// Check this request's password or JWT, and give the world the result.
    Authenticate(Session, Box<AuthRequest>),
    /// Give this to the journal, which gathers the next commit.
    Save(Feed),
    /// Have the world publish that this tick is on disk. Replies wait for that.
    PublishDurable(Tick),
    /// Stop the world, because it cannot save.
    Fail(StoreError),
    /// Send this gateway the world's feed from the next tick on, starting with every entity in full.
    Subscribe(GatewayId),
    /// Send this gateway nothing more.
    Unsubscribe(GatewayId),
    /// Keep these figures for the console.
    GatewayStatus(GatewayId, Status),
    /// Give this to the rooms' lobby.
    Lobby(LobbyInput),
    /// Send the rooms' messages to this gateway's sessions, if it is still attached.
    SendRoomMessages(GatewayId, Vec<(SessionId, Raw)>),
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
    SendToPeer(NodeId, Raw),
}
