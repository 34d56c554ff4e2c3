//! The CPUs that a thread may run on. Only Linux tells, so elsewhere every mask is empty.

pub use system::{of_process, set};

/// A bit for each of the most CPUs that Linux can be built for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mask(pub [u64; 8192 / 64]);

impl Mask {
    pub const EMPTY: Self = Self([0; _]);

    pub fn of(cpus: &[usize]) -> Self {
        let mut mask = Self::EMPTY;
        cpus.iter()
            .for_each(|cpu| mask.0[cpu / 64] |= 1 << (cpu % 64));
        mask
    }

    pub fn cpus(self) -> impl Iterator<Item = usize> {
        (0..64 * self.0.len()).filter(move |cpu| (self.0[cpu / 64] >> (cpu % 64)) & 1 == 1)
    }
}

/// The CPUs of the process that started this one.
pub fn of_parent() -> Mask {
    #[cfg(unix)]
    return of_process(std::os::unix::process::parent_id());
    #[cfg(not(unix))]
    Mask::EMPTY
}

/// The calling thread's CPUs.
pub fn own() -> Mask {
    of_process(0)
}

#[cfg(target_os = "linux")]
mod system {
    use super::Mask;

    pub fn of_process(id: u32) -> Mask {
        let (mut mask, id) = (Mask::EMPTY, id as libc::pid_t);
        // SAFETY: the call writes at most the given number of bytes to the mask.
        unsafe { libc::sched_getaffinity(id, size_of::<Mask>(), mask.0.as_mut_ptr().cast()) };
        mask
    }

    /// Moves the calling thread. If that is refused, as an empty mask is, it runs where it did.
    pub fn set(mask: Mask) {
        // SAFETY: the call reads only the mask.
        unsafe { libc::sched_setaffinity(0, size_of::<Mask>(), mask.0.as_ptr().cast()) };
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::Mask;

    pub fn of_process(_: u32) -> Mask {
        Mask::EMPTY
    }

    pub fn set(_: Mask) {}
}
