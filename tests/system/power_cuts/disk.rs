//! A model of a disk that promises only what a finished sync covers. Syncing a file does not save its name, and
//! of the changes since a sync any may survive a power cut without the others.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use zonecast::Random;

use super::trace::Call;
use super::{Counts, pick};

const SECTOR_BYTES: usize = 512;

/// Each file's bytes, and `None` for each directory.
type Tree = BTreeMap<PathBuf, Option<Vec<u8>>>;

#[derive(Clone)]
enum Change {
    Write(usize, Vec<u8>),
    Resize(usize),
    /// Names that are given to inodes or taken away, all at once.
    Names(Vec<(PathBuf, Option<usize>)>),
}

#[derive(Clone, Default)]
struct Contents {
    bytes: Vec<u8>,
    names: BTreeMap<PathBuf, usize>,
}

impl Contents {
    /// Without optimisation, `Vec::resize` fills one byte at a time.
    fn resize(&mut self, length: usize) {
        self.bytes.truncate(length);
        self.bytes.append(&mut vec![0; length - self.bytes.len()]);
    }

    fn write(&mut self, at: usize, bytes: &[u8]) {
        self.resize(self.bytes.len().max(at + bytes.len()));
        self.bytes[at..][..bytes.len()].copy_from_slice(bytes);
    }

    fn apply(&mut self, change: &Change) {
        match change {
            Change::Write(at, bytes) => self.write(*at, bytes),
            Change::Resize(length) => self.resize(*length),
            Change::Names(names) => {
                for (name, inode) in names {
                    self.names.remove(name);
                    self.names.extend(inode.map(|inode| (name.clone(), inode)));
                }
            }
        }
    }
}

#[derive(Default)]
struct Inode {
    is_dir: bool,
    durable: Contents,
    /// What a process sees.
    current: Contents,
    /// What leads from the one to the other, each with the file's size after it.
    unsynced: Vec<(Change, usize)>,
    /// How many changes came before those.
    synced: usize,
}

impl Inode {
    fn change(&mut self, change: Change) {
        self.current.apply(&change);
        self.unsynced.push((change, self.current.bytes.len()));
    }

    fn sync_up_to(&mut self, changes: usize) {
        for (change, _) in self.unsynced.drain(..changes.saturating_sub(self.synced)) {
            self.durable.apply(&change);
            self.synced += 1;
        }
    }

    fn after_cut(&self, random: &mut Random, counts: &mut Counts) -> Contents {
        let (mut contents, mut changes) = (self.durable.clone(), self.unsynced.clone());
        // With even odds only, a long run of changes would never survive whole, or be lost whole.
        let keep_percent = *pick(&[0, 50, 50, 90, 100], random);
        while !changes.is_empty() {
            let next = if self.is_dir { 0 } else { random.range(0..=changes.len() as i32 - 1) };
            let (change, is_kept) = (changes.remove(next as usize).0, random.chance(keep_percent));
            match change {
                Change::Write(at, bytes) if random.chance(25) => {
                    tear(&mut contents, at, &bytes, random);
                    counts.add("writes torn");
                }
                _ if is_kept => contents.apply(&change),
                Change::Write(..) => counts.add("writes dropped"),
                Change::Resize(_) => counts.add("resizes dropped"),
                Change::Names(_) => counts.add("directory changes dropped"),
            }
        }
        // The size is saved apart from the data.
        let sizes = self.unsynced.iter().map(|it| it.1).chain([self.durable.bytes.len()]);
        let any_size = *pick(&Vec::from_iter(sizes), random);
        contents.resize(if random.chance(50) { any_size } else { self.current.bytes.len() });
        contents
    }
}

/// Each sector of the write is made, or not made, or has garbage where it was being written.
fn tear(contents: &mut Contents, mut at: usize, mut bytes: &[u8], random: &mut Random) {
    while !bytes.is_empty() {
        let (part, rest) = bytes.split_at(bytes.len().min(SECTOR_BYTES - at % SECTOR_BYTES));
        match random.range(0..=4) {
            0 | 1 => contents.write(at, part),
            2 => contents.write(at, &Vec::from_iter(part.iter().map(|_| random.next_u32() as u8))),
            _ => {}
        }
        (at, bytes) = (at + part.len(), rest);
    }
}

struct OpenFile {
    inode: usize,
    offset: usize,
    appends: bool,
}

pub struct Disk {
    root: PathBuf,
    /// The first is the root.
    inodes: Vec<Inode>,
    open_files: Vec<OpenFile>,
    /// Indices of `open_files`, which duplicates share.
    descriptors: BTreeMap<u64, usize>,
    /// For each thread that is in a sync, the inode and how many changes it had when that began.
    syncs: BTreeMap<u32, (usize, usize)>,
}

impl Disk {
    /// A disk on which all that is under `root` is durable.
    pub fn of(root: &Path) -> Disk {
        let (open_files, descriptors, syncs) = Default::default();
        let inodes = vec![Inode { is_dir: true, ..Inode::default() }];
        let mut disk = Disk { root: root.into(), inodes, open_files, descriptors, syncs };
        for (path, bytes) in read_tree(root) {
            let inode = disk.create(&path, bytes.is_none());
            disk.inodes[inode].change(Change::Write(0, bytes.unwrap_or_default()));
        }
        disk.inodes.iter_mut().for_each(|inode| inode.sync_up_to(inode.unsynced.len()));
        disk
    }

