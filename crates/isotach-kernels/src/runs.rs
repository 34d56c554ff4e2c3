//! Cuts elements into runs, for algorithms in which an item walks one run in order.

use isotach::prelude::*;

/// Equal runs of elements, but for the last. No result may depend on where they are cut.
#[portable]
#[derive(Clone, Copy)]
pub struct Runs {
    length: usize,
    elements: usize,
}

impl Runs {
    /// Enough runs to fill the device, unless that would make them shorter than `shortest`.
    pub fn new(stream: &Stream, elements: usize, shortest: usize) -> Self {
        let info = stream.device().info();
        let per_unit = if info.shares_host_memory { 4 } else { 1024 };
        let length = elements
            .div_ceil(per_unit * info.compute_units)
            .max(shortest);
        Self { length, elements }
    }

    pub fn count(self) -> usize {
        self.elements.div_ceil(self.length)
    }
}

#[portable]
impl Runs {
    pub fn start(self, run: usize) -> usize {
        run * self.length
    }

    pub fn end(self, run: usize) -> usize {
        self.elements.min((run + 1) * self.length)
    }
}
