//! A hash table that only grows.
//!
//! Kernels are compiled in users' debug builds too, where std's takes microseconds for each look-up.

use std::hash::{Hash, Hasher};

const NONE: u32 = u32::MAX;

/// A map in which a later entry hides an earlier one with the same key.
pub struct Table<K, V> {
    /// By hash, the latest entry.
    heads: Vec<u32>,
    entries: Vec<Entry<K, V>>,
}

struct Entry<K, V> {
    key: K,
    value: V,
    hash: u32,
    /// The entry before it with the same head.
    next: u32,
}

struct Mixer(u64);

impl Hasher for Mixer {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte as u64));
    }

    #[inline(always)]
    fn write_u64(&mut self, word: u64) {
        self.0 = ((self.0 >> 29) ^ self.0 ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    #[inline(always)]
    fn write_u8(&mut self, word: u8) {
        self.write_u64(word as u64);
    }

    #[inline(always)]
    fn write_u32(&mut self, word: u32) {
        self.write_u64(word as u64);
    }

    #[inline(always)]
    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }
}

/// A key's hash, which is worked out once for a look-up and the insertion that follows it.
pub fn hash(key: &impl Hash) -> u32 {
    let mut mixer = Mixer(0);
    key.hash(&mut mixer);
    (mixer.0 >> 32) as u32
}

impl<K: PartialEq, V: Copy> Table<K, V> {
    /// An empty one.
    pub fn new() -> Self {
        Self {
            heads: vec![NONE; 512],
            entries: Vec::with_capacity(256),
        }
    }

    /// The latest value for a key with this [`hash`].
    pub fn get(&self, hash: u32, key: &K) -> Option<V> {
        let mut at = self.heads[hash as usize & (self.heads.len() - 1)];
        while at != NONE {
            let entry = &self.entries[at as usize];
            if entry.hash == hash && entry.key == *key {
                return Some(entry.value);
            }
            at = entry.next;
        }
        None
    }

    /// Adds a value for a key with this [`hash`].
    pub fn insert(&mut self, hash: u32, key: K, value: V) {
        self.entries.push(Entry {
            key,
            value,
            hash,
            next: NONE,
        });
        let mut unlinked = self.entries.len() - 1;
        if self.entries.len() > self.heads.len() {
            (self.heads, unlinked) = (vec![NONE; 4 * self.heads.len()], 0);
        }
        while unlinked < self.entries.len() {
            let entry = &mut self.entries[unlinked];
            let head = entry.hash as usize & (self.heads.len() - 1);
            entry.next = std::mem::replace(&mut self.heads[head], unlinked as u32);
            unlinked += 1;
        }
    }
}

/// A value for each number, which is the default until it is set.
#[derive(Clone)]
pub struct ByNumber<T> {
    values: Vec<T>,
    default: T,
}

impl<T: Copy> ByNumber<T> {
    /// One with the default for every number.
    pub fn new(default: T) -> Self {
        Self {
            values: Vec::new(),
            default,
        }
    }

    /// The value for a number.
    #[inline(always)]
    pub fn get(&self, number: usize) -> T {
        let values = self.values.as_slice();
        if number < values.len() {
            values[number]
        } else {
            self.default
        }
    }

    /// Sets the value for a number.
    #[inline(always)]
    pub fn set(&mut self, number: usize, value: T) {
        if number >= self.values.len() {
            self.values.resize(2 * number + 64, self.default);
        }
        self.values.as_mut_slice()[number] = value;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_value_of_each_key_survives_growth() {
        let mut table = Table::new();
        for k in 0..5000u64 {
            table.insert(hash(&(k % 3000)), k % 3000, k);
        }
        for key in 0..3001 {
            let latest = (key < 3000).then_some(if key < 2000 { key + 3000 } else { key });
            assert_eq!(table.get(hash(&key), &key), latest);
        }
    }
}