    fn find(&self, path: &Path) -> Option<usize> {
        let mut names = path.strip_prefix(&self.root).unwrap().iter();
        names.try_fold(0, |dir, name| self.inodes[dir].current.names.get(Path::new(name)).copied())
    }

    /// Changes names of one directory.
    fn rename(&mut self, names: &[(&Path, Option<usize>)]) {
        let dir = self.find(names[0].0.parent().unwrap()).expect("the model has the directory");
        let names = names.iter().map(|(path, inode)| (path.file_name().unwrap().into(), *inode));
        self.inodes[dir].change(Change::Names(names.collect()));
    }

    fn create(&mut self, path: &Path, is_dir: bool) -> usize {
        self.find(path).unwrap_or_else(|| {
            self.inodes.push(Inode { is_dir, ..Inode::default() });
            self.rename(&[(path, Some(self.inodes.len() - 1))]);
            self.inodes.len() - 1
        })
    }

    fn open_file(&mut self, fd: u64) -> (&mut OpenFile, &mut Inode) {
        let file = &mut self.open_files[self.descriptors[&fd]];
        let inode = &mut self.inodes[file.inode];
        (file, inode)
    }

    pub fn apply(&mut self, path: &Path, call: Call) {
        match call {
            Call::Open { fd, creates, truncates, appends } => {
                // Another thread may have removed it since it was opened for reading.
                let found = if creates { Some(self.create(path, false)) } else { self.find(path) };
                let inode = found.unwrap_or_else(|| {
                    self.inodes.push(Inode::default());
                    self.inodes.len() - 1
                });
                if truncates && !self.inodes[inode].current.bytes.is_empty() {
                    self.inodes[inode].change(Change::Resize(0));
                }
                self.descriptors.insert(fd, self.open_files.len());
                self.open_files.push(OpenFile { inode, offset: 0, appends });
            }
            Call::Duplicate { fd, copy } => {
                _ = self.descriptors.insert(copy, self.descriptors[&fd])
            }
            Call::Seek { fd, to } => self.open_file(fd).0.offset = to,
            Call::Read { fd, count } => self.open_file(fd).0.offset += count,
            Call::Write { fd, at, mut bytes, is_interrupted } => {
                let (file, inode) = self.open_file(fd);
                let start = if file.appends {
                    inode.current.bytes.len()
                } else {
                    at.unwrap_or(file.offset)
                };
                if is_interrupted {
                    let real = fs::read(path).unwrap_or_default();
                    let made = real.iter().skip(start).zip(&bytes).take_while(|(a, b)| a == b);
                    bytes.truncate(made.count());
                }
                if at.is_none() {
                    file.offset = start + bytes.len();
                }
                if !bytes.is_empty() {
                    inode.change(Change::Write(start, bytes));
                }
            }
            Call::Resize { fd, length } => self.open_file(fd).1.change(Change::Resize(length)),
            Call::MakeDir => _ = self.create(path, true),
            Call::Remove => self.rename(&[(path, None)]),
            Call::RenameFrom(old) => {
                let Some(inode) = self.find(&old) else { return };
                let names = [(&*old, None), (path, Some(inode))];
                names.chunk_by(|a, b| a.0.parent() == b.0.parent()).for_each(|it| self.rename(it));
            }
            Call::SyncBegan { fd, thread } => {
                let (file, inode) = self.open_file(fd);
                let covered = (file.inode, inode.synced + inode.unsynced.len());
                self.syncs.insert(thread, covered);
            }
            Call::SyncEnded { thread } => {
                let (inode, changes) = self.syncs.remove(&thread).unwrap();
                self.inodes[inode].sync_up_to(changes);
            }
        }
    }

    fn tree(&self, mut contents_of: impl FnMut(&Inode) -> Contents) -> Tree {
        let (mut tree, mut rest) = (Tree::new(), vec![(self.root.clone(), 0)]);
        while let Some((path, inode)) = rest.pop() {
            let Contents { bytes, names } = contents_of(&self.inodes[inode]);
            rest.extend(names.into_iter().map(|(name, inode)| (path.join(name), inode)));
            tree.insert(path, (!self.inodes[inode].is_dir).then_some(bytes));
        }
        tree
    }

    /// Checks that the model has missed nothing that was done to the real files.
    pub fn assert_complete(&self) {
        let (modelled, real) = (self.tree(|inode| inode.current.clone()), read_tree(&self.root));
        for path in modelled.keys().chain(real.keys()) {
            assert!(modelled.get(path) == real.get(path), "the model is wrong about {path:?}");
        }
    }

    /// Replaces the real files with what a power cut could leave of them.
    pub fn cut_power(&mut self, random: &mut Random, counts: &mut Counts) {
        fs::remove_dir_all(&self.root).unwrap();
        for (path, bytes) in self.tree(|inode| inode.after_cut(random, counts)) {
            bytes.map_or_else(|| fs::create_dir(&path), |bytes| fs::write(&path, bytes)).unwrap();
        }
        *self = Disk::of(&self.root);
    }
}

fn read_tree(path: &Path) -> Tree {
    let Ok(entries) = fs::read_dir(path) else {
        return [(path.into(), Some(fs::read(path).unwrap()))].into();
    };
    entries.flat_map(|it| read_tree(&it.unwrap().path())).chain([(path.into(), None)]).collect()
}
