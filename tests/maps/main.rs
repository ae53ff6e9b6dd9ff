//! Tiled maps, from the file to the running world.

mod bounds;
mod checking;
mod formats;
mod orientations;
mod playing;
mod projects;
mod refusals;
mod serving;
mod support;
mod walls;
