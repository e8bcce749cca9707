//! Keeping a process's descendants in its family when their parents end.
//!
//! Only Linux can. Elsewhere an orphan is known by its environment or its session.

use anyhow::Result;

/// Makes this process the parent of its descendants' orphans. One that gets many needs [`reaping`].
pub fn adopt() {
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_child_subreaper(true);
}

/// Runs `work`, and meanwhile reaps the adopted. Call it on the main thread.
///
/// Linux gives orphans to the main thread. So `work` gets another, and no child that it starts has its
/// exit status taken.
#[cfg(target_os = "linux")]
pub fn reaping<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
    use signal_hook::consts::SIGCHLD;
    use signal_hook::iterator::{Handle, Signals};

    /// Ends the reaping, even if `work` panics.
    struct Finished(Handle);
    impl Drop for Finished {
        fn drop(&mut self) {
            self.0.close();
        }
    }

    let mut exits = Signals::new([SIGCHLD])?;
    let finished = Finished(exits.handle());
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, || {
            let _finished = finished;
            work()
        })?;
        let own_children = Some(WaitPidFlag::WNOHANG | WaitPidFlag::__WNOTHREAD);
        for _ in &mut exits {
            while waitpid(None, own_children).is_ok_and(|it| it != WaitStatus::StillAlive) {}
        }
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

#[cfg(not(target_os = "linux"))]
pub fn reaping<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    work()
}
