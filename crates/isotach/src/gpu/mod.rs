//! GPUs: one shared layer over thin drivers, and the emitters that write their source.

pub mod convention;
pub mod emit;
