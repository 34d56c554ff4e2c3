//! Every operation and cast, on every type, with each pair of edge values.
//!
//! The random programs meet one such pair in one operation only now and then.

use std::fmt::Write;

use fastrand::Rng;
use isotach_compiler::ir::fold::{applies, ones};
use isotach_compiler::ir::prim::{Binary, Compare, Type, Unary};
use isotach_compiler::ir::print::lower;
use isotach_compiler::ir::{Leaf, Operand};

use crate::case::{Buffer, Case, Span};
use crate::launch::Machine;
use crate::numbers::{Column, float, wild};

/// The edge values of a type. The first few are those for which a constant gets code of its own.
pub fn edges(ty: Type) -> Vec<u64> {
    let (all, width) = (ones(ty), 8 * ty.size() as u64);
    let sign = all ^ all >> 1;
    if ty.is_float() {
        let [infinity, nan] = [f64::INFINITY, f64::NAN].map(|x| float(ty, x));
        let [two, three, half] = [2.0, 3.0, 0.5].map(|x| float(ty, x));
        let magnitudes = [
            0,
            infinity,
            nan,
            infinity + 1,
            two,
            three,
            1,
            infinity - 1,
            half,
        ];
        return magnitudes
            .iter()
            .flat_map(|&bits| [bits, bits | sign])
            .collect();
    }
    let small = [0, 1, -1, 2, -2, 7, -7, 10].map(|x: i64| x as u64);
    let large = [sign, sign - 1, sign + 1, (1 << 31) + 3, width, width - 1, 3];
    let exact = [1 << 32, (1 << 52) - 1, 1 << 52, (1 << 53) + 1];
    [&small[..], &large, &exact]
        .concat()
        .iter()
        .map(|bits| bits & all)
        .collect()
}

/// A case whose items load `v1` and `v2` from some pairs, and store what each expression gives.
fn case(ty: Type, pairs: &[[u64; 2]], expressions: &[(Type, String)]) -> Case {
    let (count, mut buffers) = (pairs.len(), Vec::new());
    let mut head = format!(
        "kernel operations: rank 1, {} words\n",
        expressions.len() + 2
    );
    let mut body = "item(v0: u64)\n".to_owned();
    let types = [ty, ty]
        .into_iter()
        .chain(expressions.iter().map(|one| one.0));
    for (memory, given) in types.enumerate() {
        let ty = if given == Type::Bool { Type::U8 } else { given };
        let (size, name, value) = (ty.size(), lower(ty), memory + 1);
        let place = format!("m{memory}[v0 * {size} + 0]");
        let columns = Column::of_structs(&[Leaf { offset: 0, ty }], size, count);
        let (mut bytes, access) = (
            vec![0; count * size],
            if memory < 2 { "read" } else { "write" },
        );
        writeln!(
            head,
            "m{memory}: {access}, {size} bytes each, buffer at word {memory}"
        )
        .unwrap();
        if memory < 2 {
            (0..count).for_each(|k| columns[0].set(&mut bytes, k, pairs[k][memory]));
            writeln!(body, "  v{value}: {name} = {place}").unwrap();
        } else {
            let (expression, stored) = (&expressions[memory - 2].1, value + 1000);
            writeln!(body, "  v{value}: {} = {expression}", lower(given)).unwrap();
            let copy = match given {
                Type::Bool => format!("v{value}, 1_u8, 0_u8"),
                _ => format!("true, v{value}, v{value}"),
            };
            writeln!(
                body,
                "  v{stored}: {name} = select {copy}\n  {place}: {name} = v{stored}"
            )
            .unwrap();
        }
        buffers.push(Buffer {
            memory,
            word: memory,
            bytes,
            columns,
            origin: 0,
            writers: Vec::new(),
        });
    }
    Case {
        program: (head + &body).parse().unwrap(),
        span: Span {
            first: vec![0],
            count,
            rows: 1,
        },
        words: vec![0; buffers.len()],
        numbers: Vec::new(),
        buffers,
        scratch: 0,
    }
}

fn test(ty: Type, pairs: &[[u64; 2]], expressions: &[(Type, String)]) {
    let (case, mut machine) = (case(ty, pairs, expressions), Machine::default());
    machine.tests_every_form = true;
    if let Err(flaw) = machine.test(&case, 0) {
        panic!("{flaw}\n{}\n{pairs:x?}", case.program);
    }
}

