//! Compares the footprints of random programs with what the interpreter touches.

use fastrand::Rng;
use isotach_compiler::ir::interpret::Interpreter;
use isotach_compiler::reach::{Footprint, Reach, Side};

use crate::generate::generate;
use crate::seeds;

/// The bytes within which an item may touch memory at a site, if it can get there.
fn bytes(footprint: &Footprint, item: &[i128]) -> Option<[i128; 2]> {
    let mut ends = [0, footprint.size as i128].map(|end| footprint.constant + end);
    for (k, &(factor, [low, high])) in footprint.terms.iter().enumerate() {
        let [low, high] = match item.get(k) {
            Some(own) => (low..=high).contains(own).then_some([*own; 2])?,
            None => [low, high],
        };
        ends[0] += (factor * low).min(factor * high);
        ends[1] += (factor * low).max(factor * high);
    }
    Some(ends)
}

#[test]
fn footprints_hold_all_that_items_touch() {
    let (mut accesses, mut exact) = (0, 0);
    for seed in seeds(2000) {
        let (mut case, mut rng) = (generate(seed), Rng::with_seed(seed));
        if case.program.has_team || case.span.items() == 0 {
            continue;
        }
        for buffer in &mut case.buffers {
            let address = buffer.bytes.as_mut_ptr().expose_provenance() + buffer.origin;
            case.words[buffer.word] = address as u64;
        }
        let words = Vec::from_iter(case.buffers.iter().map(|buffer| buffer.word));
        let reach = Reach::new(&case.program, &words);
        let inputs = Vec::from_iter(reach.inputs.iter().map(|input| {
            let is_here = input.value.is_none_or(|word| case.words[word] == 0);
            is_here.then(|| case.words[input.word] >> input.shift & input.mask)
        }));
        let first = Vec::from_iter(case.span.first.iter().map(|&first| first as usize));
        let sides = Vec::from_iter((0..first.len()).map(|index| {
            let extent = i128::from(case.span.extent(index));
            let low = rng.i128(0..extent) * i128::from(rng.bool());
            let bounds = [low, rng.i128(low..extent)];
            Side {
                index,
                step: 1,
                bounds,
            }
        }));
        let footprints = reach.footprints(&first, &sides, &inputs);

        // SAFETY: the generator puts each access behind its check, and the words now have their addresses.
        let mut interpreter =
            unsafe { Interpreter::new(&case.program, case.words.as_ptr(), &mut []) };
        for position in 0..case.span.items().min(300) {
            let indices = case.span.indices(position);
            let item = Vec::from_iter(
                (indices.iter().zip(&case.span.first)).map(|(k, first)| i128::from(k - first)),
            );
            if !(sides.iter().zip(&item))
                .all(|(side, k)| (side.bounds[0]..=side.bounds[1]).contains(k))
            {
                continue;
            }
            interpreter.log = Some(Default::default());
            _ = interpreter.item(&indices);
            for (memory, touched, writes) in interpreter.log.take().unwrap().into_inner() {
                let origin = &case.program.memories[memory].origin;
                let isotach_compiler::ir::Origin::Buffer(word) = *origin else {
                    continue;
                };
                let touched = [touched.start, touched.end].map(i128::from);
                let there = footprints.iter().filter(|([site, _], _)| {
                    reach.sites[*site].word == word && reach.sites[*site].writes >= writes
                });
                let there =
                    Vec::from_iter(there.filter_map(|(_, footprint)| bytes(footprint, &item)));
                // A footprint that may be anywhere starts at the first element, which here need not be the lowest.
                let holds = |&[low, high]: &[i128; 2]| {
                    low <= touched[0] && touched[1] <= high || high > 1 << 62
                };
                assert!(
                    there.iter().any(holds),
                    "seed {seed}: item {indices:?} of {sides:?} touches {touched:?} of m{memory}, not {there:?}\n{}",
                    case.program
                );
                accesses += 1;
                exact += usize::from(there.contains(&touched));
            }
        }
    }
    assert!(2 * exact >= accesses, "{exact} of {accesses} are exact");
}
