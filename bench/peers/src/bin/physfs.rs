//! PhysFS on a folder or a zip, through its C API.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null;

use anyhow::{Result, ensure};

#[link(name = "physfs")]
unsafe extern "C" {
    fn PHYSFS_init(program: *const c_char) -> c_int;
    fn PHYSFS_permitSymbolicLinks(allow: c_int);
    fn PHYSFS_mount(path: *const c_char, mount_point: *const c_char, append: c_int) -> c_int;
    fn PHYSFS_openRead(name: *const c_char) -> *mut c_void;
    fn PHYSFS_fileLength(file: *mut c_void) -> i64;
    fn PHYSFS_readBytes(file: *mut c_void, buffer: *mut u8, length: u64) -> i64;
    fn PHYSFS_close(file: *mut c_void) -> c_int;
}

fn main() -> Result<()> {
    let task = harness::Task::from_args()?;
    peers::load_with(&task, || mount(&task.path).map(|()| read))
}

fn mount(path: &Path) -> Result<()> {
    let c_path = CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: the path outlives the call, and PhysFS accepts null for the other two pointers.
    unsafe {
        ensure!(PHYSFS_init(null()) != 0, "PhysFS cannot start");
        // Spares PhysFS an `lstat` of each folder on the way to each file.
        PHYSFS_permitSymbolicLinks(1);
        ensure!(PHYSFS_mount(c_path.as_ptr(), null(), 1) != 0, "cannot mount {}", path.display());
    }
    Ok(())
}

fn read(name: &str) -> Result<Vec<u8>> {
    let c_name = CString::new(name)?;
    // SAFETY: the file is used by this thread alone while it is open, and the vector's length is
    // set only after PhysFS has filled that much of its capacity.
    unsafe {
        let file = PHYSFS_openRead(c_name.as_ptr());
        ensure!(!file.is_null(), "cannot open {name}");
        let length = usize::try_from(PHYSFS_fileLength(file))?;
        let mut bytes = Vec::with_capacity(length);
        let filled = PHYSFS_readBytes(file, bytes.as_mut_ptr(), length as u64);
        PHYSFS_close(file);
        ensure!(filled == length as i64, "cannot read {name}");
        bytes.set_len(length);
        Ok(bytes)
    }
}
