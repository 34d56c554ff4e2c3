//! The table's file, which several processes may be adding to.
//!
//! Beside it lie `FILE.lock`, while someone writes, and `FILE.progress`, while races are unfinished.
//! A line of that is a number for a row, a number for its candidates, and the turns so far.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use isotach_compiler::ir::print::hash;

use super::table::{Row, Table};
use super::warn;
use crate::launch::error::{Error, ErrorKind, Result};

/// The largest file that is read.
const MOST_BYTES: u64 = 16 << 20;

/// An unfinished race: a number that stands for its candidates, and the times of its turns.
pub type Progress = (u64, Vec<f32>);

/// A file's table, with a warning for each damaged row. One that does not exist is empty.
pub fn read_table(path: &Path) -> Result<Table, String> {
    let name = path.display().to_string();
    let bytes =
        read(path).map_err(|error| format!("cannot read the tuning table {name}: {error}"))?;
    Ok(Table::parse(&bytes, &name)).inspect(Table::report_damage)
}

impl Row {
    /// The rows of a file. It warns of what is wrong with them on any device.
    pub fn read(path: &Path) -> Result<Vec<Self>> {
        let table = read_table(path).map_err(|why| Error::new(ErrorKind::InvalidSetting, why))?;
        for row in table.rows.iter().filter(|row| row.later_version.is_none()) {
            table.shape(row, |_, _| Ok(true));
        }
        Ok(table.rows)
    }
}

/// The progress of the race whose unfinished row this is.
pub fn read_progress(path: &Path, row: &Row) -> Option<Progress> {
    all_progress(&isotach_files::resolve(path)).remove(&number(row))
}

/// Merges rows, and the progress of those that are unfinished, into what the files hold now.
/// It times out if the table stays locked.
pub fn save(path: &Path, updates: &[(Row, Progress)], wait: Duration) -> io::Result<()> {
    let Some(path) = &isotach_files::prepare_update(path)? else {
        return Ok(());
    };
    let _lock = Lock::take(path.with_added_extension("lock"), wait)?;
    let before = read(path)?;
    let (mut table, mut races) = (Table::parse(&before, ""), all_progress(path));
    for (row, ours) in updates.iter().cloned() {
        // Another process may have finished the same race, or have come further with it.
        let is_ahead = |theirs: &Progress| theirs.0 == ours.0 && theirs.1.len() > ours.1.len();
        let is_better =
            |known: &Row| !known.is_unfinished() || races.get(&number(known)).is_some_and(is_ahead);
        if !(row.is_unfinished() && table.find(&row).is_some_and(is_better)) {
            races.insert(number(&row), ours);
            table.put(row);
        }
    }
    let after = table.bytes();
    if after.len() as u64 > MOST_BYTES {
        return Err(too_large());
    }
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

    let line = |row: &Row| {
        let (candidates, times) = races.remove(&number(row))?;
        let times: String = times.iter().map(|time| format!(" {time:e}")).collect();
        Some(format!("{:016x} {candidates:016x}{times}\n", number(row)))
    };
    let unfinished = table.rows.iter().filter(|row| row.is_unfinished());
    let path = path.with_added_extension("progress");
    match String::from_iter(unfinished.filter_map(line)).as_bytes() {
        [] if path.exists() => fs::remove_file(path),
        [] => Ok(()),
        lines => isotach_files::write(&path, lines),
    }
}

/// Progress only saves time, so a line that is cut short or spoiled is passed over.
fn all_progress(table: &Path) -> BTreeMap<u64, Progress> {
    let parse = |line: &str| {
        let mut words = line.strip_suffix('\n')?.split(' ');
        let mut number = || u64::from_str_radix(words.next()?, 16).ok();
        let (row, candidates) = (number()?, number()?);
        let times = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
        Some((row, (candidates, times)))
    };
    let bytes = read(&table.with_added_extension("progress")).unwrap_or_default();
    (String::from_utf8_lossy(&bytes).split_inclusive('\n'))
        .filter_map(parse)
        .collect()
}

fn number(row: &Row) -> u64 {
    hash(format!("{:?}", row.key()).as_bytes())
}

/// A device such as `/dev/null` is empty, and is not opened, since a pipe could block.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => return Err(error),
        Ok(file) if file.is_dir() => return Err(io::Error::other("it is a folder")),
        Ok(file) if !file.is_file() => {}
        Ok(_) => {
            _ = File::open(path)?
                .take(MOST_BYTES + 1)
                .read_to_end(&mut bytes)?
        }
    }
    match bytes.len() as u64 > MOST_BYTES {
        true => Err(too_large()),
        false => Ok(bytes),
    }
}

fn too_large() -> io::Error {
    io::Error::other(format!("it is over the limit of {} MiB", MOST_BYTES >> 20))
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
