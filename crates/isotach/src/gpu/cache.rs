//! Compiled code and measurements on disk, and the source that `ISOTACH_DUMP` asks for.
//!
//! An entry holds its whole key, its value and a checksum, so one that is cut short or belongs to
//! another key is a miss. The cache only saves time: a folder that cannot be written is no error.

use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use super::convention::Target;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::files::cache_folder;

const EXTENSION: &str = "isotach-code";
/// Past this, the oldest entries go.
const MAX_BYTES: u64 = 512 << 20;

/// One device's view of the cache.
#[derive(Clone)]
pub struct Cache {
    folder: Option<PathBuf>,
    /// What begins every key.
    device: String,
    is_pruned: bool,
}

impl Cache {
    /// The cache in `ISOTACH_CACHE`, or else in the user's cache folder. `device` tells devices
    /// and drivers apart.
    pub fn open(device: String) -> Self {
        Self {
            folder: cache_folder().map(|folder| folder.join("gpu")),
            device,
            is_pruned: false,
        }
    }

    /// An entry's path, and the bytes that it begins with.
    fn entry(&self, key: &[&str]) -> Option<(PathBuf, Vec<u8>)> {
        let mut head = Vec::new();
        for part in [self.device.as_str()].iter().chain(key) {
            head.extend(format!("{}\n{part}\n", part.len()).bytes());
        }
        head.push(b'\n');
        let name = format!("{:016x}.{EXTENSION}", hash(&head));
        Some((self.folder.as_ref()?.join(name), head))
    }

    /// The value that was stored for a key.
    pub fn load(&self, key: &[&str]) -> Option<Vec<u8>> {
        let (path, head) = self.entry(key)?;
        let bytes = fs::read(path).ok()?;
        let (value, checksum) = bytes.strip_prefix(&head[..])?.split_last_chunk()?;
        (hash(value).to_le_bytes() == *checksum).then(|| value.to_vec())
    }

    /// Stores a value, if it can.
    pub fn store(&mut self, key: &[&str], value: &[u8]) {
        let Some((path, head)) = self.entry(key) else {
            return;
        };
        if let (Some(folder), false) = (&self.folder, self.is_pruned) {
            let _ = prune(folder, MAX_BYTES);
            self.is_pruned = true;
        }
        let _ = write(&path, &[&head, value, &hash(value).to_le_bytes()].concat());
    }
}

/// Writes an entry point's source to a folder, under a name that no other source has.
pub fn dump(folder: &Path, symbol: &str, target: Target, source: &str) -> Result<()> {
    let name = format!(
        "{symbol}-{:08x}.{}",
        hash(source.as_bytes()) as u32,
        target.extension()
    );
    let path = folder.join(name);
    write(&path, source.as_bytes()).map_err(|error| {
        let message = format!("ISOTACH_DUMP: cannot write {}: {error}", path.display());
        Error::new(ErrorKind::InvalidSetting, message)
    })
}

/// Writes a file, and makes its folder if need be.
fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    isotach_files::write(path, bytes)
}

/// It may change with the version of Rust, which only makes misses.
fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

/// Keeps the newest entries that fit, and leaves other files alone.
fn prune(folder: &Path, max_bytes: u64) -> io::Result<()> {
    let mut entries = Vec::new();
    for path in fs::read_dir(folder)?.flatten().map(|entry| entry.path()) {
        if let (true, Ok(metadata)) = (
            path.extension().is_some_and(|e| e == EXTENSION),
            path.metadata(),
        ) {
            entries.push((metadata.modified()?, metadata.len(), path));
        }
    }
    entries.sort();
    let mut kept = 0;
    for (_, bytes, path) in entries.iter().rev() {
        kept += bytes;
        if kept > max_bytes {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache(folder: &Path, device: &str) -> Cache {
        Cache {
            folder: Some(folder.to_owned()),
            device: device.to_owned(),
            is_pruned: false,
        }
    }

    #[test]
    fn only_a_whole_entry_of_the_same_key_and_device_is_a_hit() {
        let folder = std::env::temp_dir().join(format!("isotach-cache-{}", std::process::id()));
        let (mut first, key) = (cache(&folder, "driver 1"), ["options", "source"]);
        first.store(&key, b"code");
        assert_eq!(first.load(&key).as_deref(), Some(&b"code"[..]));
        assert_eq!(first.load(&["option", "ssource"]), None);
        assert_eq!(cache(&folder, "driver 2").load(&key), None);

        let (path, _) = first.entry(&key).unwrap();
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            fs::write(&path, &whole[..at]).unwrap();
            assert_eq!(first.load(&key), None, "cut at {at}");
            let mut changed = whole.clone();
            changed[at] ^= 1;
            fs::write(&path, changed).unwrap();
            assert_eq!(first.load(&key), None, "changed at {at}");
        }

        fs::write(folder.join("notes.txt"), "kept").unwrap();
        prune(&folder, whole.len() as u64).unwrap();
        assert!(path.exists());
        prune(&folder, 0).unwrap();
        assert!(!path.exists() && folder.join("notes.txt").exists());
        fs::remove_dir_all(folder).unwrap();
    }
}
