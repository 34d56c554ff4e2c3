//! The table's file, which several processes may be adding to.
//!
//! Beside it lie `FILE.lock`, while someone writes, and `FILE.progress`, while races are unfinished.
//! A line of that is a race's name and the times of its turns so far.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use isotach_compiler::ir::print::hash;

use super::table::{Row, Table};
use super::warn;
use crate::launch::error::{Error, ErrorKind, Result};

/// The largest file that is read or written.
const MOST_BYTES: usize = 16 << 20;

/// A row, with the name and the turns of its race.
pub type Update = (Row, u64, Vec<f32>);

/// A file's rows, with a warning for each damaged one. A file that does not exist has none.
pub fn read_rows(path: &Path) -> Result<Vec<Row>, String> {
    let name = path.display().to_string();
    let bytes = read(path).map_err(|why| format!("cannot read the tuning table {name}: {why}"))?;
    Ok(Table::parse(&bytes, &name).into_rows())
}

impl Row {
    /// The rows of a file. It warns of what is wrong with them on any device.
    pub fn read(path: &Path) -> Result<Vec<Self>> {
        let rows = read_rows(path).map_err(|why| Error::new(ErrorKind::InvalidSetting, why))?;
        (rows.iter().filter(|row| !row.is_later))
            .for_each(|row| _ = row.accepted(&|_, _| Ok(true)));
        Ok(rows)
    }
}

/// The turns of a table's unfinished races. They only save time, so a spoiled line is passed over.
pub fn read_progress(table: &Path) -> BTreeMap<u64, Vec<f32>> {
    let race = |line: &str| {
        let (name, times) = line.split_once(' ')?;
        let times = times.split(' ').map(|word| word.parse().ok());
        Some((name.parse().ok()?, times.collect::<Option<_>>()?))
    };
    let path = isotach_files::resolve(table).with_added_extension("progress");
    let text = String::from_utf8(read(&path).unwrap_or_default()).unwrap_or_default();
    text.lines().filter_map(race).collect()
}

/// Merges rows, and the turns of those that are unfinished, into what the files hold now.
/// It times out if the table stays locked.
pub fn save(path: &Path, updates: impl Iterator<Item = Update>, wait: Duration) -> io::Result<()> {
    let Some(path) = &isotach_files::prepare_update(path)? else {
        return Ok(());
    };
    let _lock = Lock::take(path.with_added_extension("lock"), wait)?;
    let before = read(path)?;
    let (mut table, mut races) = (Table::parse(&before, ""), read_progress(path));
    for (row, name, ours) in updates {
        // Another process may have finished the same race, or have come further with it.
        let theirs = races.remove(&name).unwrap_or_default();
        if table.put(row).is_unfinished() {
            races.insert(name, std::cmp::max_by_key(theirs, ours, Vec::len));
        }
    }
    let after = within_limit(table.bytes())?;
    if !table.damage.is_empty() {
        let copy = path.with_added_extension(format!("damaged-{:08x}", hash(&before) as u32));
        isotach_files::write(&copy, &before)?;
        let (path, copy) = (path.display(), copy.display());
        warn(format!(
            "{path} is rewritten without its damaged rows, and all that it held is in {copy}"
        ));
    }
    if after != before {
        isotach_files::write(path, &after)?;
    }

    let line = |(name, times): (u64, Vec<f32>)| {
        (times.iter()).fold(name.to_string(), |line, time| line + &format!(" {time:e}")) + "\n"
    };
    let path = path.with_added_extension("progress");
    match table.rows.iter().any(Row::is_unfinished) {
        true => isotach_files::write(
            &path,
            String::from_iter(races.into_iter().map(line)).as_bytes(),
        ),
        false if path.exists() => fs::remove_file(path),
        false => Ok(()),
    }
}

/// A device such as `/dev/null` is empty, and is not opened, since a pipe could block.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut bytes, most) = (Vec::new(), MOST_BYTES as u64 + 1);
    match path.metadata() {
        Ok(file) if file.is_file() => _ = File::open(path)?.take(most).read_to_end(&mut bytes)?,
        Ok(file) if file.is_dir() => return Err(io::Error::other("it is a folder")),
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    within_limit(bytes)
}

fn within_limit(bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    let refusal = || io::Error::other(format!("it is over the limit of {} MiB", MOST_BYTES >> 20));
    (bytes.len() <= MOST_BYTES)
        .then_some(bytes)
        .ok_or_else(refusal)
}

/// A lock that the system releases if its process dies.
struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    fn take(path: PathBuf, wait: Duration) -> io::Result<Self> {
        let start = Instant::now();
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
