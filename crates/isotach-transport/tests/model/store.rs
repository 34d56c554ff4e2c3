use std::fs;

use isotach_transport::Store;

use super::*;

#[test]
fn version_1_opens_with_its_meaning() {
    let store = Store::read(VERSION_1.as_bytes()).unwrap();
    let one_host = store.get(false).unwrap().model();
    let small = rank(&one_host, 2, 4096, false);
    assert_eq!(order(&small), ["sysv+cma", "posix"]);
    assert_eq!(
        (&*small.ucx_tls, small.estimates[1].seconds),
        ("self,sysv,cma", 1300e-9)
    );
    assert_eq!(rank(&one_host, 2, 8, false).choice, "posix");
    // Its DC was timed with the handshake, which must not count twice.
    let across = rank(&store.get(true).unwrap().model(), 512, 8, true);
    assert_eq!(
        (rc_to_dc(&across), &*across.ucx_tls),
        (400.0, "self,sysv,dc_x,cuda")
    );
}

#[test]
fn a_measurement_replaces_only_its_own_kind() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/transports.json");
    assert!(Store::open(&path).unwrap().get(false).is_none());
    let frozen = Store::read(VERSION_1.as_bytes()).unwrap();
    let new = fit::measure("UCX_TLS=tcp", 1, |_, _, _, bytes| 5000.0 + bytes / 3.0);
    for measurement in [frozen.get(false).unwrap(), frozen.get(true).unwrap(), &new] {
        assert_eq!(Store::save(&path, measurement).unwrap(), None);
    }
    let store = Store::open(&path).unwrap();
    assert_eq!(
        format!("{:?}", store.get(false)),
        format!("{:?}", Some(new))
    );
    assert_eq!(store.get(true).unwrap().hosts(), 16);
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn two_saves_at_once_keep_both_kinds() {
    let frozen = Store::read(VERSION_1.as_bytes()).unwrap();
    for _ in 0..10 {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("transports.json");
        std::thread::scope(|scope| {
            for measurement in [false, true].map(|kind| frozen.get(kind).unwrap()) {
                scope.spawn(|| Store::save(&path, measurement).unwrap());
            }
        });
        let store = Store::open(&path).unwrap();
        assert!(store.get(false).is_some() && store.get(true).is_some());
    }
}

#[test]
fn a_damaged_or_newer_file_is_refused_and_then_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("transports.json");
    let frozen = Store::read(VERSION_1.as_bytes()).unwrap();
    let faults = [
        (r#"{"version": 2, "other": []}"#.into(), "version 2"),
        (String::new(), "damaged"),
        (VERSION_1[..700].into(), "line 26"),
        (
            VERSION_1.replace("300.0", "-300.0"),
            "posix are out of range",
        ),
        (VERSION_1.replace("4096,", "8,"), "posix are out of range"),
        (VERSION_1.replace("rc_x", "rc_x; ls"), "not the name"),
        (" ".repeat(2 << 20), "1 MiB"),
    ];
    let mut copies = Vec::new();
    for (text, words) in &faults {
        fs::write(&path, text).unwrap();
        let message = Store::open(&path).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
        copies.push(Store::save(&path, frozen.get(false).unwrap()).unwrap());
        assert!(Store::open(&path).unwrap().get(false).is_some());
    }
    for (copy, (text, _)) in copies.into_iter().zip(&faults) {
        assert!(fs::read_to_string(copy.unwrap()).unwrap() == *text);
    }
}
