//! Helpers that the library's own unit tests share.

use isotach::{Error, ErrorKind, Result, Stream};

/// Runs a test on a new stream of each device.
pub fn on_each_device(test: impl Fn(&Stream) -> Result<()>) {
    for device in super::devices() {
        test(&device.stream()).unwrap_or_else(|error| panic!("on {device}: {error}"));
    }
}

/// Checks an error's kind and some of its words.
#[track_caller]
pub fn assert_error<T>(outcome: Result<T>, kind: ErrorKind, words: &[&str]) -> Error {
    let Err(error) = outcome else {
        panic!("expected an error with {words:?}")
    };
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "no `{word}` in: {error}");
    }
    error
}

pub fn counting(len: usize) -> Vec<u64> {
    (0..len as u64).collect()
}

/// SplitMix64.
#[derive(Clone)]
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.next() % limit as u64) as usize
    }
}
