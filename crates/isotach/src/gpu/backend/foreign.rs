//! Hand-written kernels, which go straight to the driver.

use super::Gpu;
use crate::gpu::driver::{Call, EntryPoint, Function, Unit};
use crate::launch::backend::PlanState;
use crate::launch::error::Result;

impl Gpu {
    /// Compiles CUDA C++, if the driver can call it.
    pub fn compile_foreign(
        &mut self,
        source: &str,
        entries: &[(&str, u32)],
    ) -> Result<Option<Vec<Function>>> {
        self.check()?;
        // SAFETY: there is no call.
        if !unsafe { self.driver.call(&[], &mut None)? } {
            return Ok(None);
        }
        let entries = Vec::from_iter(entries.iter().map(|&(symbol, group_size)| EntryPoint {
            symbol,
            group_size,
            buffers: 0,
            dynamic_local_bytes: 0,
        }));
        let unit = Unit {
            source,
            fast_math: true,
            entries: &entries,
        };
        Ok(Some(self.driver.compile(&unit)?.0))
    }

    /// Runs some calls, and waits.
    ///
    /// # Safety
    ///
    /// As for [`Driver::call`](crate::gpu::driver::Driver::call).
    pub unsafe fn call_foreign(&mut self, calls: &[Call], replay: &mut PlanState) -> Result<()> {
        self.check()?;
        // SAFETY: the caller vouches for the calls and their replay.
        let called = unsafe { self.driver.call(calls, replay) };
        called.map(drop).map_err(|error| self.lose(error))
    }
}
