//! A failure or a kill at every write, sync and rename of a save.
//!
//! This test program has its own `write`, `fsync` and `rename`, which the standard library calls in
//! place of the C library's. So what is tested is the code that ships, on a real file system.

use std::{
    cell::RefCell,
    env,
    ffi::{c_char, c_int, c_long, c_void},
    fs::{self, File},
    os::unix::process::ExitStatusExt,
    path::Path,
    process::Command,
    time::SystemTime,
};

use sutler::Error;

use crate::fixture::{Folder, Gold, game};

/// Writes are cut to this length, so that a fault can come in the middle of the file.
const LONGEST_WRITE: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    Write,
    SyncFile,
    Rename,
    SyncFolder,
}

#[derive(Clone, Copy)]
enum Fault {
    Fail,
    Kill,
}

struct Plan {
    calls: Vec<Call>,
    /// What happens instead of the call with this number.
    fault: Option<(usize, Fault)>,
}

thread_local! {
    static PLAN: RefCell<Option<Plan>> = const { RefCell::new(None) };
}

/// Makes a system call, unless this thread's plan has a fault for it.
fn intercept(call: Call, real: impl FnOnce(bool) -> c_long) -> c_long {
    let consult = |plan: &RefCell<Option<Plan>>| {
        let mut plan = plan.borrow_mut();
        let Plan { calls, fault } = plan.as_mut()?;
        calls.push(call);
        Some(fault.filter(|(number, _)| number + 1 == calls.len()))
    };
    match PLAN.try_with(consult).ok().flatten() {
        None => real(false),
        Some(None) => real(true),
        // SAFETY: it ends this process, which a test started for that.
        Some(Some((_, Fault::Kill))) => unsafe { libc::raise(libc::SIGKILL).into() },
        Some(Some((_, Fault::Fail))) => {
            // SAFETY: each thread has its own `errno`.
            unsafe { *libc::__errno_location() = libc::ENOSPC };
            -1
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn write(file: c_int, bytes: *const c_void, len: usize) -> isize {
    intercept(Call::Write, |is_planned| {
        let len = if is_planned { len.min(LONGEST_WRITE) } else { len };
        // SAFETY: the caller's arguments, for no more of its bytes.
        unsafe { libc::syscall(libc::SYS_write, file, bytes, len) }
    }) as isize
}

#[unsafe(no_mangle)]
extern "C" fn fsync(file: c_int) -> c_int {
    let is_folder = Path::new(&format!("/proc/self/fd/{file}")).is_dir();
    let call = if is_folder { Call::SyncFolder } else { Call::SyncFile };
    // SAFETY: it takes no pointer.
    intercept(call, |_| unsafe { libc::syscall(libc::SYS_fsync, file) }) as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rename(from: *const c_char, to: *const c_char) -> c_int {
    // SAFETY: the caller's arguments.
    intercept(Call::Rename, |_| unsafe {
        libc::renameat(libc::AT_FDCWD, from, libc::AT_FDCWD, to).into()
    }) as c_int
}

/// Saves a game whose header and gold are `day`, and gives the calls that it made.
fn save(path: &Path, day: u8, fault: Option<(usize, Fault)>) -> (Result<(), Error>, Vec<Call>) {
    let assets = game(&[]);
    ["a", "b"].iter().for_each(|name| drop(assets.insert_saved(name, Gold(day.into())).unwrap()));
    PLAN.set(Some(Plan { calls: Vec::new(), fault }));
    let result = assets.save(path, [day]);
    (result, PLAN.take().unwrap().calls)
}

/// The day of the save at `path`, which must be whole.
#[track_caller]
fn day(path: &Path) -> u8 {
    let assets = game(&[]);
    let day = assets.restore(path).unwrap()[0];
    let gold = assets.list_saved::<Gold>("**").unwrap().into_iter().map(|purse| purse.get().0);
    assert_eq!(gold.collect::<Vec<_>>(), [u32::from(day); 2]);
    day
}

/// The calls for a file of 99 bytes, each with the day that a fault in its place leaves.
const STEPS: [(Call, u8); 6] = [
    (Call::Write, 1),
    (Call::Write, 1),
    (Call::Write, 1),
    (Call::SyncFile, 1),
    (Call::Rename, 1),
    (Call::SyncFolder, 2),
];

#[test]
fn a_save_syncs_the_file_before_its_rename_and_each_changed_folder_after() {
    let (folder, calls) = (Folder::new(&[]), STEPS.map(|(call, _)| call));
    assert_eq!(save(&folder.path("1.save"), 1, None).1, calls);
    let nested = save(&folder.path("a/b/1.save"), 1, None).1;
    assert_eq!(nested, [&calls[..], &[Call::SyncFolder; 2]].concat());
}

#[test]
fn a_failure_at_any_step_is_reported_and_leaves_one_whole_save() {
    for (number, (_, left)) in STEPS.into_iter().enumerate() {
        let folder = Folder::new(&[]);
        let path = folder.path("1.save");
        save(&path, 1, None).0.unwrap();
        let error = save(&path, 2, Some((number, Fault::Fail))).0.unwrap_err().to_string();
        assert!(error.contains("1.save") && error.contains("No space left"), "{error}");
        assert_eq!((day(&path), folder.children()), (left, vec!["1.save".into()]), "{number}");
    }
}

#[test]
fn a_kill_at_any_step_leaves_one_whole_save_and_a_later_save_tidies_up() {
    if let (Ok(number), Some(path)) = (env::var("SUTLER_KILL_AT"), env::var_os("SUTLER_KILL_SAVE"))
    {
        return save(path.as_ref(), 2, Some((number.parse().unwrap(), Fault::Kill))).0.unwrap();
    }
    for (number, (_, left)) in STEPS.into_iter().enumerate() {
        let folder = Folder::new(&[]);
        let path = folder.path("1.save");
        save(&path, 1, None).0.unwrap();
        let mut this_test = Command::new(env::current_exe().unwrap());
        this_test.arg("a_kill_at_any_step").env("SUTLER_KILL_AT", number.to_string());
        let child = this_test.env("SUTLER_KILL_SAVE", &path).output().unwrap();
        assert_eq!((child.status.signal(), day(&path)), (Some(libc::SIGKILL), left), "{number}");

        // What a kill leaves before the first write is removed only once it is old.
        for child in fs::read_dir(folder.root()).unwrap().filter(|_| number == 0) {
            File::open(child.unwrap().path())
                .unwrap()
                .set_modified(SystemTime::UNIX_EPOCH)
                .unwrap();
        }
        save(&path, 3, None).0.unwrap();
        assert_eq!((day(&path), folder.children()), (3, vec!["1.save".into()]), "{number}");
    }
}
