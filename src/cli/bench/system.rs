//! What Linux says about the machine and its processes. Elsewhere these are `None`.

/// `/proc` counts time in these, on every kernel.
const TICKS_A_SECOND: f64 = 100.0;

fn read(path: &str) -> Option<String> {
    std::fs::read_to_string(format!("/proc/{path}")).ok()
}

/// What follows `key:` on a line of a file in `/proc`.
fn entry(path: &str, key: &str) -> Option<String> {
    read(path)?.lines().find_map(|line| Some(line.strip_prefix(key)?.split_once(':')?.1.trim().to_owned()))
}

pub fn processor() -> Option<String> {
    entry("cpuinfo", "model name")
}

/// The processor time that all of a process's threads have used.
pub fn cpu_seconds(pid: u32) -> Option<f64> {
    let stat = read(&format!("{pid}/stat"))?;
    let user_and_system = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    user_and_system.map(|ticks| Some(ticks.parse::<f64>().ok()? / TICKS_A_SECOND)).sum()
}

/// The time, summed over cores, that a hypervisor has given to other guests while this one wanted it.
pub fn stolen_seconds() -> Option<f64> {
    Some(read("stat")?.split_whitespace().nth(8)?.parse::<f64>().ok()? / TICKS_A_SECOND)
}

fn megabytes(pid: u32, key: &str) -> Option<f64> {
    Some(entry(&format!("{pid}/status"), key)?.strip_suffix(" kB")?.parse::<f64>().ok()? * 1024.0 / 1e6)
}

pub fn resident_mb(pid: u32) -> Option<f64> {
    megabytes(pid, "VmRSS")
}

pub fn peak_resident_mb(pid: u32) -> Option<f64> {
    megabytes(pid, "VmHWM")
}
