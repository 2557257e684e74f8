//! Asks the system for a core, a real-time priority and locked memory.

use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use files::config::Realtime;

/// The cores that the daemon had before its predicting thread was pinned, as from `taskset`.
static STARTING_CORES: OnceLock<Vec<usize>> = OnceLock::new();

/// Sets the calling thread's priority, which threads started later inherit, and locks memory.
pub fn raise(wanted: Realtime) -> Result<()> {
    if let Some(priority) = wanted.priority {
        ensure!((1..=99).contains(&priority), "a real-time priority is from 1 to 99, not {priority}");
        system::set_priority(priority.into()).with_context(|| {
            format!("the system refused real-time priority {priority}; raise `ulimit -r` or grant CAP_SYS_NICE")
        })?;
    }
    if wanted.lock_memory {
        system::lock_memory()
            .context("the system refused to lock memory; set `ulimit -l unlimited` or grant CAP_IPC_LOCK")?;
    }
    Ok(())
}

pub fn pin(wanted: Realtime) -> Result<()> {
    let Some(core) = wanted.core else { return Ok(()) };
    let refused = || format!("the system refused core {core}; `taskset -cp $$` lists the cores that may be used");
    let present = system::cores().with_context(refused)?;
    STARTING_CORES.get_or_init(|| present);
    system::set_cores(&[core]).with_context(refused)
}

/// Gives up whatever core and priority the calling thread inherited from the predicting thread.
pub fn release() {
    system::set_priority(0).ok();
    if let Some(cores) = STARTING_CORES.get() {
        system::set_cores(cores).ok();
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::io::{Error, Result};

    use rustix::mm::{MlockAllFlags, mlockall};
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    /// Priority 0 is ordinary scheduling. `rustix` has no call for this.
    pub fn set_priority(sched_priority: i32) -> Result<()> {
        let policy = if sched_priority == 0 { libc::SCHED_OTHER } else { libc::SCHED_FIFO };
        // SAFETY: the parameter is a valid struct that outlives the call.
        let status = unsafe { libc::sched_setscheduler(0, policy, &libc::sched_param { sched_priority }) };
        if status == 0 { Ok(()) } else { Err(Error::last_os_error()) }
    }

    pub fn cores() -> Result<Vec<usize>> {
        let set = sched_getaffinity(None)?;
        Ok((0..CpuSet::MAX_CPU).filter(|&core| set.is_set(core)).collect())
    }

    pub fn set_cores(cores: &[usize]) -> Result<()> {
        let mut set = CpuSet::new();
        for &core in cores.iter().filter(|&&core| core < CpuSet::MAX_CPU) {
            set.set(core);
        }
        Ok(sched_setaffinity(None, &set)?)
    }

    /// Pages are locked as they are first used, so that threads' unused stacks cost nothing.
    pub fn lock_memory() -> Result<()> {
        Ok(mlockall(MlockAllFlags::CURRENT | MlockAllFlags::FUTURE | MlockAllFlags::ONFAULT)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io::{ErrorKind, Result};

    pub fn set_priority(_: i32) -> Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn cores() -> Result<Vec<usize>> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn set_cores(_: &[usize]) -> Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn lock_memory() -> Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}
