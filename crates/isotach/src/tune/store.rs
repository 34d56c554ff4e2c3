//! The table's file, which several processes may be adding to.
//!
//! While races are unfinished, `FILE.progress` lies beside it. A line of that is a race's name and
//! the times of its turns so far. It only saves time, so what is spoiled there is passed over.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use isotach_compiler::ir::print::hash;

use super::table::{Row, Table};
use super::{Race, Shape};
use crate::host::warning::warn;

/// The largest file that is read or written.
const MOST_BYTES: usize = 16 << 20;

/// A measured row, with the race that it comes from.
pub type Outcome = (Row, Race<Shape>);

/// A file's rows, with a warning for each damaged one. A file that does not exist has none.
pub fn rows(path: &Path) -> Result<Vec<Row>, String> {
    let name = path.display().to_string();
    let bytes = read(path).map_err(|why| format!("cannot read the tuning table {name}: {why}"));
    Ok(Table::parse(&bytes?, &name).into_rows())
}

/// Gives a new race the turns that earlier processes have had.
pub fn resume(table: &Path, row: &Row, race: &mut Race<Shape>) {
    let (name, lines) = (name(row, race), progress(&isotach_files::resolve(table)));
    if let Some(line) = lines.iter().find(|line| line.starts_with(&name)) {
        times(line).for_each(|time| race.report(None, time));
    }
}

/// A line's times, as far as they can be read.
fn times(line: &str) -> impl Iterator<Item = f32> {
    (line.split(' ').skip(1)).map_while(|word| word.parse().ok())
}

/// Merges outcomes into what the files hold now. It times out if the table stays locked.
pub fn save(path: &Path, new: impl Iterator<Item = Outcome>, wait: Duration) -> io::Result<()> {
    let Some(path) = &isotach_files::prepare_update(path)? else {
        return Ok(());
    };
    let _lock = isotach_files::Lock::take(path, wait)?;
    let before = read(path)?;
    let (mut table, mut lines) = (Table::parse(&before, ""), progress(path));
    for (row, race) in new {
        let (name, turns) = (name(&row, &race), race.turns.iter());
        let ours = name.clone() + &String::from_iter(turns.map(|turn| format!("{:e} ", turn.1)));
        // Another process may have come further with the same race.
        let theirs = lines.extract_if(.., |line| line.starts_with(&name));
        let longest = theirs.chain([ours]).max_by_key(|line| times(line).count());
        lines.extend(longest.filter(|_| race.is_running));
        table.put(row);
    }
    let after = within_limit(table.bytes())?;
    if !table.damage.is_empty() {
        let copy = path.with_added_extension(format!("damaged-{:08x}", hash(&before) as u32));
        isotach_files::write(&copy, &before)?;
        let fate = format!("all that it held is in {}", copy.display());
        warn(format!("{} loses its damaged rows; {fate}", path.display()));
    }
    if after != before {
        isotach_files::write(path, &after)?;
    }
    let path = path.with_added_extension("progress");
    match table.rows.iter().any(Row::is_unfinished) {
        true => isotach_files::write(&path, lines.join("\n").as_bytes()),
        false if path.exists() => fs::remove_file(path),
        false => Ok(()),
    }
}

/// How a race's line starts. Turns can be replayed only among the same candidates.
fn name(row: &Row, race: &Race<Shape>) -> String {
    let facts = (env!("CARGO_PKG_VERSION"), row.key(), &race.candidates);
    format!("{:016x} ", hash(format!("{facts:?}").as_bytes()))
}

fn progress(table: &Path) -> Vec<String> {
    let bytes = read(&table.with_added_extension("progress")).unwrap_or_default();
    Vec::from_iter(String::from_utf8_lossy(&bytes).lines().map(String::from))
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
    match bytes.len() {
        ..=MOST_BYTES => Ok(bytes),
        _ => Err(io::Error::other(format!(
            "it is over the limit of {} MiB",
            MOST_BYTES >> 20
        ))),
    }
}
