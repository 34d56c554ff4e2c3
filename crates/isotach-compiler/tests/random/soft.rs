//! Floats in software, against the processor's own.
//!
//! Each operation is compiled twice, as it is and after the pass, and both routines run on the same
//! operands. `ISOTACH_SOFT=COUNT` sets how many each gets.

use std::fmt::Write;

use fastrand::Rng;
use isotach_compiler::ir::Program;
use isotach_compiler::ir::fold::{applies, ones};
use isotach_compiler::ir::prim::{Type, Unary};
use isotach_compiler::ir::print::lower;
use isotach_compiler::{Compiled, Form, Isa, Kernel, Options, Outcome, parameters, soft};

use crate::generate::generate;
use crate::launch::Machine;
use crate::numbers::{float, is_nan, wild};
use crate::operations::{binaries, edges};

const FLOATS: [Type; 2] = [Type::F32, Type::F64];
/// The operands of one call of a routine.
const BATCH: usize = 1 << 15;

/// A program that reads `v1`, `v2` and `v3` from the low bytes of three words, and writes a word for
/// each expression.
fn program(ty: Type, expressions: &[(Type, String)]) -> Program {
    let (name, size) = (lower(ty), 8 * expressions.len());
    let mut text = format!(
        "kernel soft: rank 1, 2 words\n\
         m0: read, 24 bytes each, buffer at word 0\n\
         m1: write, {size} bytes each, buffer at word 1\n\
         item(v0: u64)\n"
    );
    for k in 0..3 {
        writeln!(text, "  v{}: {name} = m0[v0 * 24 + {}]", k + 1, 8 * k).unwrap();
    }
    for (k, (given, expression)) in expressions.iter().enumerate() {
        let (value, stored) = (10 + 2 * k, 11 + 2 * k);
        let (ty, copy) = match given {
            Type::Bool => (lower(Type::U8), format!("v{value}, 1_u8, 0_u8")),
            _ => (lower(given), format!("true, v{value}, v{value}")),
        };
        writeln!(text, "  v{value}: {} = {expression}", lower(given)).unwrap();
        writeln!(text, "  v{stored}: {ty} = select {copy}").unwrap();
        writeln!(text, "  m1[v0 * {size} + {}]: {ty} = v{stored}", 8 * k).unwrap();
    }
    text.parse().unwrap()
}

/// Three floats, which often lie where an operation is hard to get right.
fn floats(rng: &mut Rng, ty: Type) -> [u64; 3] {
    let (fraction, fields) = if ty == Type::F32 {
        (23, 256)
    } else {
        (52, 2048)
    };
    let (sign, bias) = (ones(ty) ^ ones(ty) >> 1, fields / 2 - 1);
    let with_field = |rng: &mut Rng, field: i64| {
        // Short significands give exact results and ties, and runs of ones give long carries.
        let mask = (1u64 << fraction) - 1;
        let bits = match rng.u32(..4) {
            0 => rng.u64(..) << rng.u32(..=fraction),
            1 => (mask << rng.u32(..fraction)) ^ (mask << rng.u32(..=fraction)) ^ rng.u64(..2),
            _ => rng.u64(..),
        };
        let field = field.clamp(0, fields - 2) as u64;
        rng.u64(..) & sign | field << fraction | bits & mask
    };
    let near = |rng: &mut Rng| rng.i64(-64..=64) >> rng.u32(..6);
    let first = [0, bias, fields, rng.i64(0..fields)][rng.usize(..4)] + near(rng);
    let first = first.clamp(0, fields - 2);
    // A sum cancels, or a product or a quotient is about to underflow or overflow.
    let end = [0, fields][rng.usize(..2)];
    let second = [first, end + bias - first, first + bias - end, bias][rng.usize(..4)] + near(rng);
    let third = first + second - bias + 2 * near(rng);
    let [mut a, mut b, mut c] = [first, second, third].map(|field| with_field(rng, field));
    let number = |bits: u64| match ty {
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    };
    let nudged = |rng: &mut Rng, x| float(ty, x).wrapping_add(rng.i64(-2..=2) as u64) & ones(ty);
    match rng.u32(..16) {
        0 => return [(); 3].map(|()| wild(rng, ty)),
        1 => a = wild(rng, ty),
        2 => b = wild(rng, ty),
        3 => c = wild(rng, ty),
        4 | 5 => c = nudged(rng, -number(a) * number(b)),
        6 => b = nudged(rng, -number(a)),
        7 => a = nudged(rng, number(a) * number(a)),
        8 => a = nudged(rng, number(a) * number(b)),
        _ => {}
    }
    [a, b, c]
}

