//! What a routine is compiled for.

/// An instruction set that has a back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
    /// x86-64 with AVX2, FMA, BMI1, BMI2, LZCNT and POPCNT.
    Avx2,
    /// All of `Avx2`, and AVX-512 F, VL, DQ, BW and CD.
    Avx512,
    /// 64-bit Arm, which always has NEON.
    Neon,
}

impl Isa {
    /// Every set, each after any that it includes.
    pub const ALL: [Self; 3] = [Self::Avx2, Self::Avx512, Self::Neon];

    /// Its name, in lower case.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
        }
    }

    /// Whether this processor and its operating system can run it.
    pub fn is_available(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        macro_rules! has {
            ($($feature:tt)*) => { $(std::is_x86_feature_detected!($feature))&&* };
        }
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => has!("avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => {
                Self::Avx2.is_available()
                    && has!("avx512f" "avx512vl" "avx512dq" "avx512bw" "avx512cd")
            }
            _ => self == Self::Neon && cfg!(all(target_arch = "aarch64", target_endian = "little")),
        }
    }

    /// The size of a vector register.
    pub const fn vector_bytes(self) -> usize {
        match self {
            Self::Avx2 => 32,
            Self::Avx512 => 64,
            Self::Neon => 16,
        }
    }

    /// How many of those there are.
    pub const fn vector_registers(self) -> usize {
        match self {
            Self::Avx2 => 16,
            Self::Avx512 | Self::Neon => 32,
        }
    }
}

/// Which loop of a routine runs in lanes. All forms give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// One item runs at a time. Lanes only share a loop of its own that writes along a row.
    Scalar,
    /// The loop over the items.
    Lanes,
    /// Each loop of a team.
    TeamLanes,
}

impl Form {
    /// Every form, the likeliest to be fastest first.
    pub const ALL: [Self; 3] = [Self::TeamLanes, Self::Lanes, Self::Scalar];

    /// Its name in settings and tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            Self::Lanes => "lanes",
            Self::TeamLanes => "team-lanes",
        }
    }
}

/// Something that is true of the words of an argument block. A routine gives up where it is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Assumption {
    /// This word has this value, as the stride of a contiguous axis is 1.
    Is(usize, u64),
    /// The first word equals the second, as an edge does its extent unless the view is of ragged tiles.
    Equals(usize, usize),
}

/// An order of the axes: a routine's axis `k` is its item's axis `self.0[k]`. Lanes follow the routine's last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Axes(pub [u8; 4]);

impl Default for Axes {
    fn default() -> Self {
        Self([0, 1, 2, 3])
    }
}

impl Axes {
    /// Puts a number for each of the item's axes in the routine's order.
    pub fn arrange(self, numbers: [usize; 4]) -> [usize; 4] {
        self.0.map(|axis| numbers[usize::from(axis)])
    }

    /// Undoes that.
    pub fn restore(self, arranged: [usize; 4]) -> [usize; 4] {
        let mut numbers = [0; 4];
        for (axis, number) in self.0.into_iter().zip(arranged) {
            numbers[usize::from(axis)] = number;
        }
        numbers
    }
}

/// Where several rows run together, to share their loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Jam {
    /// Nowhere.
    Never,
    /// Where that spares most loads.
    WhereSure,
    /// Also where it spares some.
    WhereLikely,
}

/// All that decides a routine's code, apart from its kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    /// The instructions to use.
    pub isa: Isa,
    /// One of the kernel's [forms](crate::Kernel::has).
    pub form: Form,
    /// What to specialise on.
    pub layout: Vec<Assumption>,
    /// The order of the axes.
    pub axes: Axes,
    /// Where to run several rows together.
    pub jam: Jam,
    /// Whether no other thread reaches its atomics, so that plain loads and stores will do.
    pub is_alone: bool,
    /// Whether to cut rows where a test of the index changes, or an index wraps round.
    pub cuts: bool,
    /// Whether outputs that are never read bypass the cache.
    pub streams: bool,
    /// Whether to ask for inputs some way ahead.
    pub prefetches: bool,
}

impl Options {
    /// The usual ones, for any layout.
    pub fn new(isa: Isa, form: Form) -> Self {
        Self {
            isa,
            form,
            layout: Vec::new(),
            axes: Axes::default(),
            jam: Jam::WhereSure,
            is_alone: false,
            cuts: true,
            streams: false,
            prefetches: false,
        }
    }
}
