//! What Linux says in `/proc` about the machine and its processes. Elsewhere, only the cores are known.

/// `/proc` counts time in these, on every kernel.
const TICKS_A_SECOND: f64 = 100.0;
/// Where user time comes in `/proc/PID/stat`, counting from 0 after the program's name. System time is next.
const USER_TIME_FIELD: usize = 11;
/// Where stolen time comes in the first line of `/proc/stat`, counting from 0.
const STOLEN_TIME_FIELD: usize = 8;

fn read(path: &str) -> Option<String> {
    std::fs::read_to_string(format!("/proc/{path}")).ok()
}

/// What follows `key:` on a line of a file in `/proc`.
fn entry(path: &str, key: &str) -> Option<String> {
    read(path)?.lines().find_map(|line| {
        let (_, value) = line.strip_prefix(key)?.split_once(':')?;
        Some(value.trim().to_owned())
    })
}

fn ticks_to_seconds(field: &str) -> Option<f64> {
    let ticks: f64 = field.parse().ok()?;
    Some(ticks / TICKS_A_SECOND)
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn processor() -> Option<String> {
    entry("cpuinfo", "model name")
}

/// The processor time that all of a process's threads have used.
pub fn cpu_seconds(pid: u32) -> Option<f64> {
    let stat = read(&format!("{pid}/stat"))?;
    // The name is in brackets, and may itself hold spaces and brackets.
    let (_, after_name) = stat.rsplit_once(')')?;
    let user_and_system = after_name.split_whitespace().skip(USER_TIME_FIELD).take(2);
    user_and_system.map(ticks_to_seconds).sum()
}

/// The time, summed over cores, that a hypervisor has given to other guests while this one wanted it.
pub fn stolen_seconds() -> Option<f64> {
    let stat = read("stat")?;
    ticks_to_seconds(stat.split_whitespace().nth(STOLEN_TIME_FIELD)?)
}

fn megabytes(pid: u32, key: &str) -> Option<f64> {
    let size = entry(&format!("{pid}/status"), key)?;
    let kibibytes: f64 = size.strip_suffix(" kB")?.parse().ok()?;
    Some(kibibytes * 1024.0 / 1e6)
}

pub fn resident_mb(pid: u32) -> Option<f64> {
    megabytes(pid, "VmRSS")
}

pub fn peak_resident_mb(pid: u32) -> Option<f64> {
    megabytes(pid, "VmHWM")
}
