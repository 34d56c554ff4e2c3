//! Launch records, batches, errors and the back-end trait.

pub mod backend;
pub mod error;
pub mod kernel;
pub mod plan;
pub mod record;
