//! What a kernel can say.
//!
//! What a twin calls is `#[inline]`, so a debug build compiles it once for each type and not at each
//! call. Only the small steps inside those functions are `#[inline(always)]`.

/// Calls a macro with the type names and field numbers of each size of tuple.
macro_rules! for_each_tuple {
    ($apply:ident) => {
        $apply! {
            ()
            (A 0)
            (A 0, B 1)
            (A 0, B 1, C 2)
            (A 0, B 1, C 2, D 3)
            (A 0, B 1, C 2, D 3, G 4)
            (A 0, B 1, C 2, D 3, G 4, H 5)
            (A 0, B 1, C 2, D 3, G 4, H 5, I 6)
            (A 0, B 1, C 2, D 3, G 4, H 5, I 6, J 7)
            (A 0, B 1, C 2, D 3, G 4, H 5, I 6, J 7, K 8)
            (A 0, B 1, C 2, D 3, G 4, H 5, I 6, J 7, K 8, L 9)
            (A 0, B 1, C 2, D 3, G 4, H 5, I 6, J 7, K 8, L 9, M 10)
            (A 0, B 1, C 2, D 3, G 4, H 5, I 6, J 7, K 8, L 9, M 10, O 11)
        }
    };
}

pub mod atomic;
pub mod body;
pub mod callable;
pub mod calls;
pub mod compare;
#[cfg(feature = "num-complex")]
pub mod complex;
pub mod compound;
pub mod convert;
pub mod deposit;
pub mod exec;
pub mod fault;
pub mod fields;
pub mod hiding;
pub mod host;
pub mod identity;
pub mod index;
pub mod interval;
pub mod iterate;
pub mod leaves;
pub mod lookup;
pub mod math;
pub mod memory;
pub mod message;
pub mod methods;
pub mod missing;
pub mod operands;
pub mod ops;
pub mod order;
pub mod overlap;
pub mod ownership;
pub mod part;
pub mod print;
pub mod range;
pub mod reducer;
pub mod rows;
pub mod scalar;
pub mod sealed;
pub mod segments;
pub mod sequence;
mod serial_team;
pub mod slices;
mod sort;
pub mod surface;
pub mod team;
pub mod value;
pub mod variants;

pub use isotach_compiler::ir::prim;
pub use value::Element;
