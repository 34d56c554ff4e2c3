//! Memory that ends at a page which may not be touched.

use memmap2::MmapMut;

/// A multiple of every system's page size.
const GUARD: usize = 64 << 10;
/// The bytes that are watched on the side of a buffer that has no guard next to it.
const MARGIN: usize = 256;
const MARK: u8 = 0xa5;

/// Room for one buffer at a time, between two guards.
#[derive(Default)]
pub struct Arena {
    map: Option<MmapMut>,
    /// Where the buffer and its margin start, and the buffer's length.
    start: usize,
    margin: usize,
    length: usize,
}

impl Arena {
    /// Makes room for a buffer, directly before the last guard or directly after the first.
    pub fn place(&mut self, length: usize, is_at_end: bool) -> &mut [u8] {
        let needed = (length + MARGIN).next_multiple_of(GUARD) + 2 * GUARD;
        if self.map.as_ref().is_none_or(|map| map.len() < needed) {
            let mut map = MmapMut::map_anon(needed).expect("there is memory");
            forbid(&mut map[..GUARD]);
            forbid(&mut map[needed - GUARD..]);
            self.map = Some(map);
        }
        let map = self.map.as_mut().expect("it is mapped");
        let last = map.len() - GUARD - length;
        (self.start, self.margin) = match is_at_end {
            true => (last, last - MARGIN),
            false => (GUARD, GUARD + length),
        };
        self.length = length;
        map[self.margin..][..MARGIN].fill(MARK);
        self.bytes()
    }

    /// The buffer.
    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.map.as_mut().expect("it is placed")[self.start..][..self.length]
    }

    /// The buffer's address.
    pub fn address(&mut self) -> usize {
        self.bytes().as_mut_ptr().expose_provenance()
    }

    /// Whether nothing has written next to the buffer.
    pub fn is_intact(&self) -> bool {
        (self.map.iter()).all(|map| map[self.margin..][..MARGIN] == [MARK; MARGIN])
    }
}

#[cfg(unix)]
fn forbid(pages: &mut [u8]) {
    // Bochs faults on lanes that a masked load leaves out, which a processor does not.
    let access = std::env::var_os("IN_BOCHS").map_or(libc::PROT_NONE, |_| libc::PROT_READ);
    // SAFETY: these are whole pages of an arena's own mapping, which no buffer includes.
    let status = unsafe { libc::mprotect(pages.as_mut_ptr().cast(), pages.len(), access) };
    assert_eq!(status, 0, "{}", std::io::Error::last_os_error());
}

#[cfg(windows)]
fn forbid(pages: &mut [u8]) {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn VirtualProtect(address: *mut u8, size: usize, new: u32, old: *mut u32) -> i32;
    }
    const PAGE_NOACCESS: u32 = 1;
    // SAFETY: these are whole pages of an arena's own mapping, which no buffer includes.
    let status = unsafe { VirtualProtect(pages.as_mut_ptr(), pages.len(), PAGE_NOACCESS, &mut 0) };
    assert_ne!(status, 0, "{}", std::io::Error::last_os_error());
}
