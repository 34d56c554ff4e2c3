//! `isotach launch`, with scripts in place of Open MPI and UCX.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::Run;
use crate::transport::{CAPTURE, isotach_in};

const MEASURED: &str = r#"{"version": 1, "measurements": [{
    "ranks": 2, "hosts": 1, "full_handshake": false, "accelerators": [], "transports": [{
        "name": "NAME", "ucx_tls": ["NAME", "cma"], "across_hosts": false, "latency_ns": 300,
        "per_endpoint_ns": 0, "bandwidths": [{"bytes": 8, "bytes_per_second": 1e9}]}]}]}"#;

struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        machine.script("mpirun", "echo \"$* \"; /usr/bin/env; exit 7");
        machine.script("ucx_info", &format!("echo '{CAPTURE}'"));
        machine.script("ompi_info", "echo mca:pml:ucx:version");
        machine
    }

    /// Another process writes it: a thread that forks while it is open here would make it busy.
    fn script(&self, name: &str, body: &str) {
        let write = r#"printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod +x "$1""#;
        let mut shell = Command::new("sh");
        shell.args(["-c", write, "sh", name, body]);
        assert!(shell.current_dir(&self.0).status().unwrap().success());
    }

    fn store(&self, text: &str) {
        fs::write(self.0.path().join("transports.json"), text).unwrap();
    }

    fn launch(&self, settings: &str, line: &str) -> Run {
        let line = format!("PATH=. {settings} launch {line}");
        isotach_in(self.0.path(), &line)
    }

    /// Asserts what `mpirun` gets: each of `expected`, or nothing like it where it starts with `!`.
    #[track_caller]
    fn assert_gives(&self, settings: &str, line: &str, expected: &[&str]) {
        let run = self.launch(settings, line);
        assert_eq!(run.status, 7, "{}", run.stderr);
        for text in expected {
            let found = run.stdout.contains(text.trim_start_matches('!'));
            assert_eq!(found, !text.starts_with('!'), "{text}: {}", run.stdout);
        }
    }
}

#[test]
fn a_job_on_one_host_gets_shared_memory_and_loopback() {
    let machine = Machine::new();
    let expected = [
        "UCX_TLS=self,posix\n",
        "UCX_NET_DEVICES=lo",
        "OMPI_MCA_pml=ucx\n",
        "OMPI_MCA_pml_ucx_tls=any\n",
        "OMPI_MCA_oob_tcp_if_include=lo",
        "--bind-to ",
        "-n 2 app --host b -x UCX_TLS=tcp \n",
    ];
    machine.assert_gives("", "-n 2 -- app --host b -x UCX_TLS=tcp", &expected);
    let crowded = ["--bind-to none --oversubscribe", "yield_when_idle=1"];
    machine.assert_gives("", "-n 100000 -- -H localhost app", &crowded);
}

#[test]
fn a_job_across_hosts_gets_the_network_for_its_size() {
    let machine = Machine::new();
    machine.store(&MEASURED.replace("NAME", "posix"));
    let expected = [
        "UCX_TLS=self,sm,dc_x\n",
        "-x UCX_TLS ",
        "!UCX_NET_DEVICES",
        "!if_include",
    ];
    machine.assert_gives("", "-n 100 -- --hostfile hosts app", &expected);
    let expected = ["UCX_TLS=self,sm,rc_x\n", "-x UCX_IB_AR_ENABLE "];
    machine.assert_gives(
        "SLURM_JOB_ID=1 UCX_IB_AR_ENABLE=y",
        "-n 100 -- app",
        &expected,
    );
}

