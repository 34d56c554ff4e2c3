//! A library for C and Fortran, which relaxes a plate's temperatures in the caller's column-major arrays.
//!
//! `plate.h` and `plate.f90` declare it. A crate of your own needs `crate-type = ["cdylib"]`, the
//! crate `ndarray`, and Isotach's feature of that name.

use std::cell::RefCell;
use std::ffi::{c_char, c_int};
use std::ops::Range;
use std::sync::LazyLock;

use isotach::prelude::*;
use isotach::{Error, ErrorKind};
use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder};

/// The CPU, which works on the caller's memory in place.
static DEVICE: LazyLock<Result<Device>> = LazyLock::new(|| Device::open("cpu"));

thread_local! {
    static MESSAGE: RefCell<String> = const { RefCell::new(String::new()) };
}

#[kernel(reduce = Max)]
fn relax([i, j]: [usize; 2], old: &View<f64, 2>, next: &mut View<f64, 2>) -> f64 {
    let mean = (old[[i - 1, j]] + old[[i + 1, j]] + old[[i, j - 1]] + old[[i, j + 1]]) / 4.0;
    assert!(mean.is_finite(), "a temperature is not finite");
    next[[i, j]] = mean;
    (mean - old[[i, j]]).abs()
}

/// Writes one step of Jacobi's method from `old` to the interior of `next`, and the largest change to
/// `change`. It returns 0, or 1 after an error that [`plate_error`] describes.
///
/// # Safety
///
/// Each pointer that is not null is valid, the arrays' for `columns` columns that are `leading`
/// elements apart. No other thread uses them during the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plate_relax(
    rows: c_int,
    columns: c_int,
    leading: c_int,
    old: *const f64,
    next: *mut f64,
    change: *mut f64,
) -> c_int {
    status(|| {
        if rows < 3 || columns < 3 || leading < rows {
            return Err(invalid(format!(
                "a plate needs 3 rows and 3 columns, and a leading dimension of at least its rows; they are {rows}, {columns} and {leading}"
            )));
        }
        if old.is_null() || next.is_null() || change.is_null() {
            return Err(invalid(
                "`old`, `next` and `change` must not be null".into(),
            ));
        }
        let [rows, columns, leading] = [rows, columns, leading].map(|count| count as usize);
        let span = |first: *const f64| first..first.wrapping_add((columns - 1) * leading + rows);
        if overlap(span(old), span(next)) {
            return Err(invalid(
                "`old` and `next` overlap; give each an array of its own".into(),
            ));
        }
        let shape = (rows, columns).strides((1, leading));
        // SAFETY: the caller lends both arrays, which are apart, and no column runs into the next.
        let (old, mut next) = unsafe {
            (
                ArrayView2::from_shape_ptr(shape, old),
                ArrayViewMut2::from_shape_ptr(shape, next),
            )
        };
        let stream = DEVICE.clone()?.stream();
        let largest = relax(&stream, [1..rows - 1, 1..columns - 1], &old, &mut next)?.get()?;
        // SAFETY: the caller lends it, and it is not null.
        unsafe { change.write(largest) };
        Ok(())
    })
}

/// Copies as much as fits of this thread's last error to `text`, and returns the bytes that it has
/// copied. It adds no terminator.
///
/// # Safety
///
/// `text` has room for `room` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plate_error(text: *mut c_char, room: c_int) -> c_int {
    MESSAGE.with_borrow(|message| {
        let bytes = message.floor_char_boundary(room.max(0) as usize);
        // SAFETY: no more bytes are copied than there is room for.
        unsafe { text.copy_from_nonoverlapping(message.as_ptr().cast(), bytes) };
        bytes as c_int
    })
}

/// Runs a function's body, and keeps the message of its error.
fn status(body: impl FnOnce() -> Result<()>) -> c_int {
    let Err(error) = body() else { return 0 };
    MESSAGE.set(error.to_string());
    1
}

fn overlap(a: Range<*const f64>, b: Range<*const f64>) -> bool {
    a.start < b.end && b.start < a.end
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}
