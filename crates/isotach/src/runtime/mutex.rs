//! A mutex that costs its only user no atomic instruction. A launch and its wait take the device's
//! lock twice, and with a plain mutex that is four such instructions and nearly half of their time.
//!
//! A thread that takes the plain mutex many times in a row becomes the *favourite*. It then enters
//! by setting `is_inside` and seeing that it is still `favoured`. Any other thread takes the plain
//! mutex, clears `favoured`, and waits until `is_inside` is clear. Each side stores and then loads,
//! which needs a barrier between the two. The other thread pays for both, by having the system run
//! a barrier on every thread of the process. Where the system cannot, there is never a favourite.
//!
//! Only one thread can ever be the favourite, so only it writes `is_inside`.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize, compiler_fence};
use std::sync::{LockResult, PoisonError, TryLockError, TryLockResult};
use std::thread::panicking;
use std::time::Duration;

use crate::host::barrier;

const NOBODY: usize = 0;
/// The takings in a row that first earn the favour. Each loss of it doubles them.
const FIRST_STREAK: u32 = 1024;
/// The longest sleep between two looks at whether the favourite has left.
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

/// It is used as [`std::sync::Mutex`] is, and a panic under it poisons it too.
pub struct Mutex<T> {
    /// The favourite while it may enter by itself. It changes only under `plain`.
    favoured: AtomicUsize,
    is_inside: AtomicBool,
    is_poisoned: AtomicBool,
    plain: std::sync::Mutex<History>,
    /// What the present guard knows. It lies here so that a guard is one word and travels in a
    /// register: copying a larger one cost as much as the atomic instructions did.
    was_panicking: AtomicBool,
    is_plain: AtomicBool,
    /// While `is_plain`, the guard of `plain`. Only the drop of a guard, which borrows all this, uses it.
    held: UnsafeCell<MaybeUninit<Plain<'static>>>,
    contents: UnsafeCell<T>,
}

type Plain<'a> = std::sync::MutexGuard<'a, History>;

/// Who has taken the plain mutex.
#[derive(Default)]
struct History {
    latest: usize,
    streak: u32,
    favourite: Option<usize>,
    losses: u32,
}

// SAFETY: the contents are reached only through a guard, and the module's protocol allows one at a time.
unsafe impl<T: Send> Sync for Mutex<T> {}
// SAFETY: `held` is in use only while a guard borrows the mutex, and a guard stays on its thread.
unsafe impl<T: Send> Send for Mutex<T> {}

/// Either the favourite's, or one with the plain mutex, taken while nobody is favoured or inside.
pub struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    /// It can be sent and shared as the standard guard can.
    marker: PhantomData<std::sync::MutexGuard<'a, T>>,
}

/// A number that no other living thread has, and that is not `NOBODY`.
#[inline(always)]
fn this_thread() -> usize {
    thread_local!(static MARK: std::cell::Cell<u8> = const { std::cell::Cell::new(0) });
    MARK.with(|mark| mark.as_ptr().addr())
}

impl<T> Mutex<T> {
    pub fn new(contents: T) -> Self {
        Self {
            favoured: AtomicUsize::new(NOBODY),
            is_inside: AtomicBool::new(false),
            is_poisoned: AtomicBool::new(false),
            plain: Default::default(),
            was_panicking: AtomicBool::new(false),
            is_plain: AtomicBool::new(false),
            held: UnsafeCell::new(MaybeUninit::uninit()),
            contents: UnsafeCell::new(contents),
        }
    }

