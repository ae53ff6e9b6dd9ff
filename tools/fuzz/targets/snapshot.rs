#![no_main]

use zonecast_fuzz::checks::container::most_unpacked;
use zonecast_fuzz::{MEGABYTE, target};

target!(snapshot, |input| 8 * MEGABYTE + 256 * most_unpacked(input));
