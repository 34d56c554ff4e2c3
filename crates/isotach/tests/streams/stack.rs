//! Kernels with large local arrays, launched from a thread with the usual small stack.

use isotach::prelude::*;

use crate::on_each_device;

const LEN: usize = 4096;

#[kernel]
#[allow(clippy::needless_range_loop)]
fn look_back(i: usize, y: &mut [f64]) {
    let mut table = [0.0f64; LEN];
    for k in 0..LEN {
        table[k] = (i + k) as f64;
    }
    y[i] = table[LEN - 1 - i];
}

#[kernel(reduce = Sum)]
fn histogram(i: usize) -> [u64; LEN / 2] {
    let mut counts = [0; LEN / 2];
    counts[i % 7] = 1;
    counts
}

fn on_a_small_stack(test: fn(&Stream) -> Result<()>) {
    let on_the_host = move |stream: &Stream| match stream.device().info().shares_host_memory {
        true => test(stream),
        false => Ok(()),
    };
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    let thread = thread.spawn(move || on_each_device(on_the_host));
    thread.unwrap().join().unwrap();
}

#[test]
fn a_large_local_array_fits() {
    on_a_small_stack(|stream| {
        let mut y = [0.0; 70];
        look_back(stream, y.len(), &mut y)?;
        assert_eq!(y, [(LEN - 1) as f64; 70]);
        Ok(())
    });
}

#[test]
fn a_large_array_can_be_summed() {
    on_a_small_stack(|stream| {
        let counts = histogram(stream, 70)?.get()?;
        assert_eq!(counts[..8], [10, 10, 10, 10, 10, 10, 10, 0]);
        Ok(())
    });
}
