//! The file of measurements.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, refuse};
use crate::{Measurement, text};

const VERSION: u64 = 1;

/// The latest measurement on one host, and the latest across hosts.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Store {
    version: u64,
    measurements: Vec<Measurement>,
}

impl Store {
    /// Reads a store of at most 1 MiB.
    pub fn read(source: impl Read) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }
        let text = text::read(source, 1)?;
        let damaged = |cause: &dyn std::fmt::Display| Error(format!("it is damaged: {cause}"));
        let Header { version } = serde_json::from_str(&text).map_err(|error| damaged(&error))?;
        if version > VERSION {
            refuse!("it has version {version}, and this release reads up to version {VERSION}");
        }
        let store: Self = serde_json::from_str(&text).map_err(|error| damaged(&error))?;
        let mut measurements = store.measurements.iter();
        (measurements.try_for_each(Measurement::check)).map_err(|error| damaged(&error))?;
        Ok(store)
    }

    /// Reads the store at `path`. It is empty if there is no file.
    pub fn open(path: &Path) -> Result<Self> {
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_file() => Self::read(File::open(path)?),
            // Opening a pipe would wait for ever.
            Ok(_) => refuse!("it is not a file"),
            Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Ok(Self::default())
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The measurement across hosts, or that on one host.
    pub fn get(&self, across_hosts: bool) -> Option<&Measurement> {
        (self.measurements.iter()).find(|stored| (stored.hosts() > 1) == across_hosts)
    }

    /// Stores `measurement` at `path` in place of the one of its kind, whole or not at all.
    ///
    /// A file that is damaged, or from a later release, is copied first. The result is that copy.
    pub fn save(path: &Path, measurement: &Measurement) -> Result<Option<PathBuf>> {
        let Some(path) = isotach_files::prepare_update(path)? else {
            refuse!("it is not a file");
        };
        let _lock = isotach_files::Lock::take(&path, std::time::Duration::from_secs(20))?;
        let (old, copy) = match Self::open(&path) {
            Ok(old) => (old, None),
            Err(_) if path.is_file() => (Self::default(), Some(keep_copy(&path)?)),
            Err(error) => return Err(error),
        };
        let other = old.get(measurement.hosts() <= 1);
        let store = Self {
            version: VERSION,
            measurements: [measurement].into_iter().chain(other).cloned().collect(),
        };
        let text = serde_json::to_string_pretty(&store).map_err(io::Error::from)? + "\n";
        isotach_files::write(&path, text.as_bytes())?;
        Ok(copy)
    }
}

/// Copies a file to the first free name among `NAME.1.old`, `NAME.2.old` and so on.
fn keep_copy(path: &Path) -> io::Result<PathBuf> {
    let name = |number: u64| path.with_added_extension(format!("{number}.old"));
    let taken = (1..).take_while(|&number| name(number).symlink_metadata().is_ok());
    let name = name(taken.count() as u64 + 1);
    let mut copy = isotach_files::Writer::create(&name)?;
    io::copy(&mut File::open(path)?, &mut copy)?;
    copy.finish().map(|()| name)
}
