//! The tuning table, which holds the launch shapes that have been measured or written by hand.
//!
//! With `ISOTACH_TUNE=1` a program's own launches try the candidate shapes, and the winners go to
//! the table. No shape changes a result.

// Every choice by timing is a `Race`. The CPU always runs quick ones, in `cpu::tuning`, and forgets
// them at exit. With tuning on, each launch without a row also has a thorough one, whose winner
// the `store` merges into the `table`. A back end meets all of that through its `Tuning`.

mod device;
mod race;
mod shape;
pub(crate) mod store;
pub(crate) mod table;

use std::path::PathBuf;

pub(crate) use device::{Cost, Options, Subject, Tunable, Tuning};
pub(crate) use race::{Race, Rules};
pub(crate) use shape::{Parameter, Shape};
pub(crate) use store::Outcome;

use crate::host::fork::ProcessMutex;
use crate::launch::{files, setting};

static EMBEDDED: ProcessMutex<Vec<table::Row>> = ProcessMutex::inherited();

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
    let table = table::Table::parse(table.as_ref(), "the embedded tuning table");
    EMBEDDED.lock().extend(table.into_rows());
}
