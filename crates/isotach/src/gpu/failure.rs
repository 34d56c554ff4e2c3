//! Reads and clears the record that a failed step leaves in `status`.

use super::convention::status::{
    ENTRY_WORDS, IN_REDUCER, LOG, LOG_ENTRIES, LOGGED, LOOP_CUT, SEQUEL, TICKETS, TOO_MANY, WORDS,
};
use super::driver::{Driver, Handle, device_error};
use super::programs::Programs;
use super::schedule::Schedule;
use crate::lang::fault::{Cause, Fault};
use crate::launch::backend::{Failure, Reason};
use crate::launch::error::{Error, ErrorKind, Result};

/// The status's first word while nothing has failed.
pub const NONE: u32 = u32::MAX;

/// Makes the status say that nothing has failed.
///
/// # Safety
///
/// `status` is a channel's status buffer, and no submission is running there.
pub unsafe fn clear(driver: &mut dyn Driver, status: Handle) -> Result<()> {
    let mut words = [0; LOG];
    words[..LOGGED].fill(NONE);
    let (tickets, word) = (vec![0u32; WORDS - TICKETS], size_of::<u32>());
    // SAFETY: the buffer ends in these words.
    unsafe {
        driver.write(
            status,
            TICKETS * word,
            tickets.as_ptr().cast(),
            tickets.len() * word,
        )?
    };
    // SAFETY: the buffer begins with these words.
    unsafe { driver.write(status, 0, words.as_ptr().cast(), size_of_val(&words)) }
}

/// The failure of a step, which is then cleared.
///
/// # Safety
///
/// As for [`clear`].
pub unsafe fn take(
    driver: &mut dyn Driver,
    status: Handle,
    step: u32,
    schedule: &Schedule,
    programs: &Programs,
) -> Result<Failure> {
    let mut read = |first: usize, count: usize| {
        let (mut words, word) = (vec![0u32; count], size_of::<u32>());
        // SAFETY: the buffer has a whole log.
        unsafe {
            driver.read(
                status,
                first * word,
                words.as_mut_ptr().cast(),
                count * word,
            )
        }
        .map(|()| words)
    };
    let logged = read(LOGGED, 1)?[0] as usize;
    let log = read(LOG, logged.clamp(1, LOG_ENTRIES) * ENTRY_WORDS)?;
    // SAFETY: the caller's promise.
    unsafe { clear(driver, status)? };
    let log = &log.as_chunks::<ENTRY_WORDS>().0[..logged.min(LOG_ENTRIES)];
    let garbled = || device_error("the device's record of a failed kernel makes no sense");
    let origin = schedule.origins.get(step as usize).ok_or_else(garbled)?;
    // What follows a cut loop may fail only because of the cut.
    let lowest = (log.chunk_by(|_, next| next[3] == SEQUEL))
        .min_by_key(|entries| (entries[0][0], entries[0][1], entries[0][2] != LOOP_CUT));
    let entries = lowest.ok_or_else(garbled)?;
    let [p, _, check, ..] = entries[0];
    let halves = entries.iter().flat_map(|entry| entry[4..].chunks(2));
    let numbers = Vec::from_iter(halves.map(|half| u64::from(half[1]) << 32 | u64::from(half[0])));
    let reason = if check == TOO_MANY {
        Reason::TooMany(numbers[0] as usize)
    } else if check == LOOP_CUT {
        Reason::Device(Error::new(
            ErrorKind::Unsupported,
            "the driver cut a loop short, as old versions of lavapipe do after 65,535 turns in all; use a newer Mesa",
        ))
    } else {
        let checks = &programs[origin.program].emitted.checks;
        let check = checks.get(check as usize).ok_or_else(garbled)?;
        // The end of a full log may have cut a message's numbers short.
        let fault = match numbers.get(..2 + check.cause.more()) {
            Some(numbers) => check.fault(numbers.iter().copied()),
            None => Fault::new(check.site, Cause::Assertion, []),
        };
        match p {
            IN_REDUCER => Reason::Reducer(fault),
            p => Reason::Item(origin.item(p), fault.into()),
        }
    };
    Ok(Failure {
        record: origin.record,
        reason,
    })
}
