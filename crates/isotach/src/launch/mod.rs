//! Launch records, batches, errors and the back-end trait.

pub mod kernel;
