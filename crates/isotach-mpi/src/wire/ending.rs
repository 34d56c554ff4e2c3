//! How ranks leave, so that none is left waiting and a cause is printed once.
//!
//! A rank that leaves sends a farewell to the next one, in a ring. If ranks have made different
//! numbers of operations, one that made more follows one that made the fewest, and ends the job.

use std::any::Any;
use std::ffi::c_int;
use std::io::{self, Write};
use std::thread;
use std::time::{Duration, Instant};

use mpi::ffi;
use mpi::raw::AsRaw;
use mpi::topology::Communicator;
use mpi::traits::{CommunicatorCollectives, Source};

use super::waiting::NAP;
use super::{Wire, hash};

/// How long a failed rank waits to hear that the one before has the same cause, and then for that
/// one to end the job. They decide who prints, and nothing else.
const LISTEN: Duration = Duration::from_millis(500);
const DEFER: Duration = Duration::from_secs(2);
/// How long it waits for its own farewell to leave.
const SEND: Duration = Duration::from_millis(100);

/// The operations that a rank made, and the hash of why it failed, or else [`WELL`].
pub type Farewell = [u64; 2];
const WELL: u64 = 0;

impl Wire {
    /// Waits until every rank has ended well.
    pub fn finish(&self) {
        let farewell = [self.operations.get(), WELL];
        // SAFETY: the farewell has left before this returns.
        let mut has_left = unsafe { self.send_farewell(&farewell) };
        self.wait(true, || has_left() & self.listen().is_some());
        self.check_that_none_has_left();
        // Whoever fails later must find the others here, and not inside `MPI_Finalize`.
        let mut barrier = Some(self.endings.immediate_barrier());
        self.wait(true, || {
            barrier = barrier.take().and_then(|barrier| barrier.test().err());
            barrier.is_none()
        });
    }

    /// Ends the job if the rank before this one has ended without making the present operation.
    pub(super) fn check_that_none_has_left(&self) {
        if let Some([operations, WELL]) = self.listen()
            && operations < self.operations.get()
        {
            let other = self.previous();
            let cause = format!(
                "rank {other} has ended without making a collective call that this rank makes"
            );
            self.abort(&cause, 1);
        }
    }

    /// Ends the job, and prints the cause unless the rank before this one has the same.
    pub fn abort(&self, cause: &str, status: c_int) -> ! {
        let _ = io::stdout().flush();
        let farewell = [self.operations.get(), hash(cause) | 1];
        // SAFETY: this function never returns or unwinds.
        let mut has_left = unsafe { self.send_farewell(&farewell) };
        let mut poll = |limit, is_done: &dyn Fn(bool) -> bool| {
            let start = Instant::now();
            while !is_done(has_left()) && start.elapsed() < limit {
                thread::sleep(NAP);
            }
        };
        if self.rank > 0 {
            poll(LISTEN, &|_| self.listen().is_some());
            if self.listen().is_some_and(|[_, cause]| cause == farewell[1]) {
                poll(DEFER, &|_| false);
                self.endings.abort(status);
            }
        }
        // One write, so that other ranks' lines do not cut into it.
        let line = format!("isotach: rank {}: {cause}\n", self.rank);
        let _ = io::stderr().write_all(line.as_bytes());
        poll(SEND, &|has_left| has_left);
        self.endings.abort(status)
    }

    /// Ends the job with the status of a Rust program that panics.
    pub fn abort_for_panic(&self, panic: &(dyn Any + Send)) -> ! {
        let text = panic.downcast_ref::<&str>().copied();
        let text = text.or(panic.downcast_ref::<String>().map(String::as_str));
        self.abort(&format!("panicked: {}", text.unwrap_or("no message")), 101)
    }

    fn previous(&self) -> usize {
        (self.rank + self.size - 1) % self.size
    }

    /// The previous rank's farewell, if it has come.
    fn listen(&self) -> Option<Farewell> {
        if self.farewell.get().is_none() {
            let previous = self.endings.process_at_rank(self.previous() as c_int);
            if let Some((message, _)) = previous.immediate_matched_probe() {
                let mut farewell = Farewell::default();
                message.matched_receive_into(&mut farewell[..]);
                self.farewell.set(Some(farewell));
            }
        }
        self.farewell.get()
    }

    /// Starts to send, and gives a poll that says whether the farewell has left.
    ///
    /// # Safety
    ///
    /// The farewell stays where it is until then.
    unsafe fn send_farewell(&self, farewell: &Farewell) -> impl FnMut() -> bool + use<> {
        let (next, ranks) = (
            ((self.rank + 1) % self.size) as c_int,
            self.endings.as_raw(),
        );
        // SAFETY: as the caller promises. A request that has ended is null, and can be polled again.
        unsafe {
            let (mut request, words) = (ffi::RSMPI_REQUEST_NULL, farewell.as_ptr().cast());
            ffi::MPI_Isend(words, 2, ffi::RSMPI_UINT64_T, next, 0, ranks, &mut request);
            move || {
                let mut has_left = 0;
                ffi::MPI_Test(&mut request, &mut has_left, ffi::RSMPI_STATUS_IGNORE);
                has_left != 0
            }
        }
    }
}