#[test]
fn ucx_is_forced_only_onto_the_fabrics_where_open_mpi_would_take_it() {
    let machine = Machine::new();
    let capture = |devices: &[(&str, u32)]| {
        let section = |(device, latency): &(&str, u32)| {
            let (transport, device) = device.split_once('/').unwrap();
            format!(
                "# Transport: {transport}\n# Device: {device}\n# bandwidth: 9000.00 MB/sec\n# latency: {latency} nsec\n"
            )
        };
        let all = [("posix/memory", 80), ("tcp/eth0", 5000)]
            .iter()
            .chain(devices);
        machine.script(
            "ucx_info",
            &format!("echo '{}'", String::from_iter(all.map(section))),
        );
    };
    let measure = |name| {
        let measured = MEASURED
            .replace("NAME", name)
            .replace(r#""hosts": 1"#, r#""hosts": 2"#);
        machine.store(&measured.replace(r#"hosts": false"#, r#"hosts": true"#));
    };
    let (line, untouched) = ("-n 4 -- --host a,b app", ["!_pml", "!UCX_TLS"]);

    // Omni-Path, True Scale, Amazon's EFA and Broadcom's RoCE.
    for device in [
        "rc_verbs/hfi1_0:1",
        "ud_verbs/qib0:1",
        "srd/efa_0:1",
        "rc_verbs/bnxt_re0:1",
    ] {
        capture(&[(device, 600)]);
        machine.assert_gives("", line, &untouched);
    }
    machine.assert_gives("", "-n 1 -- app", &["UCX_TLS=self,posix\n"]);
    machine.assert_gives("UCX_TLS=rc", line, &["pml=ucx"]);
    capture(&[("ud_verbs/hfi1_0:1", 500), ("rc_verbs/mlx4_0:1", 900)]);
    machine.assert_gives("", line, &["pml=ucx", "UCX_TLS=self,sm,rc_v\n"]);

    measure("rc_verbs");
    machine.assert_gives("", line, &["pml=ucx", "rc_verbs"]);
    capture(&[("rc_verbs/hfi1_0:1", 600)]);
    machine.assert_gives("", line, &untouched);
    measure("tcp");
    machine.assert_gives("", line, &untouched);
    measure("rc_mlx5");
    machine.assert_gives("", line, &["pml=ucx", "rc_mlx5"]);
}

#[test]
fn measurements_count_where_they_are_sound_and_of_this_machine() {
    let machine = Machine::new();
    for (text, expected) in [
        (
            MEASURED.replace("NAME", "posix"),
            "UCX_TLS=self,posix,cma\n",
        ),
        (MEASURED.replace("NAME", "xpmem"), "UCX_TLS=self,posix\n"),
        (MEASURED[..50].into(), "UCX_TLS=self,posix\n"),
    ] {
        machine.store(&text);
        machine.assert_gives("", "-n 2 -- app", &[expected]);
    }
    (machine.launch("", "-n 2 -- app")).assert_ends(7, "transports.json: it is damaged");
}

#[test]
fn the_users_settings_win() {
    let machine = Machine::new();
    let gives = |settings, options: &str, expected: &[&str]| {
        machine.assert_gives(settings, &format!("-n 2 -- {options} app"), expected);
    };
    gives(
        "UCX_TLS=tcp UCX_NET_DEVICES=eth7",
        "",
        &["UCX_TLS=tcp\n", "DEVICES=eth7\n", "pml=ucx"],
    );
    gives("UCX_TLS=rc", "", &["!UCX_NET_DEVICES"]);
    gives("", "-x UCX_TLS=tcp", &["!UCX_TLS=self", "!-x UCX_TLS "]);
    gives("OMPI_MCA_pml=ob1", "", &["pml=ob1\n", "!UCX_TLS"]);
    gives("", "--mca pml ^ucx", &["!pml=", "!UCX_TLS"]);
    gives("OMPI_MCA_opal_common_ucx_tls=tcp", "", &["!pml_ucx_tls"]);
    gives(
        "OMPI_MCA_oob_tcp_if_exclude=eth7",
        "",
        &["!oob_tcp_if_include"],
    );
    gives(
        "OMPI_MCA_hwloc_base_binding_policy=numa",
        "",
        &["!--bind-to", "!--map-by"],
    );
    gives(
        "OMPI_MCA_mca_base_env_list=UCX_TLS=tcp",
        "",
        &["!-x ", "!UCX_TLS=self"],
    );
    gives("", "--map-by node", &["!--bind-to"]);
    fs::write(machine.0.path().join("ucx.conf"), "UCX_TLS=tcp").unwrap();
    gives("", "", &["!UCX_TLS"]);
}

#[test]
fn the_users_own_transports_of_open_mpi_are_not_overruled() {
    let machine = Machine::new();
    for (settings, options, expected) in [
        ("OMPI_MCA_btl=self,tcp", "", "!_pml"),
        ("", "--mca mtl psm2", "!_pml"),
        ("OMPI_MCA_btl=^openib", "", "pml=ucx"),
        ("OMPI_MCA_btl=self", "", "pml=ucx"),
        ("OMPI_MCA_btl=self,tcp", "--mca pml ucx", "pml_ucx_tls=any"),
        ("OMPI_MCA_btl=self,tcp UCX_TLS=tcp", "", "pml=ucx"),
    ] {
        machine.assert_gives(settings, &format!("-n 2 -- {options} app"), &[expected]);
    }
}

#[test]
fn the_users_files_for_open_mpi_win() {
    let machine = Machine::new();
    let write = |name: &str, text: &str| fs::write(machine.0.path().join(name), text).unwrap();
    let untouched = ["!pml=", "!UCX_TLS"];
    machine.assert_gives("", "-n 2 -- --tune mine app", &untouched);
    write("first", "pml = ob1");
    write("second", "pml = ucx");
    let files = "OMPI_MCA_mca_base_param_files=first,second";
    machine.assert_gives(files, "-n 2 -- app", &untouched);
    fs::create_dir(machine.0.path().join(".openmpi")).unwrap();
    write(
        ".openmpi/mca-params.conf",
        "mca_base_env_list = A=1;UCX_TLS=tcp",
    );
    let expected = ["env_list=A=1;UCX_TLS=tcp", "!UCX_TLS=self"];
    machine.assert_gives("", "-n 2 -- --host a,b app", &expected);
}

#[test]
fn the_binding_gives_way_to_the_users_placing_alone() {
    let machine = Machine::new();
    let (strict, bare) = ("core:NOOVERSUBSCRIBE", ["!--oversubscribe", "!--bind-to"]);
    machine.assert_gives("", &format!("-n 99999 -- --map-by {strict} app"), &bare);
    if cfg!(target_os = "linux") {
        machine.assert_gives("", "-n 1 -- --map-by core app", &bare);
        let setting = "PRTE_MCA_hwloc_default_binding_policy=core";
        machine.assert_gives(setting, "-n 1 -- app", &bare);
    }
    machine.assert_gives("", "-n 99999 -- --map-by core app", &["--oversubscribe"]);
    let setting = format!("OMPI_MCA_rmaps_base_mapping_policy={strict}");
    machine.assert_gives(&setting, "-n 99999 -- app", &bare);
    let setting = format!("PRTE_MCA_rmaps_default_mapping_policy={strict}");
    machine.assert_gives(&setting, "-n 99999 -- app", &bare);
    let report = "OMPI_MCA_hwloc_base_report_bindings=1";
    machine.assert_gives(report, "-n 1 -- app", &["--bind-to "]);
    machine.assert_gives("", "-n 1 -- app : -n 1 other", &["--bind-to none"]);
    let folder = machine.0.path().join(".prte");
    fs::create_dir(&folder).unwrap();
    fs::write(
        folder.join("mca-params.conf"),
        "hwloc_default_binding_policy = numa",
    )
    .unwrap();
    machine.assert_gives("", "-n 1 -- app", &["!--bind-to"]);
}

#[test]
fn without_ucx_open_mpi_chooses_and_without_mpirun_it_says_so() {
    let machine = Machine::new();
    machine.script("ompi_info", "echo mca:pml:ob1:version");
    machine.assert_gives("", "-n 2 -- app", &["!UCX_TLS", "!pml="]);
    fs::remove_file(machine.0.path().join("mpirun")).unwrap();
    (machine.launch("", "-n 2 -- app")).assert_ends(1, "mpirun is not on the PATH");
}
