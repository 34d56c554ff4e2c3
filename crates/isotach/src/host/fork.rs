//! Tells a forked child from its parent.
//!
//! A child has only the thread that forked. A lock that another thread held is held for ever there,
//! and a thread that it joins never ends. So whatever has a lock or threads notes the
//! [`generation`] in which it was made, and starts afresh when it is first used in another.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::sync::{Mutex, MutexGuard, PoisonError};

static GENERATION: AtomicU32 = AtomicU32::new(0);

/// A number that is higher in a child than in its parent. Forks are counted from the first call.
pub fn generation() -> u32 {
    #[cfg(unix)]
    watch();
    GENERATION.load(Relaxed)
}

/// Whether the process has been forked since it had this [`generation`].
#[inline(always)]
pub fn has_forked_since(generation: u32) -> bool {
    GENERATION.load(Relaxed) != generation
}

/// Whether this is the child of a process that had used the library.
pub fn is_child() -> bool {
    generation() != 0
}

/// A `Once` could be inherited half run. If two threads both register, each fork counts twice.
#[cfg(unix)]
fn watch() {
    use std::sync::atomic::{AtomicBool, Ordering::Release};

    static IS_WATCHING: AtomicBool = AtomicBool::new(false);

    extern "C" fn count() {
        GENERATION.fetch_add(1, Relaxed);
    }

    if !IS_WATCHING.load(Acquire) {
        // SAFETY: the handler only adds to an atomic, which a child may do before it has returned.
        unsafe { libc::pthread_atfork(None, None, Some(count)) };
        IS_WATCHING.store(true, Release);
    }
}

/// A `static` mutex, of which each forked child gets a new one. It ignores poisoning.
pub struct ProcessMutex<T> {
    /// Null, or an instance that is never freed.
    current: AtomicPtr<Instance<T>>,
    is_inherited: bool,
    contents: PhantomData<Mutex<T>>,
}

struct Instance<T> {
    generation: u32,
    mutex: Mutex<T>,
}

impl<T: Default> Default for ProcessMutex<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Default> ProcessMutex<T> {
    /// One whose contents start as the default in every process.
    pub const fn new() -> Self {
        Self {
            current: AtomicPtr::new(std::ptr::null_mut()),
            is_inherited: false,
            contents: PhantomData,
        }
    }

    /// One whose contents pass to a child, unless it was locked at the fork.
    pub const fn inherited() -> Self {
        Self {
            is_inherited: true,
            ..Self::new()
        }
    }

    /// Locks this process's instance.
    pub fn lock(&'static self) -> MutexGuard<'static, T> {
        let generation = generation();
        let lock =
            |it: &'static Instance<T>| it.mutex.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let current = self.current.load(Acquire);
            // SAFETY: an instance is published whole, and is never freed.
            let old = unsafe { current.as_ref() };
            if let Some(own) = old.filter(|old| old.generation == generation) {
                return lock(own);
            }
            let mutex = Mutex::default();
            let new: &Instance<T> = Box::leak(Box::new(Instance { generation, mutex }));
            let (mut contents, new) = (lock(new), std::ptr::from_ref(new).cast_mut());
            if (self.current.compare_exchange(current, new, AcqRel, Acquire)).is_ok() {
                let parents = old.filter(|_| self.is_inherited);
                if let Some(Ok(mut inherited)) = parents.map(|old| old.mutex.try_lock()) {
                    *contents = std::mem::take(&mut inherited);
                }
                return contents;
            }
        }
    }
}
