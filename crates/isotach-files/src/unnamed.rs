//! A new file that has no name until it is whole.
//!
//! The system frees a file without a name when its process ends, however it ends. To replace the old
//! file, it needs a temporary name for a moment. Linux can link it there. Where that fails, as
//! on NFS, it is copied there. A process that is killed in that moment leaves the temporary file,
//! and a later write to the same folder removes it.

use std::fs::{self, File, Metadata};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Seek};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::os;

const PREFIX: &str = ".isotach-";
const SUFFIX: &str = ".partial";
/// A temporary file that is unchanged for so long has lost its writer. Locks could not tell, since
/// some cluster file systems keep them to one node.
const ABANDONED: Duration = Duration::from_secs(3600);

#[derive(Debug)]
pub struct Unnamed {
    pub file: File,
    target: PathBuf,
}

impl Unnamed {
    pub fn new(target: PathBuf) -> io::Result<Self> {
        replaceable(&target)?;
        let folder = target.parent().unwrap_or(&target);
        let file = os::create_linkable(folder).or_else(|_| create_and_unlink(&target));
        let file = file.map_err(|error| {
            let message = format!("no file can be made in {}: {error}", folder.display());
            io::Error::new(error.kind(), message)
        })?;
        Ok(Self { file, target })
    }

    pub fn publish(mut self) -> io::Result<()> {
        let temporary = temporary_name(&self.target);
        (self.name(&temporary))
            .and_then(|()| fs::rename(&temporary, &self.target))
            .inspect_err(|_| _ = fs::remove_file(&temporary))?;
        remove_abandoned(self.target.parent().unwrap_or(&self.target));
        Ok(())
    }

    /// Makes `name` a file with these bytes and the target's permissions.
    fn name(&mut self, name: &Path) -> io::Result<()> {
        let old = replaceable(&self.target)?;
        let inherit = |file: &File| {
            old.iter().try_for_each(|old| {
                os::try_to_keep_owner(file, old);
                match file.metadata()?.permissions() == old.permissions() {
                    true => Ok(()),
                    false => file.set_permissions(old.permissions()),
                }
            })
        };
        // However long ago it was last written to, it must not look abandoned.
        let linked = (self.file.set_modified(SystemTime::now())).and_then(|()| inherit(&self.file));
        self.file.sync_all()?;
        if linked.and_then(|()| os::link(&self.file, name)).is_ok() {
            return Ok(());
        }
        let mut copy = File::create_new(name)?;
        inherit(&copy)?;
        self.file.rewind()?;
        io::copy(&mut self.file, &mut copy)?;
        copy.sync_all()
    }
}

/// The facts of the old file, if there is one, or an error if it must be left alone.
///
/// A rename asks only whether the folder may be written, so the file's own permissions are tested here.
fn replaceable(target: &Path) -> io::Result<Option<Metadata>> {
    match fs::metadata(target) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
        // The system would let the superuser write it.
        Ok(old) if old.permissions().readonly() => Err(io::Error::new(
            ErrorKind::PermissionDenied,
            "it is read-only",
        )),
        Ok(old) => os::check_access(target).map(|()| Some(old)),
    }
}

fn temporary_name(target: &Path) -> PathBuf {
    // Processes on other nodes, or in other containers, may have this one's number.
    let unique = RandomState::new().hash_one(std::process::id());
    target.with_file_name(format!("{PREFIX}{unique:016x}{SUFFIX}"))
}

fn create_and_unlink(target: &Path) -> io::Result<File> {
    let name = temporary_name(target);
    let file = File::create_new(&name)?;
    fs::remove_file(name).map(|()| file)
}

fn remove_abandoned(folder: &Path) {
    let is_abandoned = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        let unique = name.to_str()?.strip_prefix(PREFIX)?.strip_suffix(SUFFIX)?;
        u64::from_str_radix(unique, 16).ok()?;
        Some(entry.metadata().ok()?.modified().ok()?.elapsed().ok()? > ABANDONED)
    };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if is_abandoned(&entry) == Some(true) {
            _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_file_that_cannot_be_linked_is_copied() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("x");
        let names = || fs::read_dir(&folder).unwrap().count();
        fs::write(&target, "old").unwrap();
        let mut unnamed = Unnamed {
            file: create_and_unlink(&target).unwrap(),
            target: target.clone(),
        };
        unnamed.file.write_all(b"new").unwrap();
        assert_eq!((fs::read(&target).unwrap(), names()), (b"old".into(), 1));
        unnamed.publish().unwrap();
        assert_eq!((fs::read(&target).unwrap(), names()), (b"new".into(), 1));
    }
}
