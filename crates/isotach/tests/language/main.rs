//! Code as people write it, which must compile without a warning and mean what Rust says.

#![forbid(unsafe_code)]

use isotach::{Device, DeviceOptions};

/// Defines the items twice: as they are in `plain`, and marked `#[portable]` in `portable`.
macro_rules! twice {
    ($($item:item)*) => {
        mod plain {
            $($item)*
        }

        mod portable {
            $(#[isotach::portable] $item)*
        }
    };
}

/// For each function of `(a, b, all)`, a test that kernels and the host get what plain Rust gets.
macro_rules! same_as_rust {
    ($($name:ident -> $result:ty;)*) => {$(
        #[test]
        fn $name() -> isotach::Result<()> {
            #[isotach::kernel]
            fn apply(i: usize, a: &[i32], b: &[i32], out: &mut [$result]) {
                out[i] = portable::$name(a[i], b[i], b);
            }

            let (a, b) = crate::operands();
            let on_host = |f: fn(i32, i32, &[i32]) -> $result| -> Vec<_> {
                a.iter().zip(&b).map(|(&x, &y)| f(x, y, &b)).collect()
            };
            // The debug form tells −0 from +0.
            let compare = |got: &[$result], place: &str| {
                for (k, (got, wanted)) in got.iter().zip(on_host(plain::$name)).enumerate() {
                    assert_eq!(format!("{got:?}"), format!("{wanted:?}"), "{place}: a = {}, b = {}", a[k], b[k]);
                }
            };
            compare(&on_host(portable::$name), "host");
            for device in crate::devices()? {
                let stream = device.stream();
                let mut out = stream.zeros(a.len())?;
                apply(&stream, a.len(), &a, &b, &mut out)?;
                compare(&out.to_vec()?, device.name());
            }
            Ok(())
        }
    )*};
}

mod adapters;
mod closures;
mod comparing;
mod declarations;
mod enums;
mod inference;
mod iterators;
mod lending;
mod namesakes;
mod order;
mod references;
mod shadowing;
mod slices;
mod unrun;
mod writes;

/// Every `a` in −20..=20, each with several `b` in 0..7.
fn operands() -> (Vec<i32>, Vec<i32>) {
    (0..171).map(|k| (k * 17 % 41 - 20, k * k / 3 % 7)).unzip()
}

/// A device for each executor, and for each form of compiled code.
fn devices() -> isotach::Result<Vec<Device>> {
    let mut devices = vec![Device::open("reference")?, Device::open("interpreter")?];
    for (_, options) in DeviceOptions::new().threads(1).in_each_cpu_form() {
        devices.push(Device::open_with("cpu", &options)?);
    }
    Ok(devices)
}