    #[inline(always)]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        let me = this_thread();
        if self.favoured.load(Relaxed) == me && !self.is_inside.load(Relaxed) {
            self.is_inside.store(true, Relaxed);
            compiler_fence(SeqCst);
            if self.favoured.load(Acquire) == me {
                return Ok(self.guard()?);
            }
            self.is_inside.store(false, Release);
        }
        match self.try_plainly() {
            true => Ok(self.guard()?),
            false => Err(TryLockError::WouldBlock),
        }
    }

    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        let mut plain = self.plain.lock().unwrap_or_else(PoisonError::into_inner);
        let mut sleep = Duration::from_micros(1);
        while !self.is_vacated(&mut plain) {
            std::thread::sleep(sleep);
            sleep = LONGEST_SLEEP.min(2 * sleep);
        }
        self.hold(plain);
        self.guard()
    }

    /// Takes it if it is free: by the plain mutex, or as a favourite if this thread has earned that.
    #[inline(never)]
    fn try_plainly(&self) -> bool {
        let mut plain = match self.plain.try_lock() {
            Ok(plain) => plain,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return false,
        };
        if !self.is_vacated(&mut plain) {
            return false;
        }
        let me = this_thread();
        plain.streak = if plain.latest == me {
            plain.streak.saturating_add(1)
        } else {
            0
        };
        plain.latest = me;
        let has_earned = plain.streak >> plain.losses.min(20) >= FIRST_STREAK;
        if has_earned && barrier::is_ready() && *plain.favourite.get_or_insert(me) == me {
            self.is_inside.store(true, Relaxed);
            self.favoured.store(me, Relaxed);
        } else {
            self.hold(plain);
        }
        true
    }

    /// Keeps the plain mutex, taken while nobody is favoured or inside, for the guard that comes next.
    fn hold(&self, plain: Plain<'_>) {
        // SAFETY: this thread alone has the lock, and the cell has room for a guard of any lifetime.
        unsafe { self.held.get().cast::<Plain<'_>>().write(plain) };
        self.is_plain.store(true, Relaxed);
    }

    /// # Safety
    ///
    /// The caller is the drop of a guard for which `is_plain` is set.
    #[inline(never)]
    unsafe fn release_plainly(&self) {
        self.is_plain.store(false, Relaxed);
        // SAFETY: `hold` wrote it for that guard, whose borrow has kept `plain` in place. It is moved
        // out before it unlocks, so the next holder may write the cell.
        drop(unsafe { self.held.get().cast::<Plain<'_>>().read() });
    }

    /// Takes away any favour, and says whether the favourite is outside.
    fn is_vacated(&self, plain: &mut History) -> bool {
        if self.favoured.load(Relaxed) != NOBODY {
            self.favoured.store(NOBODY, SeqCst);
            // From here on, either the favourite sees that store, or this thread sees it inside.
            barrier::on_every_thread();
            (plain.streak, plain.losses) = (0, plain.losses.saturating_add(1));
        }
        !self.is_inside.load(Acquire)
    }

    /// Only for the thread that has just taken the lock.
    #[inline(always)]
    fn guard(&self) -> LockResult<MutexGuard<'_, T>> {
        self.was_panicking.store(panicking(), Relaxed);
        let guard = MutexGuard {
            mutex: self,
            marker: PhantomData,
        };
        match self.is_poisoned.load(Relaxed) {
            true => Err(PoisonError::new(guard)),
            false => Ok(guard),
        }
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this is the only guard, and it was made after the last one's writes were released.
        unsafe { &*self.mutex.contents.get() }
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard, and it is borrowed uniquely.
        unsafe { &mut *self.mutex.contents.get() }
    }
}

impl<T> Drop for MutexGuard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if panicking() && !self.mutex.was_panicking.load(Relaxed) {
            self.mutex.is_poisoned.store(true, Relaxed);
        }
        match self.mutex.is_plain.load(Relaxed) {
            // SAFETY: this is the guard's drop, and `is_plain` is set.
            true => unsafe { self.mutex.release_plainly() },
            false => self.mutex.is_inside.store(false, Release),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::thread::{scope, yield_now};

    use super::*;

    /// Takes it until this thread is the favourite, if the system allows one.
    fn earn_favour<T>(mutex: &Mutex<T>) -> bool {
        while mutex.favoured.load(Relaxed) == NOBODY && !barrier::is_refused() {
            drop(mutex.try_lock());
        }
        !barrier::is_refused()
    }

    #[test]
    fn a_thread_that_breaks_in_on_the_favourite_is_never_inside_with_it() {
        for _ in 0..if cfg!(miri) { 1 } else { 100 } {
            let (mutex, is_done) = (Mutex::new(0u64), AtomicBool::new(false));
            earn_favour(&mutex);
            let add = |mut count: MutexGuard<u64>| {
                let before = *count;
                (0..before % 64).for_each(|_| std::hint::spin_loop());
                *count = before + 1;
            };
            let mut own = 0;
            scope(|scope| {
                scope.spawn(|| {
                    (0..20).for_each(|_| add(mutex.lock().unwrap()));
                    is_done.store(true, Relaxed);
                });
                while !is_done.load(Relaxed) {
                    own += mutex
                        .try_lock()
                        .map(add)
                        .map_or_else(|_| (yield_now(), 0).1, |()| 1);
                }
            });
            assert_eq!(*mutex.lock().unwrap(), own + 20);
        }
    }

    #[test]
    fn the_favourite_cannot_enter_twice_and_its_panic_poisons() {
        let mutex = Mutex::new(());
        let fail = || {
            let is_favoured = earn_favour(&mutex);
            let _guard = mutex.try_lock().unwrap();
            if mutex.is_plain.load(Relaxed) != is_favoured && mutex.try_lock().is_err() {
                panic!("with the guard");
            }
        };
        assert!(scope(|scope| scope.spawn(fail).join()).is_err());
        assert!(matches!(mutex.try_lock(), Err(TryLockError::Poisoned(_))));
    }
}
