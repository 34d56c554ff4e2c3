//! Measures what wgpu does not tell: the compute units, and whether the driver cuts long loops.

use std::time::Instant;

use super::driver::{Common, Driver, EntryPoint, Step, Submission, Unit};
use crate::launch::error::Result;
use crate::launch::record::Word;

/// More turns than a driver that cuts loops allows.
const LONG_LOOP: u32 = 70_000;
/// A group should run this long, in seconds, for its time to stand out from a submission's.
const TRIAL: f64 = 1e-3;
const MAX_GROUPS: u32 = 1 << 13;

/// A kernel whose threads each turn a loop that cannot be shortened.
pub struct Probe<'a> {
    driver: &'a mut dyn Driver,
    common: Common,
    function: usize,
}

/// What [`Probe`]'s loop does in a turn.
fn turn(x: u32) -> u32 {
    (x ^ x >> 15).wrapping_mul(2_654_435_769).wrapping_add(1)
}

impl<'a> Probe<'a> {
    /// Compiles it. The driver takes WGSL, and `common` is its own.
    pub fn new(driver: &'a mut dyn Driver, common: Common, group_size: u32) -> Result<Self> {
        // The turns come as `at`. The heap's first word is no place, so it is free.
        let source = format!(
            "var<immediate> at: u32;
@group(0) @binding(2) var<storage, read_write> heap: array<u32>;

@compute @workgroup_size({group_size})
fn probe(@builtin(global_invocation_id) thread: vec3<u32>) {{
    var x = thread.x;
    for (var k = 0u; k < at; k++) {{
        x = (x ^ (x >> 15u)) * 2654435769u + 1u;
    }}
    if thread.x == 0u {{ heap[0] = x; }}
    if x == 0u {{ heap[1] = thread.x; }}
}}
"
        );
        let entries = &[EntryPoint {
            symbol: "probe",
            group_size,
            buffers: 0,
            dynamic_local_bytes: 0,
        }];
        let (functions, _) = driver.compile(&Unit {
            source: &source,
            fast_math: false,
            entries,
        })?;
        Ok(Self {
            driver,
            common,
            function: functions[0].number,
        })
    }

    /// Runs it, and returns the seconds taken.
    fn run(&mut self, groups: u32, turns: u32) -> Result<f64> {
        let steps = &[Step {
            function: self.function,
            groups,
            at: turns,
            buffers: 0..0,
            dynamic_local_bytes: 0,
        }];
        let start = Instant::now();
        // SAFETY: it touches only the first two words of the heap.
        unsafe {
            self.driver.submit(
                &Submission {
                    channel: 0,
                    words: &[Word::new(0)],
                    steps,
                    common: self.common,
                    buffers: &[],
                    result: None,
                },
                &mut None,
            )?
        };
        self.driver.wait(0).map(|_| start.elapsed().as_secs_f64())
    }

    /// Whether a long loop ends early.
    pub fn cuts_loops(&mut self) -> Result<bool> {
        let mut result = 0u32;
        self.run(1, LONG_LOOP)?;
        // SAFETY: both sides have a word.
        unsafe {
            self.driver.read(
                self.common.heap,
                0,
                (&raw mut result).cast(),
                size_of::<u32>(),
            )?
        };
        Ok(result != (0..LONG_LOOP).fold(0, |x, _| turn(x)))
    }

    /// The compute units. Its groups should be as large as can be, so that one keeps a unit busy.
    pub fn compute_units(&mut self) -> Result<usize> {
        count_units(|groups, turns| {
            (0..3).try_fold(f64::MAX, |least, _| Ok(least.min(self.run(groups, turns)?)))
        })
    }
}

/// The groups that run at once at full speed, given the time that some groups take for some turns.
fn count_units(mut time: impl FnMut(u32, u32) -> Result<f64>) -> Result<usize> {
    let (idle, mut turns) = (time(1, 0)?, 64);
    while turns < LONG_LOOP / 4 && time(1, turns)? - idle < TRIAL {
        turns *= 2;
    }
    let one = (time(1, turns)? - idle).max(1e-6);
    let mut groups = 16;
    loop {
        let all = (time(groups, turns)? - idle).max(one);
        // With this many rounds, a last one that is not full hardly shows.
        if all >= 12.0 * one || groups == MAX_GROUPS {
            return Ok((f64::from(groups) * one / all).round().max(1.0) as usize);
        }
        groups *= 2;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_units_of_a_simulated_device_are_found_within_a_tenth() {
        for units in [1, 2, 7, 32, 40, 132, 304] {
            let time = |groups: u32, turns: u32| {
                Ok(2e-4 + 3e-8 * f64::from(groups.div_ceil(units) * turns))
            };
            let found = super::count_units(time).unwrap() as u32;
            assert!(found.abs_diff(units) * 10 <= units, "{found} for {units}");
        }
    }
}
