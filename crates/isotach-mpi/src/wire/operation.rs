//! The messages of one collective step.
//!
//! Each travels as a head, which holds its stamp, its length and, if they are few, its bytes. More
//! bytes follow in a body. An MPI tag may have only 15 bits, so it just tells the two apart.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use isotach::{Element, Result};
use mpi::ffi;
use mpi::raw::AsRaw;

use super::Wire;
use crate::library::without_yielding;

/// The tags.
const HEAD: c_int = 0;
const BODY: c_int = 1;
/// The most bytes that go in a head. Copying more would take longer than another message.
const INLINE: usize = 8 << 10;
/// MPI counts in 32 bits.
const LONGEST_PIECE: usize = 1 << 30;
/// How long an error waits for the messages that were in flight, before it ends the job itself.
const GRACE: Duration = Duration::from_secs(1);

/// One collective step, whose messages hold `T`s.
pub struct Operation<'a, T> {
    pub(super) wire: &'a Wire,
    pub(super) stamp: u64,
    /// Whether a short message goes in its head. All ranks agree on it.
    pub(super) may_inline: bool,
    pub(super) element: PhantomData<T>,
}

/// A message that is to be sent.
pub(super) struct Outgoing {
    pub to: usize,
    pub first: *const u8,
    pub bytes: usize,
}

impl Outgoing {
    fn of<T>(&(to, elements): &(usize, &[T])) -> Self {
        let (first, bytes) = (elements.as_ptr().cast(), size_of_val(elements));
        Self { to, first, bytes }
    }
}

#[repr(C)]
struct Head {
    stamp: u64,
    bytes: u64,
    inline: [MaybeUninit<u8>; INLINE],
}

/// Room for heads, which stays where it is while MPI uses it.
fn heads(count: usize) -> Box<[MaybeUninit<Head>]> {
    Box::new_uninit_slice(count)
}