/// Every triple of edge values, and then random operands.
fn operands(ty: Type) -> impl Iterator<Item = [u64; 3]> {
    let (edges, mut rng) = (edges(ty), Rng::with_seed(ty as u64));
    let (n, count) = (edges.len(), std::env::var("ISOTACH_SOFT"));
    let count = count.map_or(BATCH, |count| {
        count.parse().expect("ISOTACH_SOFT is a count")
    });
    let is_float = ty.is_float();
    let triples = (0..if is_float { n * n * n } else { n })
        .map(move |k| [k % n, k / n % n, k / n / n].map(|place| edges[place]));
    triples.chain((0..count).map(move |_| match is_float {
        true => floats(&mut rng, ty),
        false => [wild(&mut rng, ty), 0, 0],
    }))
}

fn compile(program: Program, form: Form) -> Compiled {
    let isa = Isa::ALL.into_iter().rfind(|isa| isa.is_available());
    Kernel::new(program).span(&Options::new(isa.expect("there is a back end"), form))
}

fn run(machine: &mut Machine, routine: &Compiled, inputs: &[[u64; 3]], outputs: &mut [u64]) {
    let words = [
        inputs.as_ptr().expose_provenance(),
        outputs.as_mut_ptr().expose_provenance(),
    ];
    let mut given = [0; parameters::TOTAL];
    (given[parameters::COUNT], given[parameters::ROWS]) = (inputs.len(), 1);
    let outcome = machine.call(routine, words.as_ptr().expose_provenance(), &given, false);
    assert_eq!(outcome, Ok(Outcome::Done));
}

/// Compares the expressions in hardware with the same once the `soft` types are gone.
fn compare(ty: Type, expressions: &[(Type, String)], soft: &[Type]) {
    let hard = program(ty, expressions);
    let softened = soft::floats(hard.clone(), soft, false);
    softened.verify().unwrap();
    assert!(soft::uses(&hard, soft) && !soft::uses(&softened, soft));
    let routines = [compile(hard, Form::Lanes), compile(softened, Form::Scalar)];
    let (mut machine, mut operands, width) = (Machine::default(), operands(ty), expressions.len());
    let [mut expected, mut found] = [(); 2].map(|()| vec![0; BATCH * width]);
    loop {
        let inputs = Vec::from_iter(operands.by_ref().take(BATCH));
        if inputs.is_empty() {
            return;
        }
        run(&mut machine, &routines[0], &inputs, &mut expected);
        run(&mut machine, &routines[1], &inputs, &mut found);
        for (item, input) in inputs.iter().enumerate() {
            let own = item * width..(item + 1) * width;
            let (expected, found) = (&expected[own.clone()], &found[own]);
            for k in (0..width).take(if expected == found { 0 } else { width }) {
                let ((given, text), right, own) = (&expressions[k], expected[k], found[k]);
                assert!(
                    own == right || is_nan(*given, own) && is_nan(*given, right),
                    "`{text}` of {ty:?} {input:#x?} is {own:#x} for {right:#x}, as {given:?}"
                );
            }
        }
    }
}

fn casts(targets: &[Type]) -> Vec<(Type, String)> {
    Vec::from_iter(targets.iter().map(|&to| (to, "cast v1".to_owned())))
}

#[test]
#[cfg_attr(
    not(any(target_arch = "x86_64", target_arch = "aarch64")),
    ignore = "this processor has no back end"
)]
fn each_operation_gives_the_processors_bits() {
    for ty in FLOATS {
        let unaries = Unary::ALL.iter().filter(|&&op| applies(op, ty));
        let mut expressions = Vec::from_iter(unaries.map(|op| (ty, format!("{} v1", lower(op)))));
        expressions.extend(binaries(ty, "v1", "v2"));
        expressions.push((ty, "fused v1, v2, v3".to_owned()));
        expressions.extend(casts(&Type::ALL[1..]));
        compare(ty, &expressions, &FLOATS);
    }
    for &ty in Type::ALL.iter().filter(|ty| ty.is_integer()) {
        compare(ty, &casts(&FLOATS), &FLOATS);
    }
    // Here `f32` stays in hardware.
    for ty in FLOATS {
        compare(ty, &casts(&FLOATS), &[Type::F64]);
    }
}

/// That covers locals, calls, reducers, teams and atomics, which the pass must all retype.
#[test]
#[cfg_attr(
    not(any(target_arch = "x86_64", target_arch = "aarch64")),
    ignore = "this processor has no back end"
)]
fn random_programs_keep_their_results() {
    let mut machine = Machine::default();
    for seed in 0..100 {
        let case = generate(seed);
        machine.soft = &FLOATS[seed as usize % 2..];
        let softened = soft::floats(case.program.clone(), machine.soft, false);
        assert!(!soft::uses(&softened, machine.soft), "seed {seed}");
        if let Err(flaw) = softened.verify().and_then(|()| machine.test(&case, seed)) {
            panic!("seed {seed}: {flaw}\n{}", case.program);
        }
    }
}
