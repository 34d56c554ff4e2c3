//! The calls that only Linux has, and what stands in for them elsewhere.

pub use system::{advise_huge_pages, cpus_of, current_cpu, forbid, map, pin, pin_self, unmap};

/// The CPUs in this thread's affinity mask: at least one.
pub fn allowed_cpus() -> Option<Vec<usize>> {
    Some(cpus_of(0)).filter(|cpus| !cpus.is_empty())
}

/// Starts to fetch the cache line at any address.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: a prefetch never faults, and every x86-64 processor has the instruction.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    let _ = address;
}

#[cfg(all(target_os = "linux", not(miri)))]
mod system {
    use std::os::unix::thread::JoinHandleExt;
    use std::ptr::{NonNull, null_mut};
    use std::thread::JoinHandle;

    /// Room for the most CPUs that Linux can be built for; `cpu_set_t` stops at 1,024.
    type Mask = [u64; 8192 / 64];

    /// The CPUs that a process may run on, or with 0 this thread. There are none if that is not known.
    pub fn cpus_of(process: u32) -> Vec<usize> {
        let (mut mask, process): (Mask, _) = ([0; _], process as libc::pid_t);
        // SAFETY: the call writes at most the given number of bytes to the mask.
        unsafe { libc::sched_getaffinity(process, size_of::<Mask>(), mask.as_mut_ptr().cast()) };
        let is_set = |cpu: &usize| (mask[cpu / 64] >> (cpu % 64)) & 1 == 1;
        (0..mask.len() * 64).filter(is_set).collect()
    }

    /// Holds a thread to some of the allowed CPUs. If that is refused, it runs where it did.
    pub fn pin(thread: &JoinHandle<()>, cpus: &[usize]) {
        let (thread, mask) = (thread.as_pthread_t() as libc::pthread_t, mask_of(cpus));
        // SAFETY: the thread has not been joined, and the call reads only the mask.
        unsafe { libc::pthread_setaffinity_np(thread, size_of::<Mask>(), mask.as_ptr().cast()) };
    }

    /// Holds this thread to some CPUs. If that is refused, as none at all are, it runs where it did.
    pub fn pin_self(cpus: &[usize]) {
        // SAFETY: the call reads only the mask.
        unsafe { libc::sched_setaffinity(0, size_of::<Mask>(), mask_of(cpus).as_ptr().cast()) };
    }

    fn mask_of(cpus: &[usize]) -> Mask {
        let mut mask: Mask = [0; _];
        for cpu in cpus {
            mask[cpu / 64] |= 1 << (cpu % 64);
        }
        mask
    }

    /// The CPU that this thread was on a moment ago.
    #[inline]
    pub fn current_cpu() -> Option<usize> {
        // SAFETY: the call has no preconditions.
        usize::try_from(unsafe { libc::sched_getcpu() }).ok()
    }

    /// Zeroed, page-aligned memory that nothing has touched yet. `bytes` is not zero.
    pub fn map(bytes: usize) -> Option<NonNull<u8>> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping at no fixed address disturbs nothing.
        let start = unsafe { libc::mmap(null_mut(), bytes, access, kind, -1, 0) };
        NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)
    }

    /// # Safety
    ///
    /// `map(bytes)` gave `start`, and nothing uses the memory any more.
    pub unsafe fn unmap(start: NonNull<u8>, bytes: usize) {
        // SAFETY: as the caller promises.
        unsafe { libc::munmap(start.as_ptr().cast(), bytes) };
    }

    /// Makes any access to some pages a crash.
    ///
    /// # Safety
    ///
    /// They are whole pages from `map` that nothing uses.
    pub unsafe fn forbid(start: *mut u8, bytes: usize) {
        // SAFETY: as the caller promises.
        unsafe { libc::mprotect(start.cast(), bytes, libc::PROT_NONE) };
    }

    /// Asks for huge pages, or for none, from a page-aligned address. It is only advice.
    pub fn advise_huge_pages(start: *mut u8, bytes: usize, wanted: bool) {
        let advice = match wanted {
            true => libc::MADV_HUGEPAGE,
            false => libc::MADV_NOHUGEPAGE,
        };
        // SAFETY: neither advice changes what any memory holds.
        unsafe { libc::madvise(start.cast(), bytes, advice) };
    }
}

#[cfg(not(all(target_os = "linux", not(miri))))]
mod system {
    use std::alloc::{Layout, alloc_zeroed, dealloc};
    use std::ptr::NonNull;
    use std::thread::JoinHandle;

    /// Only Linux tells which CPUs a process may run on.
    pub fn cpus_of(_: u32) -> Vec<usize> {
        Vec::new()
    }

    /// Only Linux holds a thread to some CPUs.
    pub fn pin_self(_: &[usize]) {}

    pub fn pin(_: &JoinHandle<()>, _: &[usize]) {}

    pub fn current_cpu() -> Option<usize> {
        None
    }

    pub fn map(bytes: usize) -> Option<NonNull<u8>> {
        let layout = Layout::from_size_align(bytes.max(1), 4096).ok()?;
        // SAFETY: the size is not zero.
        NonNull::new(unsafe { alloc_zeroed(layout) })
    }

    /// # Safety
    ///
    /// `map(bytes)` gave `start`, and nothing uses the memory any more.
    pub unsafe fn unmap(start: NonNull<u8>, bytes: usize) {
        // SAFETY: this is the layout that `map` checked and allocated.
        unsafe {
            let layout = Layout::from_size_align_unchecked(bytes.max(1), 4096);
            dealloc(start.as_ptr(), layout);
        }
    }

    pub unsafe fn forbid(_: *mut u8, _: usize) {}

    pub fn advise_huge_pages(_: *mut u8, _: usize, _: bool) {}
}
