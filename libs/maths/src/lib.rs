//! The maths that the server and its clients must agree on to the bit: geometry, walls, tiles, the character
//! controller, path finding, random numbers and fixed point. It uses integers only.

pub mod ability;
pub mod controller;
mod edge;
pub mod effects;
pub mod fixed;
pub mod geometry;
pub mod map;
pub mod path;
mod prefetch;
mod random;
mod solid;
mod surface;
pub mod terrain;
pub mod tiles;

pub use prefetch::prefetch;
pub use random::Random;
