//! Random numbers of each type, many of them at an edge.

use fastrand::Rng;
use isotach_compiler::ir::Leaf;
use isotach_compiler::ir::fold::ones;
use isotach_compiler::ir::prim::Type;

/// A float of either type.
pub fn float(ty: Type, x: f64) -> u64 {
    match ty {
        Type::F32 => (x as f32).to_bits().into(),
        _ => x.to_bits(),
    }
}

/// Whether these bits are a NaN.
pub fn is_nan(ty: Type, bits: u64) -> bool {
    ty.is_float() && bits & ones(ty) >> 1 > float(ty, f64::INFINITY)
}

/// A number with which arithmetic neither overflows nor ends in NaN.
pub fn tame(rng: &mut Rng, ty: Type) -> u64 {
    match ty {
        Type::Bool => rng.u64(..2),
        _ if ty.is_float() && rng.bool() => float(ty, rng.i32(-16..=16) as f64 / 2.0),
        _ if ty.is_float() => float(ty, rng.f64() * 200.0 - 100.0),
        _ if ty.is_signed() => rng.i64(-40..=40) as u64 & ones(ty),
        _ => rng.u64(..80),
    }
}

/// Any number, and often one at which some operation or cast changes its ways.
pub fn wild(rng: &mut Rng, ty: Type) -> u64 {
    let (all, width) = (ones(ty), 8 * ty.size() as u32);
    let (sign, near) = (all ^ all >> 1, rng.i64(-1..=1) as u64);
    let bits = match rng.u32(..8) {
        0 | 1 => return tame(rng, ty),
        2 | 3 => rng.u64(..),
        kind if ty.is_float() => {
            let infinity = float(ty, f64::INFINITY);
            let magnitude = match kind {
                // Among their neighbours are a subnormal, the largest number and a signalling NaN.
                4 => [0, 1, infinity, infinity & !(infinity << 1)][rng.usize(..4)],
                5 => [0, float(ty, f64::NAN), infinity, float(ty, 0.5)][rng.usize(..4)],
                6 => {
                    let powers = [0, 7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64];
                    float(ty, (1u128 << powers[rng.usize(..powers.len())]) as f64)
                }
                _ => float(ty, (rng.u64(..) >> rng.u32(..64)) as f64 + 0.5),
            };
            let step = if kind == 5 { 0 } else { near };
            magnitude.wrapping_add(step) ^ if rng.bool() { sign } else { 0 }
        }
        4 => near,
        5 => sign.wrapping_add(near),
        kind => {
            let magnitude = match kind {
                6 => (1u64 << rng.u32(..width)).wrapping_add(near),
                // These are next to the middle of two floats.
                _ if rng.bool() => {
                    let tie: u64 = 1 << 63 | 1 << [39, 10][rng.usize(..2)] | rng.u64(..2) << 40;
                    (tie >> (64 - width + rng.u32(..8))).wrapping_add(near)
                }
                _ => (rng.u64(..) & all) >> rng.u32(..width),
            };
            match rng.u32(..3) {
                0 => magnitude.wrapping_neg(),
                _ => magnitude,
            }
        }
    };
    bits & all
}

/// Numbers of one type, at even steps through some bytes.
#[derive(Clone, Copy)]
pub struct Column {
    /// The first.
    pub leaf: Leaf,
    /// The bytes from each to the next.
    pub step: usize,
    /// How many there are.
    pub count: usize,
}

impl Column {
    /// Those of an array of structs.
    pub fn of_structs(leaves: &[Leaf], step: usize, count: usize) -> Vec<Self> {
        let column = |&leaf| Self { leaf, step, count };
        leaves.iter().map(column).collect()
    }

    /// Reads one.
    pub fn get(self, bytes: &[u8], k: usize) -> u64 {
        let (mut word, size) = ([0; 8], self.leaf.ty.size());
        word[..size].copy_from_slice(&bytes[self.leaf.offset + k * self.step..][..size]);
        u64::from_le_bytes(word)
    }

    /// Writes one.
    pub fn set(self, bytes: &mut [u8], k: usize, bits: u64) {
        let size = self.leaf.ty.size();
        bytes[self.leaf.offset + k * self.step..][..size]
            .copy_from_slice(&bits.to_le_bytes()[..size]);
    }

    /// Gives them all random values. A long column repeats its start, which is quicker.
    pub fn fill(self, rng: &mut Rng, bytes: &mut [u8]) {
        let (ty, style) = (self.leaf.ty, rng.u32(..8));
        // Some code is taken only if every lane is small enough for it.
        let length = [rng.u32(1..=64), rng.u32(50..=55), rng.u32(23..=33)][rng.usize(..3)];
        let number = |_| match style {
            0 | 1 => tame(rng, ty),
            2 | 3 if ty.is_integer() => {
                let shorter = rng.u32(..length) * rng.u32(..2);
                rng.u64(..) >> (64 - length + shorter) & ones(ty)
            }
            _ => wild(rng, ty),
        };
        let values: Vec<u64> = (0..self.count.min(101)).map(number).collect();
        for k in 0..self.count {
            self.set(bytes, k, values[k % 101]);
        }
    }
}

/// Says where some bytes first differ from those expected, among the elements that matter. Any NaN
/// stands for any other.
pub fn compare(
    expected: &[u8],
    found: &[u8],
    columns: &[Column],
    matters: &dyn Fn(usize) -> bool,
) -> Result<(), String> {
    if expected == found {
        return Ok(());
    }
    let mut found = found.to_vec();
    for column in columns {
        for k in 0..column.count {
            let (right, own, leaf) = (column.get(expected, k), column.get(&found, k), column.leaf);
            if own != right && matters(k) && !(is_nan(leaf.ty, own) && is_nan(leaf.ty, right)) {
                return Err(format!(
                    "element {k} has {own:#x} for {right:#x} in {leaf:?}"
                ));
            }
            column.set(&mut found, k, right);
        }
    }
    match found.iter().zip(expected).position(|(a, b)| a != b) {
        Some(at) => Err(format!("byte {at} is padding, and has changed")),
        None => Ok(()),
    }
}
