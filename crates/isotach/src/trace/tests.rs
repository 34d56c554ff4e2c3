//! What a trace looks like. `tests/translation` checks what it does.

use isotach_compiler::ir::{Expression, Operand, Place, Program, Statement, Value, visit};

use super::trace;
use crate::__private::{Body, Exec, Items, Slice, Val};
use crate::lang::prim::{Binary, Type};
use crate::prelude::*;

/// The trace of a kernel that sums this function of its index and a slice.
macro_rules! traced {
    ($($function:tt)*) => {{
        #[portable]
        $($function)*

        struct Kernel;

        // SAFETY: it has no output.
        unsafe impl Body for Kernel {
            const NAME: &'static str = "sample";
            const RANK: usize = 1;
            const TEAM: bool = false;
            const FAST_MATH: bool = false;
            const REDUCES: bool = true;

            type Out = f32;
            type Reducer = Sum;

            unsafe fn run<E: Exec, I: Items<E, f32>>(cx: &mut E, items: I) -> I::Done {
                // SAFETY: only the tracer runs this, and it reads no argument block.
                let x = unsafe { Slice::<f32>::__unpack(&mut 0, cx) };
                items.each(cx, |index, cx| item::twin(&index[0], &x, cx))
            }
        }

        _ = item;
        trace::<Kernel>(crate::lang::range::RangeKind::Dense).unwrap()
    }};
}

#[allow(
    clippy::needless_range_loop,
    reason = "the tests are of a loop that indexes"
)]
fn prefix_sum() -> Program {
    traced!(
        fn item(i: usize, x: &[f32]) -> f32 {
            if i >= x.len() {
                return 0.5 * 3.0;
            }
            let (mut sum, unused) = (0.0, i * i);
            for k in 0..i {
                sum += x[k] * x[k];
            }
            _ = unused;
            sum
        }
    )
}

#[test]
fn a_trace_is_folded_tidy_and_readable() {
    let expected = "\
kernel sample: rank 1, 2 words
m0: read, 4 bytes each, buffer at word 0
reduce (f32 at 0) of 4 bytes from f0 by f1
f0 identity()
  give 0.0_f32
f1 join(v0: f32, v1: f32)
  v2: f32 = add v0, v1
  give v2
item(v0: u64) with l0: f32, l1: f32, l2: u64
  v1: u64 = word 1
  l0 = 0.0_f32
  v2: bool = ge v0, v1
  if v2
    l0 = 1.5_f32
  else
    l1 = 0.0_f32
    l2 = 0
    loop b0
      v3: u64 = l2
      v4: bool = lt v3, v0
      unless v4
        break b0
      v5: u64 = add v3, 1
      l2 = v5
      v6: bool = lt v3, v1
      check v6 or index \"x\", v3, v1
      v7: f32 = m0[v3 * 4 + 0]
      v8: f32 = mul v7, v7
      v9: f32 = l1
      v10: f32 = add v9, v8
      l1 = v10
    v11: f32 = l1
    l0 = v11
  v12: f32 = l0
  give v12
";
    let found = prefix_sum().to_string();
    assert!(found == expected, "{found}");
}

#[test]
fn the_hash_follows_what_is_computed_and_not_where_it_is_written() {
    let hashes = [
        traced!(
            fn item(i: usize, x: &[f32]) -> f32 {
                x[i] * 2.0
            }
        ),
        traced!(
            fn item(k: usize, x: &[f32]) -> f32 {
                let two = 1.0 + 1.0;
                x[k] * two
            }
        ),
        traced!(
            fn item(i: usize, x: &[f32]) -> f32 {
                x[i] * 2.5
            }
        ),
        traced!(
            fn item(i: usize, _x: &[f32]) -> f32 {
                [1.0, 2.0, 3.0, 4.0, 5.0][i]
            }
        ),
        traced!(
            fn item(i: usize, _x: &[f32]) -> f32 {
                [1.0, 2.0, 3.0, 4.0, 6.0][i]
            }
        ),
    ]
    .map(|program| program.hash());
    assert_eq!(hashes[0], hashes[1]);
    assert_ne!(hashes[0], hashes[2]);
    assert_ne!(hashes[3], hashes[4]);
}

#[test]
fn a_large_function_is_traced_into_one_copy() {
    let program = traced!(
        fn item(i: usize, x: &[f32]) -> f32 {
            x[i].ln() + x[0].ln() + 2f32.ln()
        }
    );
    let mut called = Vec::new();
    visit::walk(&program.item.region.body, &mut |statement| {
        if let Statement::Call { function, .. } = statement {
            called.push(*function);
        }
    });
    assert!(matches!(called[..], [a, b] if a == b), "{program}");
}

#[test]
fn the_validator_finds_each_kind_of_flaw() {
    let value = |id, ty| Value { id, ty };
    let (index, one) = (
        Operand::Value(value(0, Type::U64)),
        Operand::Constant(Type::F32, 1),
    );
    let place = Place {
        memory: 0,
        element: index,
        size: 4,
        leaf: 0,
    };
    let new = |expression| Statement::Let(value(99, Type::F32), expression);
    let flaws = [
        (Statement::Break(0), "nothing to leave"),
        (Statement::Store(place, one), "read-only"),
        (Statement::Release(0), "whole team"),
        (
            Statement::Let(value(1, Type::U64), Expression::Word(1)),
            "defined twice",
        ),
        (new(Expression::Word(2)), "wrong types"),
        (
            new(Expression::Binary(Binary::Add, one, index)),
            "wrong types",
        ),
        (
            new(Expression::Binary(
                Binary::Add,
                one,
                Operand::Value(value(7, Type::F32)),
            )),
            "out of its scope",
        ),
        (
            new(Expression::Load(Type::F32, Place { leaf: 4, ..place })),
            "past its element",
        ),
        (
            new(Expression::Load(Type::F32, Place { memory: 1, ..place })),
            "memory is missing",
        ),
    ];
    for (statement, words) in flaws {
        let mut program = prefix_sum();
        program.item.region.body.push(statement);
        let flaw = program.verify().unwrap_err();
        assert!(flaw.contains(words), "{flaw}");
    }
}

/// The statements in the item's loops, and in what follows them.
fn work(program: &Program) -> usize {
    let body = &program.item.region.body;
    let first = body.iter().position(Statement::is_loop).unwrap();
    visit::size(&body[first..])
}

#[test]
fn an_element_costs_the_same_however_large_its_array() {
    static GRID: [[f32; 60]; 60] = [[1.5; 60]; 60];

    let programs = [
        traced!(
            fn item(i: usize, x: &[f32]) -> f32 {
                let mut cube = [[[0.0; 12]; 12]; 12];
                for k in 0..i {
                    cube[k / 3][k / 5][k] += x[k];
                }
                cube[1][i][i]
            }
        ),
        traced!(
            fn item(i: usize, x: &[f32]) -> f32 {
                let mut seen: [Option<f32>; 200] = [None; 200];
                for k in 0..i {
                    seen[k] = seen[k / 2].or(Some(x[k]));
                }
                seen[i].unwrap_or(0.0)
            }
        ),
        traced!(
            fn item(i: usize, _x: &[f32]) -> f32 {
                (0..i).map(|k| GRID[k / 2][k]).sum::<f32>()
            }
        ),
    ];
    for program in programs {
        assert!(work(&program) < 60, "{program}");
    }
}
