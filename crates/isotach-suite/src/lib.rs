//! The conformance suite: what every device must do. `isotach check` and the tests both run it.
//! This crate is a part of that command, and has no stable API.
//!
//! Each case compares a device with known answers, with plain Rust or with `reference`. The suite
//! is compiled into the command, so it has few kernels, and each serves many cases. Kernels that
//! need 64-bit atomics stand apart, so that a device without those runs the rest.

#![forbid(unsafe_code)]

/// A group's cases, each named after its function. Those after `large:` take seconds.
macro_rules! cases {
    ($($case:ident),* $(,)? $(; large: $($large:ident),* $(,)?)?) => {
        pub const CASES: &[crate::Case] = &[
            $(crate::Case { function: stringify!($case), is_large: false, run: $case },)*
            $($(crate::Case { function: stringify!($large), is_large: true, run: $large },)*)?
        ];
    };
}

#[macro_use]
mod probe;

mod answer;
mod arithmetic;
mod atomics;
mod crossings;
mod errors;
mod language;
mod memory;
mod messages;
mod order;
mod parts;
mod ranges;
mod reductions;
mod rig;
mod scans;
mod streams;
mod subsets;
mod teams;
mod writes;

use std::panic::{AssertUnwindSafe, catch_unwind};

use isotach::Device;

use rig::{Check, Rig};

/// Cases on one subject.
pub struct Group {
    /// The subject.
    pub name: &'static str,
    /// Its cases.
    pub cases: &'static [Case],
}

macro_rules! groups {
    ($($group:ident),*) => {
        /// The whole suite.
        pub const GROUPS: &[Group] = &[$(Group { name: stringify!($group), cases: $group::CASES }),*];
    };
}

groups!(
    arithmetic, language, ranges, subsets, memory, parts, writes, reductions, scans, teams,
    atomics, errors, messages, streams, crossings
);

/// One thing that a device must do.
pub struct Case {
    function: &'static str,
    /// Whether it has millions of items.
    pub is_large: bool,
    run: fn(&Rig) -> Check,
}

/// Why a case did not pass.
#[derive(Debug)]
pub enum Shortfall {
    /// The device gave a wrong answer, or an error that it should not have.
    Failed(String),
    /// The device lacks what the case needs.
    Skipped(String),
}

impl Case {
    /// What it checks, in a few words.
    pub fn name(&self) -> String {
        self.function.replace('_', " ")
    }

    /// Runs it on a stream of its own.
    pub fn run(&self, device: &Device) -> Result<(), Shortfall> {
        let run = || {
            let rig = Rig::new(device);
            (self.run)(&rig)?;
            Ok(rig.stream.wait()?)
        };
        catch_unwind(AssertUnwindSafe(run))
            .unwrap_or_else(|_| Err(Shortfall::Failed("it panicked".to_owned())))
    }
}
