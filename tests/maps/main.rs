//! Tiled maps, from the file to the running world.

mod bounds;
mod checking;
mod formats;
mod playing;
mod refusals;
mod support;
mod walls;
