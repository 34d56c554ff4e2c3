//! Whether `--laplacian` fits, which is known before any of it is made.

use isotach::{Device, Error, ErrorKind, Result};
use isotach_kernels::sparse::Stencil;

// The bytes for each point. Memory peaks while the matrix is copied to the device.
const COMPRESSED_ROW: usize = 7 * 12 + 8;
const SLICED_ROW: usize = 7 * 8 + 2;
const VECTOR: usize = 8;

/// The ranks of a job.
#[derive(Clone, Copy)]
pub struct Ranks {
    pub all: usize,
    pub on_this_host: usize,
}

/// Refuses a grid that has too many points for a matrix, for the host's memory or for the device's.
pub fn check_laplacian(side: usize, device: &Device, ranks: Option<Ranks>) -> Result<()> {
    let points = Stencil::SevenPoint.points(side)?;
    let (rows, processes) = ranks.map_or((points, 1), |ranks| {
        (points.div_ceil(ranks.all), ranks.on_this_host)
    });
    let check = |needed: usize, available: Option<usize>, place: &str| {
        let Some(available) = available.filter(|&available| available < needed) else {
            return Ok(());
        };
        let [needed, available] = [needed, available].map(|bytes| bytes as f64 / 1e9);
        let message = format!(
            "a grid of side {side} is too large: it needs about {needed:.2} GB of memory, and {place} has {available:.2} GB available"
        );
        Err(Error::new(ErrorKind::InvalidArgument, message))
    };
    // A rank makes a second copy of its rows, with its own numbers for the columns.
    let mut on_host = COMPRESSED_ROW * (1 + usize::from(ranks.is_some())) + SLICED_ROW + VECTOR;
    let info = device.info();
    if info.shares_host_memory {
        on_host += SLICED_ROW + VECTOR;
    } else {
        let memory = info.memory.map(|bytes| bytes as usize);
        check(rows * (SLICED_ROW + 6 * VECTOR), memory, &info.name)?;
    }
    let available = isotach::__private::available_memory();
    check(rows * on_host * processes, available, "the host")
}
