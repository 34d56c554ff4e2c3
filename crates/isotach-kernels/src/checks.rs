//! Errors for bad arguments, and host allocation that fails instead of aborting.

use isotach::{Error, ErrorKind, Result};

#[cold]
pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

pub fn check_length(name: &str, len: usize, needed: usize) -> Result<()> {
    if len != needed {
        return Err(invalid(format!(
            "`{name}` has {len} elements, but {needed} are needed"
        )));
    }
    Ok(())
}

/// Fails if the host cannot spare so many bytes. Linux would grant them, and kill the process later.
pub fn check_memory(what: &str, bytes: usize) -> Result<()> {
    // Asking costs more than filling a small array.
    const ASKED_FROM: usize = 64 << 20;
    let available = (bytes >= ASKED_FROM).then(isotach::__private::available_memory);
    match available.flatten().filter(|&free| free < bytes) {
        None => Ok(()),
        Some(free) => Err(Error::new(
            ErrorKind::OutOfMemory,
            format!("{what} needs {bytes} bytes of the host's memory, and only {free} are free"),
        )),
    }
}

/// Makes room for `more` elements.
#[inline]
pub fn reserve<T>(vector: &mut Vec<T>, more: usize) -> Result<()> {
    vector.try_reserve(more).map_err(|_| {
        let bytes = vector
            .len()
            .saturating_add(more)
            .saturating_mul(size_of::<T>());
        Error::new(
            ErrorKind::OutOfMemory,
            format!("the host has no memory for an array of {bytes} bytes"),
        )
    })
}

/// `Vec::with_capacity`.
pub fn reserved<T>(capacity: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    reserve(&mut vector, capacity)?;
    Ok(vector)
}

/// `vec![value; len]`.
pub fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut vector = reserved(len)?;
    vector.resize(len, value);
    Ok(vector)
}

/// `Vec::extend`.
#[inline]
pub fn append<T>(
    vector: &mut Vec<T>,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
) -> Result<()> {
    let items = items.into_iter();
    reserve(vector, items.len())?;
    vector.extend(items);
    Ok(())
}
