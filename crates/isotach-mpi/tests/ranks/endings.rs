use std::process::{self, Command};

use isotach::prelude::*;
use isotach::{Error, ErrorKind};
use isotach_mpi::{Slab, World};
use isotach_testing::test_needing;

use crate::mpirun::{SHARED_MEMORY, TCP, UCX_POSIX};
use crate::{case, launch, text};

#[kernel(reduce = Sum)]
fn add(i: usize, x: &[f64]) -> f64 {
    x[i]
}

/// Rank 1 goes wrong, in the way that `case` names, while the others wait for it.
fn go_wrong(world: &World, case: &str) -> Result<()> {
    let stream = world.device()?.stream();
    let slab = Slab::new(world, [9, 10_000], 1)?;
    let mut field = slab.zeros::<f64>(&stream)?;
    let error = || Err(Error::new(ErrorKind::Device, "the cause"));
    let (mut items, case) = (
        1,
        if world.rank() == 1 || case == "all" {
            case
        } else {
            ""
        },
    );
    match case {
        "error" | "all" => return error(),
        "panic" => panic!("the cause"),
        "return" => return Ok(()),
        "kill" => drop(
            Command::new("sh")
                .args(["-c", &format!("kill -9 {}", process::id())])
                .status(),
        ),
        "other call" => drop(world.all_gather(1)),
        "item" => items = 2,
        _ => {}
    }
    slab.overlap(&stream, &mut field, 0..9, |_, _| match case {
        "error in flight" => error(),
        "panic in flight" => panic!("the cause"),
        _ => Ok(()),
    })?;
    world.reduce(|| add(&stream, items, &[1.0])).map(drop)
}

#[test_needing(mpi)]
fn whatever_goes_wrong_on_one_rank_ends_the_job_with_its_cause() {
    if let Some(case) = case() {
        return isotach_mpi::run(|world| go_wrong(world, &case));
    }
    for (case, transport, status, words) in [
        ("error", SHARED_MEMORY, 1, "isotach: rank 1: the cause"),
        ("error in flight", TCP, 1, "isotach: rank 1: the cause"),
        ("item", UCX_POSIX, 1, "index 1 is out of range for `x`"),
        (
            "panic",
            UCX_POSIX,
            101,
            "isotach: rank 1: panicked: the cause",
        ),
        (
            "panic in flight",
            SHARED_MEMORY,
            101,
            "isotach: rank 1: panicked: the cause",
        ),
        ("all", SHARED_MEMORY, 1, "isotach: rank 0: the cause"),
        ("return", SHARED_MEMORY, 1, "rank 1 has ended without"),
        ("other call", SHARED_MEMORY, 1, "out of step"),
        ("kill", SHARED_MEMORY, 137, "signal 9"),
    ] {
        let output = launch(3, transport, case, |command| command);
        let text = text(&output);
        assert!(text.contains(words), "{case}: {text}");
        assert_eq!(output.status.code(), Some(status), "{case}: {text}");
    }
}

#[test_needing(mpi)]
fn no_message_is_read_as_another_type() {
    if let Some(case) = case() {
        return isotach_mpi::run(|world| {
            // The same bytes, in one message or in a head and a body.
            match (world.rank(), &*case) {
                (0, "short") => drop(world.all_gather(7u8)),
                (_, "short") => drop(world.all_gather(true)),
                (0, "namesake") => {
                    #[isotach::portable]
                    #[derive(Clone, Copy)]
                    struct Byte(u8);
                    assert_eq!(world.all_gather(Byte(7))[0].0, 7);
                }
                (_, "namesake") => {
                    #[isotach::portable]
                    #[derive(Clone, Copy)]
                    struct Byte(bool);
                    assert!(world.all_gather(Byte(true))[1].0);
                }
                (0, _) => drop(world.all_gather([7u8; 10_000])),
                _ => drop(world.all_gather([true; 10_000])),
            }
            Ok::<_, Error>(())
        });
    }
    for case in ["short", "namesake", "long"] {
        let output = launch(2, SHARED_MEMORY, case, |command| command);
        let text = text(&output);
        assert!(text.contains("it is out of step"), "{case}: {text}");
        assert_eq!(output.status.code(), Some(1), "{case}: {text}");
    }
}
