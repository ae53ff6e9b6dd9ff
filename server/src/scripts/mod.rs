//! Games, and parts of games, whose rules are in TypeScript. The world runs their kinds. Here is the rest: reading their
//! files, and their maps, page, routes, services and rooms.

#[cfg_attr(not(feature = "scripts"), path = "compiler_disabled.rs")]
mod compiler;
mod definition;
mod folder;
#[cfg(feature = "rooms")]
mod rooms;
mod routes;
#[cfg(feature = "scripts")]
mod services;

pub use self::definition::load;
pub use self::folder::GameFolder;
#[cfg(feature = "scripts")]
pub(crate) use self::services::with_services;

/// A build that cannot load a script has none of its services.
#[cfg(not(feature = "scripts"))]
pub(crate) fn with_services(
    services: crate::Services,
    _: &zonecast_world::Rules,
    _: &crate::settings::Settings,
) -> anyhow::Result<crate::Services> {
    Ok(services)
}
