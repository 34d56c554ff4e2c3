//! The table's file, which several processes may be adding to.
//!
//! Beside it lie `FILE.lock`, while someone writes, and `FILE.progress`, while races are unfinished.
//! A line of that is a row's number, a number for its candidates, and the times so far.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::table::{Key, Row, Table};
use super::warn;
use isotach_compiler::ir::print::hash;

/// The largest file that is read.
const MOST_BYTES: u64 = 16 << 20;

/// The times of a race, and a number that stands for its candidates.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Progress {
    pub candidates: u64,
    pub times: Vec<f32>,
}

/// A measurement to be saved.
#[derive(Clone)]
pub struct Update {
    pub key: Key,
    pub row: Row,
    /// For a race that has not ended.
    pub progress: Option<Progress>,
}

/// A file's table. One that does not exist is empty.
pub fn read_table(path: &Path) -> io::Result<Table> {
    Ok(Table::parse(&read(path)?, &path.display().to_string()))
}

/// The progress of the race whose unfinished row this is.
pub fn read_progress(path: &Path, row: &Row) -> Option<Progress> {
    all_progress(&isotach_files::resolve(path)).remove(&number(row))
}

/// Merges measurements into what the file holds now. It times out if the file stays locked.
pub fn save(path: &Path, updates: &[Update], wait: Duration) -> io::Result<()> {
    let Some(path) = &isotach_files::prepare_update(path)? else {
        return Ok(());
    };
    let _lock = Lock::take(path.with_added_extension("lock"), wait)?;
    let before = read(path)?;
    let (mut table, mut races) = (Table::parse(&before, ""), all_progress(path));
    for Update { key, row, progress } in updates.iter().cloned() {
        let known = table.rows.iter().rfind(|row| row.is_of(&key));
        match (progress, known) {
            (None, _) => table.put(&key, row),
            // Another process has finished.
            (Some(_), Some(known)) if !known.is_unfinished() => {}
            (Some(ours), known) => {
                let is_ahead = |theirs: &Progress| {
                    theirs.candidates == ours.candidates && theirs.times.len() > ours.times.len()
                };
                if known.is_none() || !races.get(&number(&row)).is_some_and(is_ahead) {
                    races.insert(number(&row), ours);
                    table.put(&key, row);
                }
            }
        }
    }
    let text = table.text();
    if text.len() as u64 > MOST_BYTES {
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
    if text.as_bytes() != before {
        isotach_files::write(path, text.as_bytes())?;
    }
    save_progress(path, &table, races)
}

fn save_progress(path: &Path, table: &Table, mut races: BTreeMap<u64, Progress>) -> io::Result<()> {
    let mut text = String::new();
    for row in table
        .rows
        .iter()
        .filter(|row| row.is_unfinished())
        .map(number)
    {
        if let Some(Progress { candidates, times }) = races.remove(&row) {
            _ = write!(text, "{row:016x} {candidates:016x}");
            times.iter().for_each(|time| _ = write!(text, " {time:e}"));
            text.push('\n');
        }
    }
    let path = path.with_added_extension("progress");
    match text.is_empty() {
        true if path.exists() => fs::remove_file(path),
        true => Ok(()),
        false => isotach_files::write(&path, text.as_bytes()),
    }
}

/// Progress only saves time, so a line that is cut short or spoiled is passed over.
fn all_progress(table: &Path) -> BTreeMap<u64, Progress> {
    let parse = |line: &str| {
        let mut words = line.strip_suffix('\n')?.split(' ');
        let mut number = || u64::from_str_radix(words.next()?, 16).ok();
        let (row, candidates) = (number()?, number()?);
        let times = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
        Some((row, Progress { candidates, times }))
    };
    let bytes = read(&table.with_added_extension("progress")).unwrap_or_default();
    (String::from_utf8_lossy(&bytes).split_inclusive('\n'))
        .filter_map(parse)
        .collect()
}

fn number(row: &Row) -> u64 {
    let key = (row.kernel(), row.hash(), row.device(), row.size_log2());
    hash(format!("{key:?}").to_ascii_lowercase().as_bytes())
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
