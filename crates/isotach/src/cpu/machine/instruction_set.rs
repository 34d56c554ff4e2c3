//! The values of `ISOTACH_ISA`.

use isotach_compiler::{Form, Isa};

/// The instructions that a device's kernels may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    /// What every processor of the target has. On Arm that includes NEON.
    Baseline,
    /// See [`Isa::Avx2`].
    Avx2,
    /// See [`Isa::Avx512`].
    Avx512,
}

impl InstructionSet {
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

    /// The compiler's back end for it, if there is one.
    pub fn isa(self) -> Option<Isa> {
        match self {
            Self::Baseline => Some(Isa::Neon).filter(|neon| neon.is_available()),
            Self::Avx2 => Some(Isa::Avx2),
            Self::Avx512 => Some(Isa::Avx512),
        }
    }

    /// The forms that kernels can have with it.
    pub fn forms(self) -> &'static [Form] {
        if self.isa().is_some() {
            &Form::ALL
        } else {
            &[Form::Scalar]
        }
    }

    /// Whether this processor and its operating system can run it.
    pub fn is_available(self) -> bool {
        self.isa().is_none_or(Isa::is_available)
    }
}
