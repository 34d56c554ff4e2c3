//! What the back ends' tests share.

use std::fmt::Write;

use super::code::{Class, Kind, Op};
use super::{Image, Location, Placed};
use crate::ir::prim::{Binary, Compare, Type, Unary};
use crate::{Form, Isa, Kernel, Options};

/// An instruction, as text for its operands, and what a decoder must make of its code.
///
/// The text is like `v=vv`, or `=g-gg*4` with a scale. It has a letter for the result and for each
/// input: `g`, `v` or `k` for a register of that class, `-` for none, `o` or `a` for the register of
/// the result or of the first input, and `F` for the frame's address. With the instruction's
/// immediate, `f` and `d` are places in the frame and in the data, and `i` is a number.
pub type Case = (Op, Kind, &'static str, i64, &'static str);

/// The instruction of a case, given which register of a class the result and each input have.
pub fn placed(case: &Case, register: impl Fn(Class, usize) -> u8) -> Placed {
    let &(op, kind, operands, immediate, _) = case;
    let (operands, scale) = operands.split_once('*').unwrap_or((operands, "1"));
    let (out, ins) = operands.split_once('=').unwrap();
    let mut places = [Location::None; 5];
    for (k, letter) in format!("{out:-<1}{ins}").chars().enumerate() {
        let own = |class| Location::Register(class, register(class, k));
        places[k] = match letter {
            'g' => own(Class::General),
            'v' => own(Class::Vector),
            'k' => own(Class::Mask),
            'o' => places[0],
            'a' => places[1],
            'F' => Location::FrameAddress,
            'f' => Location::Frame(immediate as i32),
            'd' => Location::Data(immediate as i32),
            'i' => Location::Immediate(immediate as u64),
            _ => Location::None,
        };
    }
    let [out, ins @ ..] = places;
    Placed {
        op,
        kind,
        out,
        ins,
        immediate,
        scale: scale.parse().unwrap(),
        memory: 0,
        is_cold: false,
    }
}

/// Fails with the first of some differences, if there are any.
pub fn assert_none(mut differences: Vec<String>) {
    let count = differences.len();
    differences.truncate(80);
    assert!(count == 0, "{count} differ:\n{}", differences.join("\n"));
}

fn name(of: impl std::fmt::Debug) -> String {
    format!("{of:?}").to_lowercase()
}

/// A kernel that stores the result of each operation on a type: in a row, under a mask and scattered.
fn every_operation_on(ty: Type) -> String {
    let (own, size) = (name(ty), ty.size());
    let mut results = vec![(ty, "select v4, v1, v3".to_owned())];
    for &op in Binary::ALL {
        use Binary::*;
        if ty.is_integer() || matches!(op, Add | Sub | Mul | Div | Min | Max) {
            results.push((ty, format!("{} v1, v3", name(op))));
            results.push((ty, format!("{} v1, 7_{own}", name(op))));
        }
    }
    for &op in Unary::ALL {
        use Unary::*;
        let is_for_floats = matches!(op, Sqrt | Floor | Ceil | Trunc | RoundEven);
        if op == Neg || op == Abs && ty.is_signed() || op != Abs && is_for_floats == ty.is_float() {
            results.push((ty, format!("{} v1", name(op))));
        }
    }
    results.extend(ty.is_float().then(|| (ty, "fused v1, v3, v1".to_owned())));
    results.extend(
        Compare::ALL
            .iter()
            .map(|op| (Type::Bool, format!("{} v1, v3", name(op)))),
    );
    results.extend(
        Type::ALL[1..]
            .iter()
            .filter(|&&to| to != ty)
            .map(|&to| (to, "cast v1".to_owned())),
    );

    let mut memories =
        format!("kernel every: rank 1, 200 words\nm0: read, {size} bytes each, buffer at word 0\n");
    let mut body = format!(
        "item(v0: u64)\n  v1: {own} = m0[v0 * {size} + 0]\n  v2: u64 = cast v1\n  \
         v3: {own} = m0[v2 * {size} + 0]\n  v4: bool = lt v1, v3\n"
    );
    if ty == Type::U64 {
        body = body.replace("cast v1", "add v1, 1");
    }
    for (k, (mut result, expression)) in (1..).zip(results) {
        let mut value = 10 * k;
        writeln!(body, "  v{value}: {} = {expression}", name(result)).unwrap();
        if result == Type::Bool {
            writeln!(body, "  v{}: {own} = select v{value}, v3, v1", value + 1).unwrap();
            (result, value) = (ty, value + 1);
        }
        let (start, element) = [("", "v0"), ("if v4\n    ", "v0"), ("", "v2")][k % 3];
        let (stored, size) = (name(result), result.size());
        writeln!(
            memories,
            "m{k}: write, {size} bytes each, buffer at word {}",
            2 * k
        )
        .unwrap();
        writeln!(
            body,
            "  {start}m{k}[{element} * {size} + 0]: {stored} = v{value}"
        )
        .unwrap();
    }
    memories + &body
}

/// Code for every operation on every type, in scalars and in lanes.
pub fn every_operation(isa: Isa) -> Vec<Image> {
    let mut images = Vec::new();
    for &ty in &Type::ALL[1..] {
        let kernel = Kernel::new(every_operation_on(ty).parse().unwrap());
        for form in [Form::Scalar, Form::Lanes] {
            let options = Options {
                streams: ty.is_signed(),
                prefetches: true,
                ..Options::new(isa, form)
            };
            images.push(kernel.span(&options).image);
        }
    }
    images
}
