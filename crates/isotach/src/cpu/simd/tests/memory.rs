//! Loads and stores. Idle lanes are aimed at memory that would fault.

use super::samples::{self, Random};
use super::{Simd, vector, words};
use crate::lang::prim::Prim;

/// Elements in the buffers, which hold a vector at every step tried.
const LEN: usize = 256;

pub fn accesses<S: Simd, P: Prim>() {
    let mut random = Random(4);
    let values: Vec<u64> = (0..LEN + S::WIDTH).map(|_| random.next()).collect();
    let data: Vec<P> = values[..LEN]
        .iter()
        .map(|&word| P::from_word(word))
        .collect();
    let a = vector::<S, P>(&values[LEN..]);
    whole::<S, P>(&data, &a);
    for bits in samples::masks() {
        masked::<S, P>(bits, &data, &a);
        indexed::<S, P>(bits, &data, &a, &mut random);
    }
    #[cfg(target_os = "linux")]
    beside_a_guard_page::<S, P>(&a);
}

fn whole<S: Simd, P: Prim>(data: &[P], a: &S::Vector<P>) {
    // Some start is aligned for a streaming store, and the others are not.
    for start in 0..16 {
        let lanes = start..start + S::WIDTH;
        let (mut wanted, mut plain, mut streamed) = (data.to_vec(), data.to_vec(), data.to_vec());
        wanted[lanes.clone()].copy_from_slice(a.as_ref());
        // SAFETY: the lanes lie within the buffers.
        let loaded = unsafe {
            S::store(plain.as_mut_ptr().add(start), a);
            S::store_streaming(streamed.as_mut_ptr().add(start), a);
            S::fence();
            S::load(data.as_ptr().add(start))
        };
        assert_eq!(words(loaded.as_ref()), words(&data[lanes]));
        assert_eq!(words(&plain), words(&wanted));
        assert_eq!(words(&streamed), words(&wanted));
    }
    for step in [0, 1, 3, -2isize] {
        let bytes = (step as usize).wrapping_mul(size_of::<P>());
        // SAFETY: 32 of these steps from the middle stay within the buffer.
        let got = unsafe { S::load_strided(data.as_ptr().add(LEN / 2), bytes) };
        for (l, got) in got.as_ref().iter().enumerate() {
            let wanted = data[(LEN / 2).wrapping_add_signed(step * l as isize)];
            assert_eq!(got.to_word(), wanted.to_word(), "step {step}");
        }
    }
}

fn masked<S: Simd, P: Prim>(bits: u32, data: &[P], a: &S::Vector<P>) {
    let (mask, mut stored) = (S::from_bits(bits), data[..64].to_vec());
    let (mut wanted, mut wanted_lanes) = (stored.clone(), vec![P::NIL; S::WIDTH]);
    for l in (0..S::WIDTH).filter(|l| bits >> l & 1 == 1) {
        (wanted_lanes[l], wanted[1 + l]) = (data[1 + l], a.as_ref()[l]);
    }
    // SAFETY: the lanes lie within the buffers.
    let loaded = unsafe {
        S::store_masked(&mask, stored.as_mut_ptr().add(1), a);
        S::load_masked(&mask, data.as_ptr().add(1))
    };
    assert_eq!(
        words(loaded.as_ref()),
        words(&wanted_lanes),
        "mask {bits:#x}"
    );
    assert_eq!(words(&stored), words(&wanted), "mask {bits:#x}");
}

fn indexed<S: Simd, P: Prim>(bits: u32, data: &[P], a: &S::Vector<P>, random: &mut Random) {
    for stride in [1, 3] {
        let (mask, mut stored) = (S::from_bits(bits), data[..64].to_vec());
        let (mut wanted, mut wanted_lanes) = (stored.clone(), vec![P::NIL; S::WIDTH]);
        let mut index = S::splat(1usize << 58);
        for l in (0..S::WIDTH).filter(|l| bits >> l & 1 == 1) {
            // So few places make lanes meet. They lie on both sides of the base.
            let place = random.next() as usize % 20;
            index.as_mut()[l] = place.wrapping_sub(10);
            (wanted_lanes[l], wanted[place * stride]) = (data[place * stride], a.as_ref()[l]);
        }
        let (base, size) = (10 * stride, stride * size_of::<P>());
        // SAFETY: the set lanes lie within the buffers.
        let loaded = unsafe {
            S::scatter(&mask, stored.as_mut_ptr().add(base), &index, size, a);
            S::gather(&mask, data.as_ptr().add(base), &index, size)
        };
        assert_eq!(
            words(loaded.as_ref()),
            words(&wanted_lanes),
            "mask {bits:#x}"
        );
        assert_eq!(words(&stored), words(&wanted), "mask {bits:#x}");
    }
}

/// Straddles each end of a usable region, with only the lanes inside it set.
#[cfg(target_os = "linux")]
fn beside_a_guard_page<S: Simd, P: Prim>(a: &S::Vector<P>) {
    /// A multiple of any page size.
    const REGION: usize = 1 << 16;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: this makes a new mapping, and opens its middle third.
    let (mapping, start) = unsafe {
        let mapping = libc::mmap(
            std::ptr::null_mut(),
            3 * REGION,
            libc::PROT_NONE,
            flags,
            -1,
            0,
        );
        assert_ne!(mapping, libc::MAP_FAILED);
        let start = mapping.byte_add(REGION);
        assert_eq!(
            libc::mprotect(start, REGION, libc::PROT_READ | libc::PROT_WRITE),
            0
        );
        (mapping, start.cast::<P>())
    };
    for split in 0..=S::WIDTH {
        let below = ((1u64 << split) - 1) as u32;
        for (edge, bits) in [(start, !below), (start.wrapping_byte_add(REGION), below)] {
            let (mask, at) = (S::from_bits(bits), edge.wrapping_sub(split));
            // SAFETY: the set lanes lie in the open region.
            let got = unsafe {
                S::store_masked(&mask, at, a);
                S::load_masked(&mask, at)
            };
            let wanted = S::select::<P>(&mask, a, &S::splat(P::NIL));
            assert_eq!(
                words(got.as_ref()),
                words(wanted.as_ref()),
                "mask {bits:#x}"
            );
        }
    }
    // SAFETY: nothing refers to the mapping any more.
    assert_eq!(unsafe { libc::munmap(mapping, 3 * REGION) }, 0);
}
