//! Converts the driver's errors into [`StoreError`]s, telling transient ones from those that need an
//! operator.

use std::error::Error;
use std::sync::Arc;
use std::{io, iter};

use tokio_postgres::error::SqlState;
use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::pack::PackError;

use crate::StoreError;

/// A [`StoreError`] that does not yet name its store.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub enum Failure {
    Driver(#[from] tokio_postgres::Error),
    Unreachable(String),
    Refused(String),
    Named(#[from] StoreError),
}

impl From<PackError> for Failure {
    fn from(error: PackError) -> Failure {
        Failure::Refused(format!("it holds a value that cannot be read: {error}"))
    }
}

impl Failure {
    /// Whether another transaction was in the way, and nothing was done.
    pub fn is_busy(&self) -> bool {
        matches!(self, Failure::Driver(it) if it.code() == Some(&SqlState::LOCK_NOT_AVAILABLE))
    }

    pub fn at(self, store: &Arc<str>) -> StoreError {
        let store = store.clone();
        match self {
            Failure::Named(error) => error,
            Failure::Unreachable(cause) => StoreError::Unreachable { store, cause },
            Failure::Refused(cause) => StoreError::Refused { store, cause },
            Failure::Driver(error) => {
                let detail = error.as_db_error().and_then(|it| it.detail()?.parse().ok());
                match (error.code().map(SqlState::code), detail) {
                    (Some("ZC001"), Some(node)) => StoreError::Expelled(ClusterNodeId(node)),
                    (Some("ZC002"), Some(node)) => StoreError::NotLeaseOwner(ClusterNodeId(node)),
                    (Some("ZC003"), _) => StoreError::NotSetUp { store },
                    (Some("ZC004"), _) => StoreError::OtherFingerprint { store },
                    (Some("ZC005"), _) => StoreError::ClusterFull { store },
                    (Some("ZC006"), _) => StoreError::ClusterRunning { store },
                    (Some("ZC007"), Some(tick)) => StoreError::LostCommits { store, tick },
                    _ if is_transient(&error) => {
                        StoreError::Unreachable { store, cause: describe(&error) }
                    }
                    _ => StoreError::Refused { store, cause: describe(&error) },
                }
            }
        }
    }
}

pub fn is_transient(error: &tokio_postgres::Error) -> bool {
    // A lost connection, a rollback, a lack of resources, a shutdown, the server's own I/O, a lock that
    // is taken, a host that has become a standby, and a transaction that sat idle.
    const TRANSIENT: [&str; 8] = ["08", "40", "53", "57", "58", "55P03", "25006", "25P03"];
    match error.code() {
        Some(state) => TRANSIENT.iter().any(|class| state.code().starts_with(class)),
        None => error.is_closed() || (io_cause(error).is_some() && !is_tls_refusal(error)),
    }
}

/// Whether TLS itself failed, and not the network beneath it.
fn is_tls_refusal(error: &tokio_postgres::Error) -> bool {
    io_cause(error).and_then(io::Error::get_ref).is_some_and(|cause| cause.is::<rustls::Error>())
}

fn io_cause(error: &tokio_postgres::Error) -> Option<&io::Error> {
    error.source()?.downcast_ref()
}

/// The driver's own message gives only the kind of error. A server's details can quote whole rows.
pub fn describe(error: &tokio_postgres::Error) -> String {
    if let Some(error) = error.as_db_error() {
        return error.message().into();
    }
    let causes = iter::successors(Some(error as &dyn Error), |&error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

pub const POOLED: &str = "it leads to a pooler in transaction mode, which does not keep the store's locks and \
    settings. Connect to PostgreSQL directly, or through a pooler in session mode";
