//! Asks the system for a core, a real-time priority and locked memory.

use anyhow::{Context, Result, ensure};
use files::config::Realtime;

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
    system::set_cores(core..=core)
        .with_context(|| format!("the system refused core {core}; `taskset -cp $$` lists the cores that may be used"))
}

/// Gives up whatever core and priority the calling thread inherited.
pub fn release() {
    system::set_priority(0).ok();
    system::set_cores(0..=usize::MAX).ok();
}

#[cfg(target_os = "linux")]
mod system {
    use std::io::{Error, Result};
    use std::ops::RangeInclusive;

    use rustix::mm::{MlockAllFlags, mlockall};
    use rustix::thread::{CpuSet, sched_setaffinity};

    /// Priority 0 is ordinary scheduling. `rustix` has no call for this.
    pub fn set_priority(sched_priority: i32) -> Result<()> {
        let policy = if sched_priority == 0 { libc::SCHED_OTHER } else { libc::SCHED_FIFO };
        // SAFETY: the parameter is a valid struct that outlives the call.
        let status = unsafe { libc::sched_setscheduler(0, policy, &libc::sched_param { sched_priority }) };
        if status == 0 { Ok(()) } else { Err(Error::last_os_error()) }
    }

    pub fn set_cores(cores: RangeInclusive<usize>) -> Result<()> {
        let mut set = CpuSet::new();
        for core in cores.take_while(|&core| core < CpuSet::MAX_CPU) {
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

    pub fn set_cores(_: std::ops::RangeInclusive<usize>) -> Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn lock_memory() -> Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}