impl<T: Element> Operation<'_, T> {
    /// Sends slices and receives so many elements from ranks, which it returns end to end.
    pub fn trade(&self, sends: &[(usize, &[T])], receives: &[(usize, usize)]) -> Vec<T> {
        let traded = self.trade_during(sends, receives, || Ok(()));
        traded.expect("only the work can fail").0
    }

    /// As [`Self::trade`], and runs `work` while the messages travel.
    pub fn trade_during<R>(
        &self,
        sends: &[(usize, &[T])],
        receives: &[(usize, usize)],
        work: impl FnOnce() -> Result<R>,
    ) -> Result<(Vec<T>, R)> {
        let len = (receives.iter()).fold(0usize, |len, &(_, count)| len.saturating_add(count));
        let mut received = self.room(len);
        let (sends, room) = (
            Vec::from_iter(sends.iter().map(Outgoing::of)),
            received.as_mut_ptr(),
        );
        // SAFETY: the slices are borrowed, and `received` has the room. The trade fills all of that.
        unsafe {
            let worked = self.trade_bytes(&sends, (receives, room.cast()), work)?;
            received.set_len(len);
            Ok((received, worked))
        }
    }

    /// Trades, and writes what the heads say are other ranks' `T`s from `next` on.
    ///
    /// # Safety
    ///
    /// Until this returns, MPI can read the sends and has the room to itself. If a message may go in
    /// its head, both are in the host's memory.
    pub(super) unsafe fn trade_bytes<R>(
        &self,
        sends: &[Outgoing],
        (receives, mut next): (&[(usize, usize)], *mut u8),
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let (mut incoming, mut outgoing) = (heads(receives.len()), heads(sends.len()));
        let (mut requests, mut arrivals) = (Vec::new(), Vec::new());
        // SAFETY: nothing leaves this function, even by a panic, until the requests have ended, so
        // the heads and the caller's memory outlast them.
        unsafe {
            for (&(from, count), head) in receives.iter().zip(&mut incoming) {
                let (bytes, head) = (count * size_of::<T>(), head.as_mut_ptr());
                if bytes > 0 {
                    arrivals.push((self.receive_head(from, head), from, head, next, bytes));
                    self.receive_body(from, next, bytes, &mut requests);
                    next = next.wrapping_add(bytes);
                }
            }
            for (message, head) in sends.iter().zip(&mut outgoing) {
                if message.bytes > 0 {
                    self.send(message, head.as_mut_ptr(), &mut requests);
                }
            }
            let mut poll = || {
                arrivals.retain_mut(|(request, from, head, first, bytes)| {
                    let has_come = self.has_ended(request);
                    if has_come {
                        if self.length(*from, *head) != *bytes {
                            self.out_of_step(*from);
                        }
                        self.unpack(*head, *first);
                    }
                    !has_come
                });
                self.have_ended(&mut requests) && arrivals.is_empty()
            };
            // One poll lets the transport begin.
            without_yielding(&mut poll);
            let worked = panic::catch_unwind(AssertUnwindSafe(work));
            let worked = worked.unwrap_or_else(|panic| self.wire.abort_for_panic(&*panic));
            let failure = worked.as_ref().err().map(|error| (error, Instant::now()));
            self.wire.wait(false, || {
                if let Some((error, _)) = failure.filter(|(_, time)| time.elapsed() > GRACE) {
                    self.wire.abort(&error.to_string(), 1);
                }
                poll()
            });
            worked
        }
    }

    /// Sends a message to one rank, and receives one of any length from another.
    pub fn pass(&self, send: Option<(usize, &[T])>, from: Option<usize>) -> Vec<T> {
        let (mut received, mut len, mut requests) = (Vec::new(), 0, Vec::new());
        let (mut incoming, mut outgoing) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: as in `trade_bytes`. The requests have filled `received` when they end.
        unsafe {
            if let Some(message) = &send {
                self.send(&Outgoing::of(message), outgoing.as_mut_ptr(), &mut requests);
            }
            if let Some(from) = from {
                let head = incoming.as_mut_ptr();
                let mut request = self.receive_head(from, head);
                self.wire.wait(true, || self.has_ended(&mut request));
                let bytes = self.length(from, head);
                len = bytes.checked_div(size_of::<T>()).unwrap_or(0);
                if len * size_of::<T>() != bytes {
                    self.out_of_step(from);
                }
                received = self.room(len);
                self.unpack(head, received.as_mut_ptr().cast());
                self.receive_body(from, received.as_mut_ptr().cast(), bytes, &mut requests);
            }
            self.wire.wait(false, || self.have_ended(&mut requests));
            received.set_len(len);
        }
        received
    }

    /// The bytes of a message of that length that go in its head.
    fn inline_bytes(&self, bytes: usize) -> usize {
        if self.may_inline && bytes <= INLINE {
            bytes
        } else {
            0
        }
    }

    /// The start and the length of each piece of the body of a message of that length.
    fn pieces(&self, bytes: usize) -> impl Iterator<Item = (usize, usize)> {
        let starts = (self.inline_bytes(bytes)..bytes).step_by(LONGEST_PIECE);
        starts.map(move |start| (start, LONGEST_PIECE.min(bytes - start)))
    }

    fn room(&self, len: usize) -> Vec<T> {
        let mut room = Vec::new();
        if room.try_reserve_exact(len).is_err() {
            let cause = format!("the host has no memory to receive {len} elements");
            self.wire.abort(&cause, 1);
        }
        room
    }

    fn out_of_step(&self, other: usize) -> ! {
        let cause = format!(
            "it is out of step with rank {other}: every rank must make the same collective calls, in the same order and with the same types and sizes"
        );
        self.wire.abort(&cause, 1)
    }

    /// The bytes of a message, which must be of this operation.
    ///
    /// # Safety
    ///
    /// The head has come.
    unsafe fn length(&self, from: usize, head: *const Head) -> usize {
        // SAFETY: every head has these two fields.
        let Head { stamp, bytes, .. } = unsafe { &*head };
        if *stamp != self.stamp {
            self.out_of_step(from);
        }
        *bytes as usize
    }

    /// Copies out the bytes that a head holds.
    ///
    /// # Safety
    ///
    /// The head has come, and `first` has room for its message.
    unsafe fn unpack(&self, head: *const Head, first: *mut u8) {
        // SAFETY: as the caller promises.
        unsafe {
            let Head { bytes, inline, .. } = &*head;
            first.copy_from_nonoverlapping(
                inline.as_ptr().cast(),
                self.inline_bytes(*bytes as usize),
            );
        }
    }

    /// # Safety
    ///
    /// The message's bytes and the head stay until the requests end.
    unsafe fn send(
        &self,
        &Outgoing { to, first, bytes }: &Outgoing,
        head: *mut Head,
        requests: &mut Vec<ffi::MPI_Request>,
    ) {
        // SAFETY: as the caller promises. MPI can count a head or a piece.
        unsafe {
            let mut start = |first: *const u8, bytes: usize, tag| {
                let (mut request, ranks) = (ffi::RSMPI_REQUEST_NULL, self.wire.data.as_raw());
                let (count, byte, to) = (bytes as c_int, ffi::RSMPI_UINT8_T, to as c_int);
                let code = ffi::MPI_Isend(first.cast(), count, byte, to, tag, ranks, &mut request);
                self.wire.check(code);
                requests.push(request);
            };
            ((*head).stamp, (*head).bytes) = (self.stamp, bytes as u64);
            first
                .copy_to_nonoverlapping((&raw mut (*head).inline).cast(), self.inline_bytes(bytes));
            start(
                head.cast(),
                size_of::<Head>() - INLINE + self.inline_bytes(bytes),
                HEAD,
            );
            for (done, bytes) in self.pieces(bytes) {
                start(first.wrapping_add(done), bytes, BODY);
            }
        }
    }

    /// # Safety
    ///
    /// The head can be written until the request ends.
    unsafe fn receive_head(&self, from: usize, head: *mut Head) -> ffi::MPI_Request {
        // SAFETY: as the caller promises.
        unsafe { self.receive(from, head.cast(), size_of::<Head>(), HEAD) }
    }

    /// # Safety
    ///
    /// The whole message's bytes can be written until the requests end.
    unsafe fn receive_body(
        &self,
        from: usize,
        first: *mut u8,
        bytes: usize,
        requests: &mut Vec<ffi::MPI_Request>,
    ) {
        for (done, bytes) in self.pieces(bytes) {
            // SAFETY: as the caller promises.
            requests.push(unsafe { self.receive(from, first.wrapping_add(done), bytes, BODY) });
        }
    }

    /// # Safety
    ///
    /// The bytes, which MPI can count, can be written until the request ends.
    unsafe fn receive(
        &self,
        from: usize,
        first: *mut u8,
        bytes: usize,
        tag: c_int,
    ) -> ffi::MPI_Request {
        // SAFETY: as the caller promises.
        unsafe {
            let (mut request, ranks) = (ffi::RSMPI_REQUEST_NULL, self.wire.data.as_raw());
            let (count, byte, from) = (bytes as c_int, ffi::RSMPI_UINT8_T, from as c_int);
            let code = ffi::MPI_Irecv(first.cast(), count, byte, from, tag, ranks, &mut request);
            self.wire.check(code);
            request
        }
    }

    /// Polls the requests, drops those that have ended, and says whether all have.
    fn have_ended(&self, requests: &mut Vec<ffi::MPI_Request>) -> bool {
        requests.retain_mut(|request| !self.has_ended(request));
        requests.is_empty()
    }

    fn has_ended(&self, request: &mut ffi::MPI_Request) -> bool {
        let mut ended = 0;
        // SAFETY: the request is live.
        let code = unsafe { ffi::MPI_Test(request, &mut ended, ffi::RSMPI_STATUS_IGNORE) };
        self.wire.check(code);
        ended != 0
    }
}
