//! The entity API, as a game and its tests use it: through `zonecast` and its `TestWorld` alone.

mod bodiless;
mod game;
mod hiding;
mod hooks;
mod outside;
mod talking;
mod travelling;
mod walking;
