//! Rust's rule of borrowing, checked as the program runs: nothing else may use an output's bytes.
//!
//! Each argument holds a claim for as long as it lives. Claims go by address, so they find overlaps
//! between the arguments of one call or of several threads' calls, whichever objects own the memory.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use isotach::__private::lending::ProcessMutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::footprint::Footprint;

/// A forked child starts with none, since the threads that would release them are not there.
static CLAIMS: ProcessMutex<Vec<Entry>> = ProcessMutex::new();
static NEXT_ID: AtomicU64 = AtomicU64::new(0);

/// What a function may do to an argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

struct Entry {
    id: u64,
    access: Access,
    footprint: Footprint,
}

/// The use of some bytes, until it is dropped.
pub struct Claim {
    id: u64,
}

impl Claim {
    /// Fails if any byte would then be written under one claim and used under another, or written twice.
    pub fn new(footprint: Footprint, access: Access) -> PyResult<Self> {
        if access == Access::Write && footprint.overlaps_itself() {
            return Err(PyValueError::new_err(
                "this output overlaps itself, since its strides lead several indices to one element; pass a copy of it",
            ));
        }
        let mut claims = CLAIMS.lock();
        let conflicts = |other: &Entry| {
            [access, other.access].contains(&Access::Write) && other.footprint.overlaps(&footprint)
        };
        if claims.iter().any(conflicts) {
            return Err(PyValueError::new_err(match access {
                Access::Read => {
                    "this input overlaps an output of this call, or of another thread's call; pass a copy of it"
                }
                Access::Write => {
                    "this output overlaps another argument of this call, or of another thread's call; give it an array of its own"
                }
            }));
        }
        let id = NEXT_ID.fetch_add(1, Relaxed);
        claims.push(Entry {
            id,
            access,
            footprint,
        });
        Ok(Self { id })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claims = CLAIMS.lock();
        if let Some(place) = claims.iter().rposition(|entry| entry.id == self.id) {
            claims.swap_remove(place);
        }
    }
}
