/// The most that a running process has had resident, in MiB.
pub(crate) fn peak(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let size = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kib: u64 = size.trim_end_matches("kB").trim().parse().ok()?;
    Some(kib / 1024)
}
