//! Sparse matrices of `f64`.

mod csr;
mod laplacian;

pub use csr::Csr;
pub(crate) use csr::Triplet;
pub use laplacian::Stencil;
