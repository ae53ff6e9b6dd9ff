//! The file `sled/stamp`, which says that sled holds exactly one commit, and has synced all of it. It is deleted
//! before sled writes anything, so sled is never opened in a state that a power cut has left.
//!
//! sled checks each page that it reads. But as it opens, it replays the segments of its log that it has written since
//! it last opened, and skips any damage there in silence. So the stamp has a hash of those.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::seal::{read_with_hash, with_hash};
use crate::system::files;

const FILE: &str = "stamp";
/// sled's default.
const SEGMENT_BYTES: u64 = 512 << 10;

pub struct Stamp {
    folder: PathBuf,
    /// The position in sled's log of the segment that it was filling when it opened.
    since: u64,
    /// The hashes of the segments that sled has finished, by position.
    hashes: BTreeMap<u64, u64>,
}

impl Stamp {
    /// For a sled that has just opened.
    pub fn new(folder: &Path) -> io::Result<Stamp> {
        let since = segments(&mut File::open(folder.join("db"))?)?.pop_last().unwrap_or_default().0;
        Ok(Stamp { folder: folder.into(), since, hashes: BTreeMap::new() })
    }

    /// The commit that the sled in `folder` holds, if it can be trusted.
    pub fn check(folder: &Path) -> io::Result<Option<u64>> {
        let bytes = read_with_hash(&folder.join(FILE))?.unwrap_or_default();
        let (&[commit, since, hash], true) = (bytes.as_chunks().0, folder.join("db").try_exists()?)
        else {
            return Ok(None);
        };
        let [commit, since, hash] = [commit, since, hash].map(u64::from_be_bytes);
        let mut stamp = Stamp { folder: folder.into(), since, hashes: BTreeMap::new() };
        Ok((stamp.hash()? == hash).then_some(commit))
    }

    pub fn remove(folder: &Path) -> io::Result<()> {
        files::remove(&folder.join(FILE))?;
        if folder.try_exists()? { files::sync_dir(folder) } else { Ok(()) }
    }

    /// Call it once sled has been synced.
    pub fn write(&mut self, commit: u64) -> io::Result<()> {
        let bytes = with_hash([commit, self.since, self.hash()?].map(u64::to_be_bytes).concat());
        files::replace(&self.folder.join(FILE), |mut file| file.write_all(&bytes))
    }

    fn hash(&mut self) -> io::Result<u64> {
        let (mut log, mut bytes) = (File::open(self.folder.join("db"))?, Vec::new());
        let known = std::mem::take(&mut self.hashes);
        for (position, offset) in segments(&mut log)?.split_off(&self.since) {
            if !known.contains_key(&position) {
                bytes.clear();
                log.seek(SeekFrom::Start(offset))?;
                (&log).take(SEGMENT_BYTES).read_to_end(&mut bytes)?;
            }
            self.hashes
                .insert(position, known.get(&position).copied().unwrap_or_else(|| xxh3_64(&bytes)));
        }
        // Without its table of pages, sled would replay all of its log.
        let names = files::list(&self.folder)?;
        let tables = names.iter().filter_map(|it| it.file_name()?.to_str()?.strip_prefix("snap."));
        let hashes = tables.map(|it| xxh3_64(it.as_bytes())).chain(self.hashes.values().copied());
        let sum = hashes.fold(0, u64::wrapping_add);
        self.hashes.pop_last();
        Ok(sum)
    }
}

/// Where each segment is in the file, by its position in the log. Its header has that after a CRC, with 63 bits inverted.
fn segments(log: &mut File) -> io::Result<BTreeMap<u64, u64>> {
    let (mut segments, mut header) = (BTreeMap::new(), [0; 8]);
    // sled cuts free segments off the end on a thread of its own, so the file's length may change meanwhile.
    for offset in (0..).step_by(SEGMENT_BYTES as usize) {
        log.seek(SeekFrom::Start(offset + 4))?;
        match log.read_exact(&mut header) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => break,
            read => read?,
        }
        let position = u64::from_le_bytes(header) ^ (u64::MAX >> 1);
        segments.extend(position.is_multiple_of(SEGMENT_BYTES).then_some((position, offset)));
    }
    Ok(segments)
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn a_log_can_be_read_while_sled_shortens_it() {
        let mut log = tempfile::tempfile().unwrap();
        log.write_all(&[[0; 4].as_slice(), &(u64::MAX >> 1).to_le_bytes()].concat()).unwrap();
        log.set_len(SEGMENT_BYTES).unwrap();
        let same = log.try_clone().unwrap();
        let sled = thread::spawn(move || {
            for count in [32, 1].repeat(2_000) {
                same.set_len(count * SEGMENT_BYTES).unwrap();
            }
        });
        while !sled.is_finished() {
            assert_eq!(segments(&mut log).unwrap(), BTreeMap::from([(0, 0)]));
        }
        sled.join().unwrap();
    }
}