/// Every operation on two operands of a type.
pub fn binaries(ty: Type, a: &str, b: &str) -> Vec<(Type, String)> {
    use Binary::{And, Or, Shl, Shr, Xor};
    let applies = |op: &&Binary| !ty.is_float() || !matches!(op, And | Or | Xor | Shl | Shr);
    let operations = Binary::ALL.iter().filter(applies).map(|op| (ty, lower(op)));
    let tests = Compare::ALL.iter().map(|op| (Type::Bool, lower(op)));
    (operations.chain(tests))
        .map(|(ty, op)| (ty, format!("{op} {a}, {b}")))
        .collect()
}

fn pairs_of(values: &[u64]) -> Vec<[u64; 2]> {
    (values.iter())
        .flat_map(|&a| values.iter().map(move |&b| [a, b]))
        .collect()
}

#[test]
fn each_operation_on_one_number() {
    let mut rng = Rng::with_seed(0);
    for &ty in &Type::ALL[1..] {
        let values = edges(ty)
            .into_iter()
            .chain((0..1000).map(|_| wild(&mut rng, ty)));
        let operations = Unary::ALL.iter().filter(|&&op| applies(op, ty));
        let operations = operations.map(|op| (ty, format!("{} v1", lower(op))));
        let casts = Type::ALL[1..].iter().map(|&to| (to, "cast v1".to_owned()));
        let pairs: Vec<[u64; 2]> = values.map(|bits| [bits, 0]).collect();
        test(ty, &pairs, &operations.chain(casts).collect::<Vec<_>>());
    }
}

#[test]
fn a_float_goes_through_each_integer_type_and_back() {
    for ty in [Type::F32, Type::F64] {
        let ends = [8, 16, 32, 52, 64].map(|bit| float(ty, 2f64.powi(bit)));
        let near = ends.into_iter().flat_map(|end| [end - 1, end, end + 1]);
        let pairs = Vec::from_iter(edges(ty).into_iter().chain(near).map(|bits| [bits, 0]));
        for &through in Type::ALL.iter().filter(|it| it.is_integer()) {
            test(
                ty,
                &pairs,
                &[(through, "cast v1".into()), (ty, "cast v3".into())],
            );
        }
    }
}

#[test]
fn each_operation_on_two_numbers() {
    for &ty in &Type::ALL[1..] {
        let (mut values, mut expressions) = (edges(ty), binaries(ty, "v1", "v2"));
        expressions.extend(ty.is_float().then(|| (ty, "fused v1, v2, v1".to_owned())));
        test(ty, &pairs_of(&values), &expressions);
        // Wide integers are divided as floats if all the lanes are small enough.
        if matches!(ty, Type::I64 | Type::U64) {
            for limit in [1 << 54, 1 << 52] {
                values.retain(|&bits| bits < limit);
                test(ty, &pairs_of(&values), &expressions[3..5]);
            }
        }
    }
}

#[test]
fn each_operation_with_a_constant() {
    for &ty in &Type::ALL[1..] {
        let pairs: Vec<[u64; 2]> = edges(ty).into_iter().map(|bits| [bits, 0]).collect();
        for (k, &[bits, _]) in pairs[..12].iter().enumerate() {
            let constant = Operand::Constant(ty, bits).to_string();
            let mut expressions = binaries(ty, "v1", &constant);
            if k < 4 {
                expressions.extend(binaries(ty, &constant, "v1"));
            }
            test(ty, &pairs, &expressions);
        }
    }
}

/// A quotient by a number that all lanes share is found with a product, which is closest to wrong beside a multiple.
#[test]
fn division_by_one_number_is_exact_beside_its_multiples() {
    let mut rng = fastrand::Rng::with_seed(1);
    for ty in [Type::U32, Type::I32, Type::I16, Type::U8] {
        let random = (0..32).map(|shift| u64::from(rng.u32(..) >> shift) & ones(ty));
        for by in edges(ty).into_iter().chain(random) {
            let most = [ones(ty), ones(ty) >> 1].map(|limit| limit / by.max(1) * by);
            let multiples = [0, by, 49 * by, most[0], most[1]].map(|it| [it, it.wrapping_neg()]);
            let beside = |&it: &u64| [-1, 0, 1].map(|step| it.wrapping_add_signed(step));
            let dividends = multiples.as_flattened().iter().flat_map(beside);
            let pairs = Vec::from_iter(dividends.map(|it| [it & ones(ty), by]));
            let mut expressions = vec![(ty, format!("m1[0 * {} + 0]", ty.size()))];
            for divisor in ["v3".to_owned(), Operand::Constant(ty, by).to_string()] {
                expressions.extend(["div", "rem"].map(|op| (ty, format!("{op} v1, {divisor}"))));
            }
            test(ty, &pairs, &expressions);
        }
    }
}
