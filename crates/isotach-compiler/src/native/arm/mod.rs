//! The back end for 64-bit Arm.

pub use super::x86::X86 as Placeholder;
#[allow(non_upper_case_globals)]
pub const Arm: Placeholder = Placeholder { has_avx512: false };
