//! Keeps apart the processes that read a file and write it again.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The sole right to update a file, which the system takes back if its process dies.
/// It is a lock on `FILE.lock`, which on Unix exists only meanwhile.
#[derive(Debug)]
pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    /// Takes the lock of the file that [`prepare_update`](crate::prepare_update) has named, or times out.
    pub fn take(file: &Path, wait: Duration) -> io::Result<Self> {
        let (path, start) = (file.with_added_extension("lock"), Instant::now());
        while start.elapsed() < wait {
            let file = File::options().append(true).create(true).open(&path);
            // Another user's lock may be open only to reading, which is enough to take it.
            let file = file.or_else(|error| File::open(&path).or(Err(error)))?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
                Ok(()) if !is_named(&file, &path) => {}
                // Some cluster file systems have no locks. Writes are still whole there.
                Ok(()) | Err(TryLockError::Error(_)) => return Ok(Self { path, _file: file }),
            }
        }
        let message = format!("another process has held {} for {wait:?}", path.display());
        Err(io::Error::new(io::ErrorKind::TimedOut, message))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if cfg!(unix) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Whether the last holder has not removed the file since it was opened.
#[cfg(unix)]
fn is_named(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    matches!((file.metadata(), path.metadata()), (Ok(a), Ok(b)) if a.ino() == b.ino())
}

#[cfg(not(unix))]
fn is_named(_: &File, _: &Path) -> bool {
    true
}
