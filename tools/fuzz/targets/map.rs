#![no_main]

use zonecast_fuzz::{MEGABYTE, target};

// A few kilobytes can rightly unpack to the limit of 40,000,000 cells.
target!(map, |_| 600 * MEGABYTE);
