//! The instruction sets that kernels are compiled for, and which of them this processor has.

/// An instruction set. Its discriminant is its place in a kernel's table of CPU code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Isa {
    /// What every processor of the target has, such as SSE2 or NEON.
    Baseline = 0,
    /// AVX2, with FMA, BMI1, BMI2, LZCNT and POPCNT.
    Avx2 = 1,
    /// All of `Avx2`, and AVX-512 F, VL, DQ, BW and CD.
    Avx512 = 2,
}

impl Isa {
    /// Every set, the narrowest first.
    pub const ALL: [Self; 3] = [Self::Baseline, Self::Avx2, Self::Avx512];

    /// Its name, as `ISOTACH_ISA` spells it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    /// Whether this processor and its operating system can run it.
    pub fn is_available(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        macro_rules! has {
            ($($feature:tt)*) => { $(std::is_x86_feature_detected!($feature))&&* };
        }
        match self {
            Self::Baseline => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => has!("avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => {
                Self::Avx2.is_available()
                    && has!("avx512f" "avx512vl" "avx512dq" "avx512bw" "avx512cd")
            }
            #[cfg(not(target_arch = "x86_64"))]
            Self::Avx2 | Self::Avx512 => false,
        }
    }
}
