//! The primitive numbers, and the one definition of what each operation on them means.
//!
//! Every operation is total. Checks that can fail, such as a zero divisor, come before it.

use std::fmt::Debug;

/// A primitive type. `usize` and `isize` are `U64` and `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

impl Type {
    /// Every type.
    pub const ALL: &[Self] = &[
        Self::Bool,
        Self::I8,
        Self::I16,
        Self::I32,
        Self::I64,
        Self::U8,
        Self::U16,
        Self::U32,
        Self::U64,
        Self::F32,
        Self::F64,
    ];

    /// Its size in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether it is `f32` or `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether it is an integer.
    pub const fn is_integer(self) -> bool {
        !matches!(self, Self::Bool | Self::F32 | Self::F64)
    }

    /// Whether it is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }
}

/// Declares an enum of operations, and a `u8` constant for each, since an enum cannot be a const
/// generic argument.
macro_rules! operations {
    ($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $variant:ident = $code:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        pub enum $name { $($(#[$note])* $variant,)* }

        impl $name {
            /// Every operation, in the order of the codes.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }

        $(#[allow(missing_docs)] pub const $code: u8 = $name::$variant as u8;)*
    };
}

operations! {
    /// An operation on two numbers of one type. Integers wrap.
    Binary {
        Add = ADD,
        Sub = SUB,
        Mul = MUL,
        /// An integer divided by zero gives zero.
        Div = DIV,
        /// Takes the dividend's sign. An integer's remainder by zero is zero.
        Rem = REM,
        And = AND,
        Or = OR,
        Xor = XOR,
        /// Masks its count.
        Shl = SHL,
        /// Masks its count, and keeps the sign of a signed integer.
        Shr = SHR,
        /// Skips a NaN, and puts −0 below +0.
        Min = MIN,
        /// Skips a NaN, and puts −0 below +0.
        Max = MAX,
    }
}

operations! {
    /// An operation on one number, whose result has the same type.
    Unary {
        Neg = NEG,
        Not = NOT,
        Abs = ABS,
        Sqrt = SQRT,
        Floor = FLOOR,
        Ceil = CEIL,
        Trunc = TRUNC,
        RoundEven = ROUND_EVEN,
        CountOnes = COUNT_ONES,
        LeadingZeros = LEADING_ZEROS,
        TrailingZeros = TRAILING_ZEROS,
    }
}

operations! {
    /// A comparison. Only `Ne` holds for a NaN.
    Compare {
        Lt = LT,
        Le = LE,
        Gt = GT,
        Ge = GE,
        Eq = EQ,
        Ne = NE,
    }
}

operations! {
    /// A relaxed atomic operation, which gives the value that was there before.
    Rmw {
        Load = ATOMIC_LOAD,
        /// Gives nothing useful.
        Store = ATOMIC_STORE,
        Swap = ATOMIC_SWAP,
        Add = ATOMIC_ADD,
        And = ATOMIC_AND,
        Or = ATOMIC_OR,
        Xor = ATOMIC_XOR,
        Min = ATOMIC_MIN,
        Max = ATOMIC_MAX,
        /// Stores the operand if the bits there are the expected ones.
        CompareExchange = ATOMIC_COMPARE_EXCHANGE,
    }
}

impl Rmw {
    /// The operation that gives the new number from the old one and the operand, if there is one.
    pub fn change(self) -> Option<Binary> {
        match self {
            Self::Add => Some(Binary::Add),
            Self::And => Some(Binary::And),
            Self::Or => Some(Binary::Or),
            Self::Xor => Some(Binary::Xor),
            Self::Min => Some(Binary::Min),
            Self::Max => Some(Binary::Max),
            Self::Load | Self::Store | Self::Swap | Self::CompareExchange => None,
        }
    }
}

mod sealed {
    pub trait Sealed {}
}

/// A primitive number. Any bits of its size are a valid value.
///
/// An operation that makes no sense for the type, such as `NOT` of a float, gives its first operand.
#[allow(missing_docs)]
pub trait Prim: sealed::Sealed + Copy + PartialOrd + Debug + Send + Sync + 'static {
    const TYPE: Type;
    const NIL: Self;
    const UNIT: Self;

    fn binary<const OP: u8>(a: Self, b: Self) -> Self;
    fn unary<const OP: u8>(a: Self) -> Self;
    /// `a * b + c`, rounded once.
    fn fused(a: Self, b: Self, c: Self) -> Self;
    /// `self as B`.
    fn cast<B: Prim>(self) -> B;
    fn from_signed(x: i64) -> Self;
    fn from_unsigned(x: u64) -> Self;
    fn from_single(x: f32) -> Self;
    fn from_double(x: f64) -> Self;
    /// Its bits, zero-extended.
    fn to_word(self) -> u64;
    /// The value with the low bits of `word`.
    fn from_word(word: u64) -> Self;

    #[inline(always)]
    fn compare<const OP: u8>(a: Self, b: Self) -> bool {
        match OP {
            LT => a < b,
            LE => a <= b,
            GT => a > b,
            GE => a >= b,
            EQ => a == b,
            _ => a != b,
        }
    }
}

macro_rules! conversions {
    ($t:ident, $tag:ident, $from:ident) => {
        const TYPE: Type = Type::$tag;
        const NIL: Self = 0 as $t;
        const UNIT: Self = 1 as $t;

        #[inline(always)]
        fn cast<B: Prim>(self) -> B {
            B::$from(self as _)
        }
        #[inline(always)]
        fn from_signed(x: i64) -> Self {
            x as $t
        }
        #[inline(always)]
        fn from_unsigned(x: u64) -> Self {
            x as $t
        }
        #[inline(always)]
        fn from_single(x: f32) -> Self {
            x as $t
        }
        #[inline(always)]
        fn from_double(x: f64) -> Self {
            x as $t
        }
    };
}

macro_rules! integers {
    ($($t:ident $tag:ident $unsigned:ident $from:ident,)*) => {$(
        impl sealed::Sealed for $t {}

        impl Prim for $t {
            conversions!($t, $tag, $from);

            #[inline(always)]
            fn binary<const OP: u8>(a: Self, b: Self) -> Self {
                match OP {
                    ADD => a.wrapping_add(b),
                    SUB => a.wrapping_sub(b),
                    MUL => a.wrapping_mul(b),
                    DIV => if b == 0 { 0 } else { a.wrapping_div(b) },
                    REM => if b == 0 { 0 } else { a.wrapping_rem(b) },
                    AND => a & b,
                    OR => a | b,
                    XOR => a ^ b,
                    SHL => a.wrapping_shl(b as u32),
                    SHR => a.wrapping_shr(b as u32),
                    MIN => if a < b { a } else { b },
                    _ => if a > b { a } else { b },
                }
            }
            #[inline(always)]
            fn unary<const OP: u8>(a: Self) -> Self {
                match OP {
                    NEG => a.wrapping_neg(),
                    NOT => !a,
                    ABS if a < Self::NIL => a.wrapping_neg(),
                    COUNT_ONES => a.count_ones() as $t,
                    LEADING_ZEROS => a.leading_zeros() as $t,
                    TRAILING_ZEROS => a.trailing_zeros() as $t,
                    _ => a,
                }
            }
            #[inline(always)]
            fn fused(a: Self, b: Self, c: Self) -> Self {
                a.wrapping_mul(b).wrapping_add(c)
            }
            #[inline(always)]
            fn to_word(self) -> u64 {
                self as $unsigned as u64
            }
            #[inline(always)]
            fn from_word(word: u64) -> Self {
                word as $t
            }
        }
    )*};
}

integers! {
    i8 I8 u8 from_signed,
    i16 I16 u16 from_signed,
    i32 I32 u32 from_signed,
    i64 I64 u64 from_signed,
    isize I64 u64 from_signed,
    u8 U8 u8 from_unsigned,
    u16 U16 u16 from_unsigned,
    u32 U32 u32 from_unsigned,
    u64 U64 u64 from_unsigned,
    usize U64 u64 from_unsigned,
}

macro_rules! floats {
    ($($t:ident $tag:ident $from:ident,)*) => {$(
        impl sealed::Sealed for $t {}

        impl Prim for $t {
            conversions!($t, $tag, $from);

            #[inline(always)]
            fn binary<const OP: u8>(a: Self, b: Self) -> Self {
                match OP {
                    ADD => a + b,
                    SUB => a - b,
                    MUL => a * b,
                    DIV => a / b,
                    REM => a % b,
                    // Equal operands differ at most in the sign of a zero.
                    MIN if a == b => $t::from_bits(a.to_bits() | b.to_bits()),
                    MAX if a == b => $t::from_bits(a.to_bits() & b.to_bits()),
                    MIN => if a < b || b.is_nan() { a } else { b },
                    MAX => if a > b || b.is_nan() { a } else { b },
                    _ => a,
                }
            }
            #[inline(always)]
            fn unary<const OP: u8>(a: Self) -> Self {
                match OP {
                    NEG => -a,
                    ABS => a.abs(),
                    SQRT => a.sqrt(),
                    FLOOR => a.floor(),
                    CEIL => a.ceil(),
                    TRUNC => a.trunc(),
                    ROUND_EVEN => a.round_ties_even(),
                    _ => a,
                }
            }
            #[inline(always)]
            fn fused(a: Self, b: Self, c: Self) -> Self {
                // There std calls MinGW's function, which rounds several times.
                #[cfg(all(windows, target_env = "gnu"))]
                return libm::Libm::<Self>::fma(a, b, c);
                #[cfg(not(all(windows, target_env = "gnu")))]
                a.mul_add(b, c)
            }
            #[inline(always)]
            fn to_word(self) -> u64 {
                self.to_bits() as u64
            }
            #[inline(always)]
            fn from_word(word: u64) -> Self {
                $t::from_bits(word as _)
            }
        }
    )*};
}

floats! {
    f32 F32 from_single,
    f64 F64 from_double,
}
