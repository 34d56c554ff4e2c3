//! Operands, as bits, so that this code is compiled once for all types.

use crate::lang::prim::Type;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let x = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ x >> 31
    }

    /// A value of any magnitude and either sign.
    pub fn value(&mut self, ty: Type) -> u64 {
        let (bits, choice) = (self.next(), self.next());
        let integer = bits as i64 >> (choice % 64);
        match choice >> 62 {
            0 => bits,
            _ if ty.is_float() => float(ty, integer as f64 / 4.0),
            _ => integer as u64,
        }
    }
}

fn float(ty: Type, x: f64) -> u64 {
    match ty {
        Type::F32 => (x as f32).to_bits() as u64,
        _ => x.to_bits(),
    }
}

/// The few values that are tried in every pair.
fn edges(ty: Type) -> Vec<u64> {
    let sign = 1u64 << (8 * ty.size() - 1);
    if ty.is_float() {
        let infinity = float(ty, f64::INFINITY);
        // Next to infinity lie the largest number and a signalling NaN.
        let mut sizes = vec![0, 1, infinity - 1, infinity, infinity + 1, sign - 1];
        sizes.extend([0.5, 1.0, 1.5, 2.5, 3.0].map(|x| float(ty, x)));
        sizes.iter().flat_map(|&x| [x, x | sign]).collect()
    } else {
        let bits = 8 * ty.size() as u64;
        let sizes = [0, 1, 2, 3, 7, 10, bits - 1, bits, sign / 2, sign - 1, sign];
        sizes.iter().flat_map(|&x| [x, x.wrapping_neg()]).collect()
    }
}

/// Fills the last vector of any width.
fn padded<T: Copy>(mut values: Vec<T>) -> Vec<T> {
    values.resize(values.len().next_multiple_of(32), values[0]);
    values
}

/// Operands for one argument, rich in what lies next to a power of two or to a tie in rounding.
pub fn singles(ty: Type) -> Vec<u64> {
    let mut values = Vec::new();
    for power in 0..=64 {
        if ty.is_float() {
            let x = float(ty, 2f64.powi(power));
            let sign = 1 << (8 * ty.size() - 1);
            values.extend([x - 1, x, x + 1].into_iter().flat_map(|x| [x, x | sign]));
        } else if power < 8 * ty.size() as i32 {
            let x = 1u64 << power;
            let ties = [x, x | x >> 24, x | x >> 53];
            let near = ties.into_iter().flat_map(|x| [x - 1, x, x + 1]);
            values.extend(near.flat_map(|x| [x, x.wrapping_neg()]));
        }
    }
    let mut random = Random(1);
    values.extend(edges(ty));
    values.extend((0..256).map(|_| random.value(ty)));
    let mut values = padded(values);
    // Whole vectors of one value, at the limits of the short cut through `i32`.
    for x in [5, (1 << 31) - 1, 1 << 31, -(1 << 31), -(1 << 31) - 1i64] {
        values.extend([x as u64; 32]);
    }
    values
}

/// Operands for two arguments. In the last part all lanes share the second, as for a divisor.
pub fn pairs(ty: Type) -> [Vec<u64>; 2] {
    let (edges, mut random) = (edges(ty), Random(2));
    let mut pairs: Vec<_> = (0..256)
        .map(|_| (random.value(ty), random.value(ty)))
        .collect();
    pairs.extend(
        edges
            .iter()
            .flat_map(|&a| edges.iter().map(move |&b| (a, b))),
    );
    let mut pairs = padded(pairs);
    let shared: Vec<_> = (0..12).map(|_| random.value(ty)).collect();
    for &b in edges.iter().chain(&shared) {
        pairs.extend(edges.iter().map(|&a| (a, b)));
        while !pairs.len().is_multiple_of(32) {
            let multiple = b.wrapping_mul(random.value(ty));
            pairs.extend([(multiple, b), (multiple.wrapping_sub(1), b)]);
        }
    }
    let (a, b) = pairs.into_iter().unzip();
    [a, b]
}

/// Bits for masks: none, all, each single lane and its complement, and some at random.
pub fn masks() -> Vec<u32> {
    let mut random = Random(3);
    let single = (0..32).flat_map(|l| [1 << l, !(1 << l)]);
    let mixed = (0..16).map(|_| random.next() as u32);
    [0, u32::MAX]
        .into_iter()
        .chain(single)
        .chain(mixed)
        .collect()
}
