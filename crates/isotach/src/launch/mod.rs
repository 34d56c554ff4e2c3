//! Launch records, batches, errors and the back-end trait.

pub mod backend;
mod cache;
mod cutter;
mod engine;
pub mod error;
pub mod explain;
mod failures;
pub mod files;
pub mod fusion;
pub mod kernel;
pub mod kernels;
pub mod liveness;
pub mod mark;
pub mod plan;
pub mod planner;
mod pool;
pub mod profile;
pub mod queue;
pub mod ranges;
pub mod record;
mod room;
pub mod runs;
pub mod setting;
pub mod share;
mod spoiled;
mod timeline;
