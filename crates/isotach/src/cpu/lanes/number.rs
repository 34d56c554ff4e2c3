//! Numbers in lanes, and what is known of how they differ from lane to lane.
//!
//! The tags are plain data. In an optimised build nearly all are constants, so LLVM keeps one side
//! of each test on them, and drops whichever of the vector and the scalar nothing then needs.

use crate::cpu::simd::Simd;
use crate::lang::prim::{
    ADD, AND, DIV, EQ, LT, MAX, MIN, MUL, NE, NEG, OR, Prim, REM, SHL, SHR, SUB, XOR,
};

/// The same in every lane. Tags join with `|`.
pub const UNIFORM: u32 = 0;
/// An integer that is `first + lane * step`, wrapping. For a `bool`: it compares such an integer
/// with a uniform one, so it is the same in every lane of all but a few groups.
pub const AFFINE: u32 = 1;
/// Nothing is known.
pub const VARYING: u32 = 3;

/// What a variable knows of itself.
#[derive(Clone, Copy)]
pub struct Binding {
    /// How deep in control flow it was declared.
    pub depth: u32,
    /// Whether it has been assigned.
    pub changed: u32,
}

impl Binding {
    const NONE: Self = Self {
        depth: 0,
        changed: 0,
    };
}

/// A number in each lane. The vector is always right, whatever the tag.
///
/// The small fields are wide so that no padding lies between them, which LLVM would carry about. The
/// alignment keeps the vectors of a local array from straddling cache lines.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub struct Number<S: Simd, P: Prim> {
    pub vector: S::Vector<P>,
    /// Lane 0 of an integer that is not varying.
    pub first: P,
    /// The step of an integer that is not varying.
    pub step: P,
    /// A hint that the step is 1, for a sum along a view's last axis.
    pub dense: u32,
    pub tag: u32,
    pub binding: Binding,
}

/// A `bool` in each lane. The mask is always right, whatever the tag.
#[derive(Clone, Copy)]
pub struct Truth<S: Simd> {
    pub mask: S::Mask,
    /// Lane 0, unless it is varying.
    pub first: u8,
    /// Whether the lanes of an affine one may differ in this group.
    pub split: u8,
    pub tag: u32,
    pub binding: Binding,
}

impl<S: Simd> Truth<S> {
    #[inline(always)]
    pub fn uniform(x: bool) -> Self {
        Self {
            mask: S::mask_splat(x),
            first: x as u8,
            split: 0,
            tag: UNIFORM,
            binding: Binding::NONE,
        }
    }

    #[inline(always)]
    pub fn varying(mask: S::Mask) -> Self {
        Self {
            mask,
            first: 0,
            split: 0,
            tag: VARYING,
            binding: Binding::NONE,
        }
    }

    /// Its mask after an `AND` or an `OR` with a scalar.
    #[inline(always)]
    fn mask_with<const OP: u8>(&self, scalar: bool) -> S::Mask {
        if scalar == (OP == AND) {
            self.mask
        } else {
            S::mask_splat(scalar)
        }
    }

    #[inline(always)]
    pub fn logic<const OP: u8>(&self, other: &Self) -> Self {
        // A scalar test costs less than spreading it over the lanes.
        let mask = match (self.tag, other.tag) {
            (VARYING, UNIFORM) if const { OP != XOR } => self.mask_with::<OP>(other.first != 0),
            (UNIFORM, VARYING) if const { OP != XOR } => other.mask_with::<OP>(self.first != 0),
            _ => S::mask_binary::<OP>(&self.mask, &other.mask),
        };
        Self {
            mask,
            first: u8::binary::<OP>(self.first, other.first),
            split: self.split | other.split,
            tag: self.tag | other.tag,
            binding: Binding::NONE,
        }
    }

    #[inline(always)]
    pub fn not(&self) -> Self {
        Self {
            mask: S::mask_not(&self.mask),
            first: self.first ^ 1,
            ..*self
        }
    }
}

impl<S: Simd, P: Prim> Number<S, P> {
    const INTEGER: bool = !P::TYPE.is_float();

    #[inline(always)]
    pub fn uniform(x: P) -> Self {
        Self {
            vector: S::splat(x),
            first: x,
            step: P::NIL,
            dense: 0,
            tag: UNIFORM,
            binding: Binding::NONE,
        }
    }

