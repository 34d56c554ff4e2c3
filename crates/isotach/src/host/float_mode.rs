//! The thread's floating-point mode: its rounding, its treatment of subnormals, and its traps.
//!
//! Rust assumes the default mode, but other code can change it. A library that was built with
//! `-Ofast` does so as it is loaded, for the thread that loads it and for those spawned afterwards.

use std::hint::black_box;
use std::marker::PhantomData;

/// Keeps this thread in the default mode, and puts back the earlier one when it is dropped.
///
/// The compiler may move arithmetic that it can see past either end, so what this is to cover must
/// be behind a call that it cannot inline, or go through [`in_default_mode`].
#[must_use]
pub struct DefaultMode {
    earlier: Option<u64>,
    /// It belongs to its thread.
    thread: PhantomData<*const ()>,
}

impl DefaultMode {
    /// In the default mode this only reads a register.
    #[inline(always)]
    pub fn enter() -> Self {
        let earlier = Some(register::read()).filter(|&mode| differs(mode));
        if earlier.is_some() {
            // SAFETY: this is the mode that all Rust code assumes.
            unsafe { register::write(register::DEFAULT) };
        }
        Self {
            earlier,
            thread: PhantomData,
        }
    }
}

impl Drop for DefaultMode {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(earlier) = self.earlier {
            // SAFETY: the value came from this thread's register, and the caller was running with it.
            unsafe { register::write(earlier) };
        }
    }
}

/// Computes a function of a value in the default mode.
pub fn in_default_mode<T, R>(value: T, compute: impl FnOnce(T) -> R) -> R {
    let _mode = DefaultMode::enter();
    black_box(compute(black_box(value)))
}

/// Whether this thread is in the default mode.
#[inline(always)]
pub fn is_default() -> bool {
    !differs(register::read())
}

#[inline(always)]
fn differs(mode: u64) -> bool {
    mode & !register::FLAGS != register::DEFAULT
}

#[cfg(all(target_arch = "x86_64", not(miri)))]
mod register {
    use std::arch::asm;

    /// MXCSR with every trap masked, rounding to nearest, and subnormals kept.
    pub const DEFAULT: u64 = 0x1f80;
    /// The bits that record which exceptions have occurred, and change no result.
    pub const FLAGS: u64 = 0x3f;

    #[inline(always)]
    pub fn read() -> u64 {
        let mut mode = 0u32;
        // SAFETY: the instruction writes only the four bytes of `mode`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
        mode.into()
    }

    /// # Safety
    ///
    /// The mode is the default, or one that `read` gave on this thread.
    #[inline(always)]
    pub unsafe fn write(mode: u64) {
        let mode = mode as u32;
        // SAFETY: neither kind of value has a reserved bit set.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
    }
}

#[cfg(all(target_arch = "aarch64", not(miri)))]
mod register {
    use std::arch::asm;

    /// FPCR with no trap, rounding to nearest, and subnormals and NaNs kept.
    pub const DEFAULT: u64 = 0;
    /// They are in another register.
    pub const FLAGS: u64 = 0;

    #[inline(always)]
    pub fn read() -> u64 {
        let mode;
        // SAFETY: any program may read this register.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
        mode
    }

    /// # Safety
    ///
    /// The mode is the default, or one that `read` gave on this thread.
    #[inline(always)]
    pub unsafe fn write(mode: u64) {
        // SAFETY: neither kind of value has a reserved bit set.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack, preserves_flags)) };
    }
}

#[cfg(any(not(any(target_arch = "x86_64", target_arch = "aarch64")), miri))]
mod register {
    pub const DEFAULT: u64 = 0;
    pub const FLAGS: u64 = 0;

    pub fn read() -> u64 {
        DEFAULT
    }

    pub unsafe fn write(_: u64) {}
}
