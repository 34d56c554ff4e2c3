//! The tuning table, which holds the launch shapes that have been measured or written by hand.
//!
//! With `ISOTACH_TUNE=1` a program's own launches try the candidate shapes, and the winners go to
//! the table. No shape changes a result.

// A back end opens a `Tuning` for its device. When it plans a launch, or a fused group, it asks
// for the `subject`, and says which parameters it can run and what is worth a try. Then:
// - `shape` is what the next launch is to use. Unless the subject `is_racing` it never changes, so
//   it belongs in the cached plan, and the table costs a launch nothing.
// - While it is racing, the back end times the launch alone, and calls `report`.
// `cost` gives a fact of the machine from the table, or has the back end measure it.

mod device;
mod journal;
mod lookup;
pub(crate) mod outcome;
mod race;
mod shape;
mod store;
mod study;
mod table;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

pub(crate) use device::{Cost, Identity, Options, Subject, Tunable, Tuning};

pub(crate) use shape::{Parameter, Shape};

use crate::host::fork::ProcessMutex;
use crate::launch::{files, setting};
use table::Table;

static EMBEDDED: ProcessMutex<Vec<Table>> = ProcessMutex::inherited();

/// The table's file: `ISOTACH_TABLE`, or else `tuning.csv` in Isotach's cache folder.
///
/// The file need not exist. It is `None` only if the user has no home folder.
pub fn table_path() -> Option<PathBuf> {
    setting::path("ISOTACH_TABLE").or_else(|| Some(files::cache_folder()?.join("tuning.csv")))
}

/// Adds a table that the program carries with it, for every device. Call it before the launches
/// that it is for. Rows written by hand go before measured ones, and among either kind the
/// table's file goes before an embedded table.
///
/// A row that cannot be used is reported on standard error with its line, and left out.
///
/// ```
/// // Usually `include_str!("tuning.csv")`.
/// isotach::tune::embed("kernel,device,size_log2,threads\nsaxpy,cpu,12,1\n");
/// ```
pub fn embed(table: impl AsRef<[u8]>) {
    let table = Table::parse(table.as_ref(), "the embedded tuning table");
    table.report_damage();
    EMBEDDED.lock().push(table);
}

/// What these locks guard is whole between any two statements.
fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Prints a warning, once in a process.
pub(crate) fn warn(message: String) {
    use std::io::Write;
    static SAID: ProcessMutex<BTreeSet<String>> = ProcessMutex::inherited();
    let mut said = SAID.lock();
    if !said.contains(&message) {
        // One write keeps the lines of several processes apart. A closed stream is no error.
        let _ = std::io::stderr().write_all(format!("isotach: warning: {message}\n").as_bytes());
        said.insert(message);
    }
}
