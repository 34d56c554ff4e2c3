//! Short ways to write the IR, for passes that write much of it.

use crate::ir::prim::{Binary, Compare, Rmw, Type, Unary};
use crate::ir::{
    Access, Builder, Builtin, Expression, Memory, Operand, Origin, Place, Statement, intern,
};

/// Computes nested operations of [`ops`], as in `ir!(b, add(mul(tile, 32), lane))`. An argument
/// is a name, a number, or any expression in braces.
macro_rules! ir {
    ($b:ident, $op:ident($($argument:tt $(($($inner:tt)*))?),*)) => {{
        #[allow(unused_braces)]
        let arguments = ($(ir!($b, $argument $(($($inner)*))?),)*);
        $crate::lower::threads::write::ops::$op($b, arguments)
    }};
    ($b:ident, $leaf:tt) => { $leaf };
}
pub(super) use ir;

/// An operand, or a number that takes the type of the operand beside it.
pub trait Term: Copy {
    /// It as an operand of this type.
    fn of(self, ty: Type) -> Operand;
}

impl Term for Operand {
    fn of(self, _: Type) -> Operand {
        self
    }
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Term for $number {
            fn of(self, ty: Type) -> Operand {
                Operand::Constant(ty, self as u64 & crate::ir::fold::ones(ty))
            }
        }
    )*};
}
numbers!(i32 u32 u64 usize);

/// A `U32`.
pub fn small(number: impl Term) -> Operand {
    number.of(Type::U32)
}

/// A float of either type.
pub fn float(ty: Type, x: f64) -> Operand {
    match ty {
        Type::F32 => Operand::Constant(ty, (x as f32).to_bits().into()),
        _ => Operand::Constant(ty, x.to_bits()),
    }
}

/// The unsigned integer of a type's size.
pub fn unsigned(ty: Type) -> Type {
    match ty.size() {
        1 => Type::U8,
        2 => Type::U16,
        4 => Type::U32,
        _ => Type::U64,
    }
}

/// The operations of [`ir`].
pub mod ops {
    use super::*;

    macro_rules! operations {
        ($kind:ident: $($name:ident $op:ident)*) => {$(
            pub fn $name(b: &mut Builder, (x, y): (Operand, impl Term)) -> Operand {
                b.compute(Expression::$kind($kind::$op, x, y.of(x.ty())))
            }
        )*};
    }
    operations!(Binary: add Add sub Sub mul Mul div Div rem Rem and And or Or xor Xor shl Shl shr Shr min Min max Max);
    operations!(Compare: lt Lt le Le gt Gt ge Ge eq Eq ne Ne);

    macro_rules! unary {
        ($($name:ident $op:ident)*) => {$(
            pub fn $name(b: &mut Builder, (x,): (Operand,)) -> Operand {
                b.compute(Expression::Unary(Unary::$op, x))
            }
        )*};
    }
    unary!(not Not abs Abs floor Floor ones CountOnes leading LeadingZeros trailing TrailingZeros);

    pub fn select(b: &mut Builder, (c, x, y): (Operand, Operand, impl Term)) -> Operand {
        b.select(c, x, y.of(x.ty()))
    }

    pub fn cast(b: &mut Builder, (ty, x): (Type, Operand)) -> Operand {
        b.cast(ty, x)
    }

    /// `x as u32`.
    pub fn low(b: &mut Builder, (x,): (Operand,)) -> Operand {
        b.cast(Type::U32, x)
    }

    /// `x as u64`.
    pub fn long(b: &mut Builder, (x,): (Operand,)) -> Operand {
        b.cast(Type::U64, x)
    }

    /// A number's bits, as an unsigned integer. A `Bool`'s are a `U32`.
    pub fn bits(b: &mut Builder, (x,): (Operand,)) -> Operand {
        match x.ty() {
            Type::Bool => b.select(x, small(1), small(0)),
            ty => b.compute(Expression::Reinterpret(unsigned(ty), x)),
        }
    }

    /// The number with the low bits of an unsigned integer.
    pub fn of_bits(b: &mut Builder, (ty, bits): (Type, Operand)) -> Operand {
        if ty == Type::Bool {
            return ne(b, (bits, 0));
        }
        let bits = b.cast(unsigned(ty), bits);
        b.compute(Expression::Reinterpret(ty, bits))
    }

    pub fn get(b: &mut Builder, (local,): (usize,)) -> Operand {
        b.get(local)
    }

    pub fn word(b: &mut Builder, (word,): (usize,)) -> Operand {
        b.compute(Expression::Word(word))
    }

    pub fn builtin(b: &mut Builder, (builtin,): (Builtin,)) -> Operand {
        b.compute(Expression::Builtin(builtin))
    }

    /// The quotient, rounded up, of numbers whose sum does not wrap.
    pub fn div_ceil(b: &mut Builder, (x, y): (Operand, usize)) -> Operand {
        ir!(b, div(add(x, { y - 1 }), y))
    }
}

