//! The calls that std lacks, and what stands in for them where the system does too.

pub use linking::{create_linkable, link};
pub use system::{check_access, duplicate, is_pipe, try_to_keep_owner};

#[cfg(unix)]
mod system {
    use std::ffi::{CString, c_int};
    use std::fs::{File, FileType, Metadata};
    use std::io::{self, ErrorKind};
    use std::os::fd::FromRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{FileTypeExt, MetadataExt, fchown};
    use std::path::Path;

    pub fn c_string(path: &Path) -> io::Result<CString> {
        Ok(CString::new(path.as_os_str().as_bytes())?)
    }

    pub fn checked(result: c_int) -> io::Result<c_int> {
        match result {
            -1 => Err(io::Error::last_os_error()),
            result => Ok(result),
        }
    }

    pub fn is_pipe(kind: FileType) -> bool {
        kind.is_fifo()
    }

    /// Fails unless this user may write the file. It does not open it.
    pub fn check_access(path: &Path) -> io::Result<()> {
        let path = c_string(path)?;
        // SAFETY: the string ends with a zero and outlives the call, which only reads it.
        checked(unsafe { libc::access(path.as_ptr(), libc::W_OK) }).map(drop)
    }

    /// A descriptor that shares this one's position. Opening its path again would start another,
    /// and the two would overwrite each other.
    pub fn duplicate(number: i32) -> io::Result<File> {
        // SAFETY: the call takes no pointer, and fails for a number that is not open.
        let flags = checked(unsafe { libc::fcntl(number, libc::F_GETFL) });
        if !flags.is_ok_and(|flags| flags & libc::O_ACCMODE != libc::O_RDONLY) {
            let message = format!("descriptor {number} is not open for writing");
            return Err(io::Error::new(ErrorKind::PermissionDenied, message));
        }
        // SAFETY: the call takes no pointer, and leaves the descriptor that it copies as it is.
        let copy = checked(unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 3) })?;
        // SAFETY: the call above has just opened it, so nothing else owns it.
        Ok(unsafe { File::from_raw_fd(copy) })
    }

    /// Only the superuser can keep the owner, but any member can keep the group.
    pub fn try_to_keep_owner(file: &File, old: &Metadata) {
        _ = fchown(file, None, Some(old.gid()));
        _ = fchown(file, Some(old.uid()), None);
    }
}

#[cfg(not(unix))]
mod system {
    use std::fs::{File, FileType, Metadata};
    use std::io::{self, ErrorKind};
    use std::path::Path;

    pub fn is_pipe(_: FileType) -> bool {
        false
    }

    pub fn check_access(path: &Path) -> io::Result<()> {
        File::options().write(true).open(path).map(drop)
    }

    pub fn duplicate(_: i32) -> io::Result<File> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn try_to_keep_owner(_: &File, _: &Metadata) {}
}

#[cfg(target_os = "linux")]
mod linking {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;

    use super::system::{c_string, checked};

    /// A file without a name, which [`link`] can give one in this folder.
    pub fn create_linkable(folder: &Path) -> io::Result<File> {
        let mut options = File::options();
        options.read(true).write(true).custom_flags(libc::O_TMPFILE);
        options.open(folder)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        let from = c_string(format!("/proc/self/fd/{}", file.as_raw_fd()).as_ref())?;
        let (to, here, follow) = (c_string(name)?, libc::AT_FDCWD, libc::AT_SYMLINK_FOLLOW);
        // SAFETY: both strings end with a zero and outlive the call, which only reads them.
        checked(unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), follow) }).map(drop)
    }
}

#[cfg(not(target_os = "linux"))]
mod linking {
    use std::fs::File;
    use std::io::{self, ErrorKind};
    use std::path::Path;

    pub fn create_linkable(_: &Path) -> io::Result<File> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}
