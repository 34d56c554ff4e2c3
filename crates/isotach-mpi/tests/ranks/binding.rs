//! Open MPI's default binding gives way, and the user's does not.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use isotach_testing::test_needing;

use crate::mpirun::{SHARED_MEMORY, with_launcher};
use crate::{CASE, assert_passed, case, this_test};

fn allowed_cpus() -> String {
    let status = fs::read_to_string("/proc/thread-self/status").unwrap();
    let mut lines = status.lines();
    let list = lines.find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    list.unwrap().trim().to_owned()
}

/// In a job's only rank, checks that it ends on the listed CPUs, or else where it was put.
fn check_cpus(expected: &str) {
    let given = allowed_cpus();
    isotach_mpi::run_with_device(Some("cpu"), |world| world.device().map(drop));
    assert_eq!(
        allowed_cpus(),
        if expected == "given" {
            &given
        } else {
            expected
        }
    );
}

/// Runs the calling test as one rank, under each way to place it.
fn check_bindings(mpirun: &Path, variables: &[(&str, &Path)], file: [&str; 2]) {
    let (all, home) = (allowed_cpus(), tempfile::tempdir().unwrap());
    let check = |before: &[&str], options: &[&str], expected: &str| {
        let mut launcher = Command::new("env");
        launcher.args(before).arg(mpirun).env("HOME", home.path());
        let output = with_launcher(launcher, SHARED_MEMORY, |command| {
            command.env(CASE, expected).env_remove("ISOTACH_PIN");
            command.envs(variables.iter().copied()).args(["-n", "1"]);
            command.args(options).args(this_test())
        });
        println!("{before:?} {options:?}");
        assert_passed(&output, 1);
    };
    check(&[], &[], &all);
    check(&[], &["--report-bindings"], &all);
    check(&[], &["sh", "-c", r#""$@"; exit $?"#, "script"], &all);
    let last = all.rsplit([',', '-']).next().unwrap();
    check(&["taskset", "-c", last], &[], last);
    for options in [
        "--bind-to core",
        "--map-by core",
        "--map-by slot:PE=1",
        "-N 1",
    ] {
        check(&[], &Vec::from_iter(options.split(' ')), "given");
    }
    check(&["OMPI_MCA_hwloc_base_binding_policy=core"], &[], "given");
    check(
        &["PRTE_MCA_rmaps_default_mapping_policy=core"],
        &[],
        "given",
    );

    let [folder, setting] = file;
    let folder = home.path().join(folder);
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("mca-params.conf"), format!("{setting}=core\n")).unwrap();
    check(&[], &[], "given");
}

#[test_needing(mpi)]
fn under_the_systems_open_mpi() {
    if let Some(expected) = case() {
        return check_cpus(&expected);
    }
    check_bindings(
        "mpirun".as_ref(),
        &[],
        [".openmpi", "hwloc_base_binding_policy"],
    );
}

/// Versions 4 and 5 have the same binary interface, so this program runs on either's library.
#[test_needing(open_mpi_5)]
fn under_open_mpi_5() {
    if let Some(expected) = case() {
        return check_cpus(&expected);
    }
    let folder = env::var_os("OPEN_MPI_5").unwrap();
    let [mpirun, libraries] = ["bin/mpirun", "lib"].map(|part| Path::new(&folder).join(part));
    let file = [".prte", "hwloc_default_binding_policy"];
    check_bindings(&mpirun, &[("LD_LIBRARY_PATH", &libraries)], file);
}
