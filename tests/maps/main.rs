//! Tiled maps, from the file to the running world.

mod edits;
mod formats;
mod map_check;
mod orientations;
mod playing;
mod projects;
mod refusals;
mod resource_limits;
mod serving;
mod support;
mod surfaces;
mod walls;
