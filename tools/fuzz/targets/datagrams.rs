#![no_main]

use zonecast_fuzz::{MEGABYTE, target};

// serde sets aside up to a megabyte for the list of steps.
target!(datagrams, |input| 2 * MEGABYTE + 256 * input.len());
