//! Asks Linux where pages are. `scripts/numa-guest` runs this on a machine with two domains.

use std::ptr::{null, null_mut, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::rig::{Rig, address, kernel};
use crate::cpu::machine::{Seats, Topology};
use crate::cpu::memory::Allocator;
use crate::launch::kernel::{Kernel, Span};
use crate::launch::record::{Axis, Dispatch, Transfer, Work};

const PAGE: usize = 4096;
const LAUNCHES: usize = 4;

/// The visits to pages in the visiting thread's own domain.
static AT_HOME: AtomicUsize = AtomicUsize::new(0);

/// An item is a page of the buffer whose address is the one argument.
static VISIT: Kernel = Kernel {
    scalar: visit,
    ..kernel::<1>(false)
};

unsafe fn visit(span: &mut Span) -> bool {
    for item in span.first[0]..span.first[0] + span.count {
        let (mut here, mut there) = (0i32, -1i32);
        // SAFETY: each call writes one integer, and without target nodes no page moves.
        unsafe {
            let page = span.arguments.read() as usize + item * PAGE;
            libc::syscall(libc::SYS_getcpu, null_mut::<u32>(), &raw mut here, 0usize);
            let (pages, targets) = (&raw const page, null::<i32>());
            libc::syscall(
                libc::SYS_move_pages,
                0,
                1usize,
                pages,
                targets,
                &raw mut there,
                0,
            );
        }
        AT_HOME.fetch_add(usize::from(here == there), Relaxed);
    }
    true
}

/// The share of visits that are at home, after a buffer has been filled, or copied from `source`.
fn share_at_home(seats: &Seats, bytes: usize, source: Option<&[u8]>) -> f64 {
    let (mut rig, mut allocator) = (Rig::new(seats.all.len()), Allocator::new(seats));
    let memory = allocator.allocate(bytes, 64).unwrap();
    rig.axes.push(Axis {
        extent: bytes,
        from: source.is_some().into(),
        to: 1,
    });
    let transfer = Transfer {
        from: source.map_or(0, |source| address(source.as_ptr())),
        to: memory.address,
        element: 1,
        count: bytes,
        axes: 0..1,
    };
    let first_touch = if source.is_some() {
        Work::Copy
    } else {
        Work::Fill
    };
    rig.push(first_touch(transfer), &[7], Some(false));
    let launch = Dispatch {
        kernel: &VISIT,
        id: 0,
        start: [0; 4],
        extent: [bytes / PAGE, 1, 1, 1],
        items: bytes / PAGE,
        result: 0,
        stack_mib: 0,
        share_end: None,
    };
    (0..LAUNCHES).for_each(|_| rig.push(Work::Launch(launch), &[memory.address], Some(true)));
    rig.run().unwrap();
    // SAFETY: the batch has ended, and filled the block.
    unsafe {
        let last = with_exposed_provenance_mut::<u8>(memory.address as usize + bytes - 1);
        assert_eq!(*last, 7);
        allocator.free(memory, bytes, 64);
    }
    AT_HOME.swap(0, Relaxed) as f64 / (LAUNCHES * bytes / PAGE) as f64
}

#[test]
#[ignore = "needs two NUMA domains: run scripts/numa-guest"]
fn pages_lie_in_the_domain_that_works_on_them() {
    let topology = Topology::detect();
    let seats = Seats::new(&topology, topology.capacity(), true);
    println!("{seats}");
    assert!(seats.span_domains(), "this machine has one domain");
    let bytes = 256 << 20;
    let source = vec![7; bytes];
    for (name, source) in [("filled", None), ("uploaded", Some(&source[..]))] {
        let percent = 100.0 * share_at_home(&seats, bytes, source);
        println!("256 MiB, {name}: {percent:.1}% of pages are in their thread's domain");
        assert!(percent > 95.0);
    }
}
