//! How Isotach's crates write a file: whole or not at all. It has no stable API.
//!
//! | the path leads to | what happens |
//! |---|---|
//! | a file, or nothing yet | The new file takes its place in one step, with the old one's permissions. Links on the way stay links. |
//! | a pipe, a device, or an open descriptor such as `/dev/stdout` | The bytes are written through. Nothing is replaced or truncated. |
//! | a folder, or a read-only file | It is an error, for the superuser too. |

mod destination;
mod lock;
mod os;
mod unnamed;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use destination::Destination;
pub use lock::Lock;
use unnamed::Unnamed;

/// A file that is being written. It has no buffer. If it is dropped before [`Writer::finish`], or
/// the process is killed, the old file stays and nothing else does.
#[derive(Debug)]
pub struct Writer(Sink);

#[derive(Debug)]
enum Sink {
    Unnamed(Unnamed),
    Through(File),
}

impl Writer {
    /// Begins a file, in a folder that exists. For a named pipe it waits for a reader.
    pub fn create(path: &Path) -> io::Result<Self> {
        Self::open(Destination::of(path)?)
    }

    fn open(destination: Destination) -> io::Result<Self> {
        Ok(Self(match destination {
            Destination::File(path) => Sink::Unnamed(Unnamed::new(path)?),
            Destination::Descriptor(number) => Sink::Through(os::duplicate(number)?),
            Destination::Pipe(path) | Destination::Other(path) => {
                Sink::Through(File::options().append(true).open(path)?)
            }
        }))
    }

    /// Puts the file in its place, once its bytes are on the disk.
    pub fn finish(self) -> io::Result<()> {
        match self.0 {
            Sink::Unnamed(unnamed) => unnamed.publish(),
            Sink::Through(_) => Ok(()),
        }
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.0 {
            Sink::Unnamed(Unnamed { file, .. }) | Sink::Through(file) => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes a file whose bytes are all at hand.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut writer = Writer::create(path)?;
    writer.write_all(bytes)?;
    writer.finish()
}

/// Fails as [`Writer::create`] would, and writes nothing. Call it before work whose result goes there.
pub fn check(path: &Path) -> io::Result<()> {
    match Destination::of(path)? {
        // Opening it would wait for a reader, and closing it would tell that reader that all is over.
        Destination::Pipe(path) => os::check_access(&path),
        destination => Writer::open(destination).map(drop),
    }
}

/// For a file that is read and then written again: makes its folder, checks that it can be
/// replaced, and gives the place that its links lead to. A pipe or a device gives `None`.
///
/// An open descriptor is an error, since what stands behind it may be somebody's log.
pub fn prepare_update(path: &Path) -> io::Result<Option<PathBuf>> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    match Destination::of(path)? {
        Destination::File(path) => check(&path).map(|()| Some(path)),
        Destination::Descriptor(_) => Err(io::Error::other(
            "it is an open descriptor, and not a file that can be read back",
        )),
        Destination::Pipe(_) | Destination::Other(_) => Ok(None),
    }
}

/// The file that a path leads to, or would if it existed.
pub fn resolve(path: &Path) -> PathBuf {
    match Destination::of(path) {
        Ok(Destination::File(path)) => path,
        _ => path.to_owned(),
    }
}
