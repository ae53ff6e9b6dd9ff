//! The interface to wherever a world is saved, and the in-memory stores that tests and simulators use.

mod cluster_marker;
mod commit;
mod error;
mod image;
mod memory_cluster;
mod memory_index;

use futures_util::future::BoxFuture;
use zonecast_protocol::EntityId;
use zonecast_protocol::saved::{Envelope, EnvelopeId, Meta, Record, SavedEntry};

pub use self::cluster_marker::{ClusterMarker, Receipt};
pub use self::commit::{Commit, Transfers};
pub use self::error::StoreError;
pub use self::image::Image;
pub use self::memory_cluster::MemoryClusterStore;
pub use self::memory_index::MemoryIndex;

/// How many offline characters a start reads, to see that the game can.
pub(crate) const SAMPLED_CHARACTERS: usize = 5_000;

/// Keeps one world.
pub trait Store: Send + Sync + 'static {
    /// Applies all of `commit` or none of it. `Ok` means that it is durable; after an error it may
    /// or may not be.
    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<(), StoreError>>;

    /// The record of one entity as of the last commit.
    fn load(&self, id: EntityId) -> BoxFuture<'_, Result<Option<Record>, StoreError>>;

    /// The whole world as of the last commit, or of one that is under way. Later commits neither
    /// show in it nor wait for it. This call does not block; reading the cut does.
    fn cut(&self) -> Cut;

    /// What a start has to read: a cut that may leave out the accounts that have no sanction, and all but a
    /// sample of the offline characters. Entities may come in any order, and a character more than once.
    fn cut_for_start(&self) -> Cut {
        self.cut()
    }

    /// The world's meta, or `None` if there has been no commit. It blocks.
    fn meta(&self) -> Result<Option<Meta>, StoreError> {
        match self.cut().next().transpose()? {
            Some(SavedEntry::Meta(meta)) => Ok(Some(meta)),
            _ => Ok(None),
        }
    }
}

/// A consistent read of a whole world, in the order that [`SavedEntry`] documents; empty if there has been no
/// commit. It blocks, and it ends after its first error.
pub type Cut = Box<dyn Iterator<Item = Result<SavedEntry, StoreError>> + Send>;

/// A cut's messages. They come before its entities, so those are not read.
pub fn envelopes_in(cut: Cut) -> impl Iterator<Item = Result<(EnvelopeId, Envelope), StoreError>> {
    cut.filter(|entry| !matches!(entry, Ok(SavedEntry::Meta(_)))).map_while(|entry| match entry {
        Ok(SavedEntry::Envelope(id, envelope)) => Some(Ok((id, envelope))),
        Ok(_) => None,
        Err(error) => Some(Err(error)),
    })
}