    /// `first`, `first + 1` and so on.
    #[inline(always)]
    pub fn counting(first: P) -> Self {
        Self {
            vector: S::binary::<ADD, P>(&S::splat(first), &S::iota()),
            first,
            step: P::UNIT,
            dense: 0,
            tag: AFFINE,
            binding: Binding::NONE,
        }
    }

    #[inline(always)]
    pub fn varying(vector: S::Vector<P>) -> Self {
        Self {
            vector,
            first: P::NIL,
            step: P::NIL,
            dense: 0,
            tag: VARYING,
            binding: Binding::NONE,
        }
    }

    /// A result that is uniform if `tag` is, and is otherwise varying.
    #[inline(always)]
    fn opaque(vector: S::Vector<P>, first: P, tag: u32) -> Self {
        Self {
            vector,
            first,
            step: P::NIL,
            dense: 0,
            tag: if tag == UNIFORM { UNIFORM } else { VARYING },
            binding: Binding::NONE,
        }
    }

    /// Lane 0, unless it is varying.
    #[inline(always)]
    pub fn scalar(&self) -> P {
        if const { Self::INTEGER } {
            self.first
        } else {
            self.vector.as_ref()[0]
        }
    }

    #[inline(always)]
    fn last(&self) -> P {
        P::binary::<ADD>(self.first, P::from_unsigned(S::WIDTH as u64 - 1))
    }

    /// Whether it counts up by one.
    #[inline(always)]
    pub fn counts(&self) -> bool {
        self.tag == AFFINE && self.step == P::UNIT
    }

    /// For one that counts: whether its lanes may fall on both sides of `bound`, or on it.
    #[inline(always)]
    fn straddles<const OP: u8>(&self, bound: P) -> bool {
        if const { OP == EQ || OP == NE } {
            P::binary::<SUB>(bound, self.first).to_word() < S::WIDTH as u64
        } else {
            (self.last() < self.first)
                | (P::compare::<OP>(self.first, bound) != P::compare::<OP>(self.last(), bound))
        }
    }

    /// Operations that keep a count's shape in most groups, such as `i / 32` and `i.min(n)`.
    #[inline(always)]
    fn piecewise<const OP: u8>(&self, other: &Self) -> Option<Self> {
        let bound = other.first;
        if const { OP == MIN || OP == MAX } {
            let keep = (self.first < bound) == (OP == MIN);
            return (!self.straddles::<LT>(bound)).then_some(if keep { *self } else { *other });
        }
        let divisor = match OP {
            SHR => P::binary::<SHL>(P::UNIT, bound),
            AND => P::binary::<ADD>(bound, P::UNIT),
            _ => bound,
        };
        let width = P::from_unsigned(S::WIDTH as u64);
        if divisor < width || (OP == AND && P::binary::<AND>(divisor, bound) != P::NIL) {
            return None;
        }
        let rest = P::binary::<REM>(self.first, divisor);
        if self.first < P::NIL
            || self.last() < self.first
            || rest > P::binary::<SUB>(divisor, width)
        {
            return None;
        }
        Some(if const { OP == REM || OP == AND } {
            Self::counting(rest)
        } else {
            Self::uniform(P::binary::<DIV>(self.first, divisor))
        })
    }

    #[inline(always)]
    pub fn binary<const OP: u8>(&self, other: &Self) -> Self {
        let tag = self.tag | other.tag;
        if const { !Self::INTEGER } {
            return Self {
                vector: S::binary::<OP, P>(&self.vector, &other.vector),
                first: P::NIL,
                step: P::NIL,
                dense: 0,
                tag,
                binding: Binding::NONE,
            };
        }
        let first = P::binary::<OP>(self.first, other.first);
        if const { matches!(OP, DIV | REM) } && tag == UNIFORM {
            return Self::uniform(first);
        }
        if const { matches!(OP, DIV | REM | SHR | AND | MIN | MAX) }
            && self.counts()
            && other.tag == UNIFORM
            && let Some(result) = self.piecewise::<OP>(other)
        {
            return result;
        }
        let vector = S::binary::<OP, P>(&self.vector, &other.vector);
        let step = match OP {
            ADD | SUB => P::binary::<OP>(self.step, other.step),
            MUL | SHL if other.tag == UNIFORM => P::binary::<OP>(self.step, other.first),
            MUL if self.tag == UNIFORM => P::binary::<MUL>(self.first, other.step),
            _ => return Self::opaque(vector, first, tag),
        };
        Self {
            vector,
            first,
            step,
            dense: if OP == ADD {
                self.dense | other.dense
            } else {
                0
            },
            tag,
            binding: Binding::NONE,
        }
    }