/// A memory that is taken as an array of one type.
#[derive(Clone, Copy)]
pub struct Array {
    /// The memory.
    pub memory: usize,
    /// The type of an element.
    pub ty: Type,
}

impl Array {
    /// A new one in the group's local memory.
    pub fn local(b: &mut Builder, ty: Type, length: usize) -> Self {
        let memory = b.memory(Origin::Group(length), ty.size());
        Self { memory, ty }
    }

    /// The status.
    pub fn status(b: &mut Builder, access: Access) -> Self {
        let (origin, ty) = (Origin::Status, Type::U32);
        let status = Memory {
            origin,
            access,
            element: ty.size(),
        };
        let memory = intern(&mut b.program.memories, status);
        Self { memory, ty }
    }

    fn place(self, b: &mut Builder, index: impl Term) -> Place {
        Place {
            memory: self.memory,
            element: b.cast(Type::U64, index.of(Type::U64)),
            size: self.ty.size(),
            leaf: 0,
        }
    }

    /// Reads an element.
    pub fn load(self, b: &mut Builder, index: impl Term) -> Operand {
        let place = self.place(b, index);
        b.compute(Expression::Load(self.ty, place))
    }

    /// Writes an element.
    pub fn store(self, b: &mut Builder, index: impl Term, value: impl Term) {
        let place = self.place(b, index);
        b.store(place, value.of(self.ty));
    }

    /// Changes an element, and gives what it was.
    pub fn change(self, b: &mut Builder, op: Rmw, index: impl Term, by: impl Term) -> Operand {
        let (place, by) = (self.place(b, index), by.of(self.ty));
        b.compute(Expression::Atomic(op, place, by, by))
    }
}

/// A local for each leaf of a value.
#[derive(Clone)]
pub struct Variables(Vec<usize>);

impl Variables {
    /// New ones, which hold zeros.
    pub fn new(b: &mut Builder, types: impl IntoIterator<Item = Type>) -> Self {
        Self(types.into_iter().map(|ty| b.variable(0.of(ty))).collect())
    }

    /// Reads them.
    pub fn get(&self, b: &mut Builder) -> Vec<Operand> {
        self.0.iter().map(|&local| b.get(local)).collect()
    }

    /// Writes to them.
    pub fn set(&self, b: &mut Builder, values: &[Operand]) {
        (self.0.iter().zip(values)).for_each(|(&local, &value)| b.set(local, value));
    }
}

/// Leaves a block or a loop if a condition holds, after doing something. The test is written even
/// if it is a constant, since only a block's last statement can be a `Break`.
pub fn leave_if(
    b: &mut Builder,
    condition: Operand,
    label: usize,
    before: impl FnOnce(&mut Builder),
) {
    let mut then = b.nested(before);
    then.push(Statement::Break(label));
    b.push(Statement::If {
        condition,
        then,
        otherwise: Vec::new(),
    });
}

/// Adds a `Block`, whose code is given its label.
pub fn labelled(b: &mut Builder, write: impl FnOnce(&mut Builder, usize)) {
    let label = b.label();
    let body = b.nested(|b| write(b, label));
    b.push(Statement::Block { label, body });
}

/// Adds a `Loop`, whose code is given its label.
pub fn forever(b: &mut Builder, write: impl FnOnce(&mut Builder, usize)) {
    let label = b.label();
    let body = b.nested(|b| write(b, label));
    b.push(Statement::Loop { label, body });
}

/// Adds a loop from one number up to another, by a step that need not be a constant.
pub fn stride(
    b: &mut Builder,
    (from, to): (Operand, Operand),
    step: Operand,
    body: impl FnOnce(&mut Builder, Operand),
) {
    let counter = b.variable(from);
    let test = |b: &mut Builder| {
        let now = b.get(counter);
        (b.lt(now, to), now)
    };
    b.repeat(test, |b, now| {
        body(b, now);
        let next = b.add(now, step);
        b.set(counter, next);
    });
}

/// The indices of a position in row-major order. The first extent is not needed.
pub fn coordinates(b: &mut Builder, mut position: Operand, extents: &[Operand]) -> Vec<Operand> {
    let mut indices = Vec::new();
    for &extent in extents[1..].iter().rev() {
        let outer = b.div(position, extent);
        indices.insert(0, ir!(b, sub(position, mul(outer, extent))));
        position = outer;
    }
    indices.insert(0, position);
    indices
}

/// The product of two `U64`s, or the highest `U64` if that is less.
pub fn saturating_product(b: &mut Builder, x: Operand, y: Operand) -> Operand {
    let (product, most) = (b.mul(x, y), u64::MAX.of(Type::U64));
    if y.bits().is_some() {
        return ir!(b, select(and(lt(div(most, y), x), ne(y, 0)), most, product));
    }
    let (result, is_large) = (b.variable(product), ir!(b, ne(shr(or(x, y), 32), 0)));
    b.when(is_large, |b| {
        let exact = ir!(b, select(and(lt(div(most, y), x), ne(y, 0)), most, product));
        b.set(result, exact);
    });
    b.get(result)
}
