#![no_main]

use zonecast_fuzz::{MEGABYTE, target};

// serde sets aside up to a megabyte for each list that it is in.
target!(client, |input| 8 * MEGABYTE + 256 * input.len());
