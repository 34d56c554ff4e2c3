//! Counter-based random numbers, which are the same on every device and schedule.
//!
//! ```
//! use isotach::prelude::*;
//! use isotach_kernels::random::Philox;
//!
//! #[kernel]
//! fn diffuse(i: usize, seed: u64, step: u32, x: &mut [f32]) {
//!     let mut random = Philox::new(seed, i as u64, step);
//!     x[i] += 0.1 * random.normal::<f32>();
//! }
//! ```

use isotach::prelude::*;

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): four random words for each counter and key.
#[portable]
pub fn philox(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    let ([mut a, mut b, mut c, mut d], [mut key0, mut key1]) = (counter, key);
    for _ in 0..10 {
        let first = 0xd251_1f53 * u64::from(a);
        let second = 0xcd9e_8d57 * u64::from(c);
        a = (second >> 32) as u32 ^ b ^ key0;
        b = second as u32;
        c = (first >> 32) as u32 ^ d ^ key1;
        d = first as u32;
        key0 = key0.wrapping_add(0x9e37_79b9);
        key1 = key1.wrapping_add(0xbb67_ae85);
    }
    [a, b, c, d]
}

/// One item's random numbers. It costs nothing to make, in a kernel or on the host.
#[portable]
#[derive(Clone, Copy, Debug)]
pub struct Philox {
    key: [u32; 2],
    counter: [u32; 4],
    words: [u32; 4],
    /// How many of the words are still unused.
    left: u32,
}

#[portable]
impl Philox {
    /// The sequence for one item at one step. Sequences that differ in any of the three are
    /// independent, and each repeats after 2³⁴ words.
    pub fn new(seed: u64, item: u64, step: u32) -> Self {
        Self {
            key: [seed as u32, (seed >> 32) as u32],
            counter: [0, step, item as u32, (item >> 32) as u32],
            words: [0; 4],
            left: 0,
        }
    }

    /// The next word.
    pub fn next_u32(&mut self) -> u32 {
        if self.left == 0 {
            self.words = philox(self.counter, self.key);
            self.counter[0] = self.counter[0].wrapping_add(1);
            self.left = 4;
        }
        let [word, b, c, d] = self.words;
        self.words = [b, c, d, 0];
        self.left -= 1;
        word
    }

    /// The next two words, the low one first.
    pub fn next_u64(&mut self) -> u64 {
        let low = u64::from(self.next_u32());
        low | u64::from(self.next_u32()) << 32
    }

    /// A number in [0, 1), with 24 random bits as `f32` and 53 as `f64`.
    pub fn uniform<T: Float>(&mut self) -> T {
        if size_of::<T>() == 4 {
            T::from_f32((self.next_u32() >> 8) as f32 * (0.5 * f32::EPSILON))
        } else {
            T::from_f64((self.next_u64() >> 11) as f64 * (0.5 * f64::EPSILON))
        }
    }

    /// A normal deviate with mean 0 and variance 1.
    pub fn normal<T: Float>(&mut self) -> T {
        self.normal_pair::<T>().0
    }

    /// Two independent normal deviates for the cost of one, by the Box–Muller transform.
    pub fn normal_pair<T: Float>(&mut self) -> (T, T) {
        let log = (T::ONE - self.uniform::<T>()).ln();
        let radius = (log + log).abs().sqrt();
        let (sin, cos) = (T::from_f64(std::f64::consts::TAU) * self.uniform::<T>()).sin_cos();
        (radius * cos, radius * sin)
    }
}

#[kernel]
fn draw_uniform<T: Float>(i: usize, seed: u64, out: &mut [T]) {
    out[i] = Philox::new(seed, i as u64, 0).uniform::<T>();
}

#[kernel]
fn draw_normal<T: Float>(i: usize, seed: u64, out: &mut [T]) {
    out[i] = Philox::new(seed, i as u64, 0).normal::<T>();
}

/// Sets each `out[i]` to the first [`uniform`](Philox::uniform) of `Philox::new(seed, i, 0)`.
#[track_caller]
pub fn fill_uniform<T: Float>(
    stream: &Stream,
    seed: u64,
    out: &mut (impl Output<T> + ?Sized),
) -> isotach::Result<()> {
    draw_uniform(stream, out.len(), seed, out)
}

/// Sets each `out[i]` to the first [`normal`](Philox::normal) of `Philox::new(seed, i, 0)`.
#[track_caller]
pub fn fill_normal<T: Float>(
    stream: &Stream,
    seed: u64,
    out: &mut (impl Output<T> + ?Sized),
) -> isotach::Result<()> {
    draw_normal(stream, out.len(), seed, out)
}
