//! A folder in memory, in the form that tower-http's `ServeDir` reads.

use std::collections::BTreeMap;
use std::future::{Ready, ready};
use std::io::{self, Cursor, ErrorKind, SeekFrom};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use axum::body::Bytes;
use tokio::io::{AsyncRead, AsyncSeek, ReadBuf};
use tower_http::services::fs::{Backend, File, Metadata};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone)]
pub(crate) struct MemoryFolder(Arc<BTreeMap<PathBuf, MemoryFile>>);

#[derive(Clone)]
pub(crate) struct MemoryFile {
    contents: Cursor<Bytes>,
    hash: u64,
    is_dir: bool,
}

impl MemoryFolder {
    pub fn new(files: &BTreeMap<&str, &[u8]>) -> MemoryFolder {
        let files = files.iter().map(|(path, body)| {
            let contents = Cursor::new(Bytes::copy_from_slice(body));
            // `ServeDir` starts each path with this.
            (Path::new(".").join(path), MemoryFile { contents, hash: xxh3_64(body), is_dir: false })
        });
        MemoryFolder(Arc::new(files.collect()))
    }
}

impl Backend for MemoryFolder {
    type File = MemoryFile;
    type Metadata = MemoryFile;
    type OpenFuture = Ready<io::Result<MemoryFile>>;
    type MetadataFuture = Ready<io::Result<MemoryFile>>;

    fn open(&self, path: PathBuf) -> Self::OpenFuture {
        ready(self.0.get(&path).cloned().ok_or(ErrorKind::NotFound.into()))
    }

    /// Only a folder that has an index can be served, so no other is said to exist.
    fn metadata(&self, path: PathBuf) -> Self::MetadataFuture {
        match self.0.get(&path.join("index.html")) {
            Some(index) => ready(Ok(MemoryFile { is_dir: true, ..index.clone() })),
            None => self.open(path),
        }
    }
}

impl Metadata for MemoryFile {
    fn is_dir(&self) -> bool {
        self.is_dir
    }

    /// Not a real time. `ServeDir` makes the ETag of it, which must be the same on every gateway and after
    /// every restart, until the contents change.
    fn modified(&self) -> io::Result<SystemTime> {
        Ok(SystemTime::UNIX_EPOCH + Duration::from_nanos(self.hash))
    }

    fn len(&self) -> u64 {
        self.contents.get_ref().len() as u64
    }
}

impl File for MemoryFile {
    type Metadata = MemoryFile;
    type MetadataFuture<'a> = Ready<io::Result<MemoryFile>>;

    fn metadata(&self) -> Self::MetadataFuture<'_> {
        ready(Ok(self.clone()))
    }
}

impl AsyncRead for MemoryFile {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        out: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.contents).poll_read(cx, out)
    }
}

impl AsyncSeek for MemoryFile {
    fn start_seek(mut self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        Pin::new(&mut self.contents).start_seek(position)
    }

    fn poll_complete(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<u64>> {
        Pin::new(&mut self.contents).poll_complete(cx)
    }
}
