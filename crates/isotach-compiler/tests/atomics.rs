//! Threads that change the same atomics lose no change. One thread alone never has to try again.

use isotach_compiler::{Form, Isa, Kernel, Options, Outcome, parameters};

const THREADS: usize = 4;
const ITEMS: usize = 200_000;

const PROGRAM: &str = "kernel contend: rank 1, 1 words
m0: atomic, 8 bytes each, buffer at word 0
item(v0: u64)
  v1: u64 = atomic add m0[0 * 8 + 0], 1, 0
  v2: f64 = atomic add m0[1 * 8 + 0], 1.0_f64, 0.0_f64
  v3: u64 = mul v0, v0
  v4: u64 = atomic xor m0[2 * 8 + 0], v3, 0
  v5: u64 = atomic max m0[3 * 8 + 0], v1, 0
  v6: u64 = atomic swap m0[4 * 8 + 0], v0, 0
  v7: u64 = atomic add m0[5 * 8 + 0], v6, 0
";

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[allow(dead_code)] [u8; 64]);

#[test]
fn no_change_is_lost() {
    let (kernel, all) = (
        Kernel::new(PROGRAM.parse().unwrap()),
        (THREADS * ITEMS) as u64,
    );
    let sets: Vec<Isa> = Isa::ALL
        .into_iter()
        .filter(|isa| isa.is_available())
        .collect();
    assert!(
        !sets.is_empty(),
        "this processor has none of the instruction sets"
    );
    for (isa, form) in sets
        .into_iter()
        .flat_map(|isa| [(isa, Form::Scalar), (isa, Form::Lanes)])
    {
        let (compiled, mut atomics) = (kernel.span(&Options::new(isa, form)), [0u64; 6]);
        let words = [atomics.as_mut_ptr().expose_provenance() as u64];
        std::thread::scope(|scope| {
            for thread in 0..THREADS {
                let (routine, mut given) = (compiled.load().unwrap(), [0; parameters::TOTAL]);
                (given[parameters::FIRST], given[parameters::COUNT]) = (thread * ITEMS, ITEMS);
                scope.spawn(move || {
                    let mut frame = vec![Line([0; 64]); routine.frame_bytes().div_ceil(64)];
                    // SAFETY: the frame is this call's own, and the word points to the six atomics.
                    let outcome =
                        unsafe { routine.call(frame.as_mut_ptr().cast(), words.as_ptr(), &given) };
                    assert_eq!(outcome, Outcome::Done);
                });
            }
        });
        let squares = (0..all).fold(0, |bits, item| bits ^ (item * item));
        assert_eq!(
            atomics[..4],
            [all, (all as f64).to_bits(), squares, all - 1]
        );
        assert_eq!(atomics[4] + atomics[5], all * (all - 1) / 2);
    }
}