    #[inline(always)]
    pub fn unary<const OP: u8>(&self) -> Self {
        let vector = S::unary::<OP, P>(&self.vector);
        if const { !Self::INTEGER } {
            Self { vector, ..*self }
        } else if const { OP == NEG } {
            Self {
                vector,
                first: P::unary::<NEG>(self.first),
                step: P::unary::<NEG>(self.step),
                ..*self
            }
        } else {
            Self::opaque(vector, P::unary::<OP>(self.first), self.tag)
        }
    }

    #[inline(always)]
    pub fn fused(&self, b: &Self, c: &Self) -> Self {
        Self::opaque(
            S::fused(&self.vector, &b.vector, &c.vector),
            P::NIL,
            if const { Self::INTEGER } {
                VARYING
            } else {
                self.tag | b.tag | c.tag
            },
        )
    }

    #[inline(always)]
    pub fn compare<const OP: u8>(&self, other: &Self) -> Truth<S> {
        let mut truth = Truth::varying(S::compare::<OP, P>(&self.vector, &other.vector));
        truth.first = P::compare::<OP>(self.scalar(), other.scalar()) as u8;
        if self.tag | other.tag == UNIFORM {
            truth.tag = UNIFORM;
        } else if const { Self::INTEGER } && self.counts() && other.tag == UNIFORM {
            (truth.tag, truth.split) = (AFFINE, self.straddles::<OP>(other.first) as u8);
        } else if const { Self::INTEGER } && other.counts() && self.tag == UNIFORM {
            let differ = if const { OP == EQ || OP == NE } {
                other.straddles::<EQ>(self.first)
            } else {
                (other.last() < other.first)
                    | (P::compare::<OP>(self.first, other.last()) as u8 != truth.first)
            };
            (truth.tag, truth.split) = (AFFINE, differ as u8);
        }
        truth
    }

    #[inline(always)]
    pub fn cast<B: Prim>(&self) -> Number<S, B> {
        // `i as f32` is common, and 64-bit lanes convert slowly.
        if const { Self::INTEGER && size_of::<P>() == 8 && !Number::<S, B>::INTEGER }
            && self.counts()
            && self.first.to_word() < 1 << 30
        {
            return Number::varying(S::cast::<i32, B>(
                &Number::<S, i32>::counting(self.first.cast()).vector,
            ));
        }
        let mut result = Number::opaque(
            S::cast::<P, B>(&self.vector),
            self.scalar().cast(),
            self.tag,
        );
        // Narrowing is exact modulo the new width. Widening is only right for lanes that do not wrap.
        if const { Self::INTEGER && Number::<S, B>::INTEGER }
            && self.tag == AFFINE
            && (const { size_of::<B>() <= size_of::<P>() }
                || (self.step == P::UNIT && self.first < self.last()))
        {
            (result.tag, result.step) = (AFFINE, self.step.cast());
        }
        result
    }

    #[inline(always)]
    pub fn reinterpret<B: Prim>(&self) -> Number<S, B> {
        if const { Self::INTEGER && Number::<S, B>::INTEGER } {
            return self.cast();
        }
        Number::opaque(
            S::reinterpret::<P, B>(&self.vector),
            B::from_word(self.scalar().to_word()),
            self.tag,
        )
    }

    #[inline(always)]
    pub fn select(condition: &Truth<S>, a: &Self, b: &Self) -> Self {
        let vector = S::select(&condition.mask, &a.vector, &b.vector);
        if condition.tag != UNIFORM {
            return Self::varying(vector);
        }
        let (first, step) = if condition.first != 0 {
            (a.first, a.step)
        } else {
            (b.first, b.step)
        };
        Self {
            vector,
            first,
            step,
            dense: 0,
            tag: a.tag | b.tag,
            binding: Binding::NONE,
        }
    }
}

/// `a && b` if `ALL`, and otherwise `a || b`.
#[inline(always)]
pub fn either<const ALL: bool, S: Simd>(a: &Truth<S>, b: &Truth<S>) -> Truth<S> {
    if const { ALL } {
        a.logic::<AND>(b)
    } else {
        a.logic::<OR>(b)
    }
}
