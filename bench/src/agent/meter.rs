//! Reads CPU time and memory from the kernel, so that every back end is measured in one way.

use std::fs;
use std::time::{Duration, Instant};

use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;

use super::machine::memory_bytes;
use super::messages::Usage;

pub struct Meter {
    processes: Vec<Pid>,
    read_at: Instant,
    cpu_time: Duration,
    udp_datagrams_sent: u64,
}

impl Meter {
    pub fn new(processes: Vec<Pid>) -> Self {
        Self { processes, read_at: Instant::now(), cpu_time: Duration::ZERO, udp_datagrams_sent: 0 }
    }

    /// The usage since the last reading. The first reading only sets the mark.
    pub fn read(&mut self) -> Usage {
        let now = Instant::now();
        let datagrams = udp_datagrams_sent();
        let cpu_time: Duration = self.processes.iter().filter_map(|&process| cpu_time(process)).sum();

        let usage = Usage {
            busy_cores: cpu_time.saturating_sub(self.cpu_time).div_duration_f64(now - self.read_at),
            resident_bytes: memory_bytes(&self.processes, "VmRSS"),
            udp_datagrams_sent: datagrams.saturating_sub(self.udp_datagrams_sent),
        };
        self.read_at = now;
        self.cpu_time = cpu_time;
        self.udp_datagrams_sent = datagrams;
        usage
    }
}

/// User and system time of all threads, to the nanosecond. `/proc/PID/stat` counts only in units of 10 ms.
fn cpu_time(process: Pid) -> Option<Duration> {
    Some(clock_getcpuclockid(process).ok()?.now().ok()?.into())
}

fn udp_datagrams_sent() -> u64 {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let ipv4 = read("/proc/net/snmp");
    let ipv6 = read("/proc/net/snmp6");
    // IPv4 has a line of names above a line of values, and IPv6 a line for each counter.
    let mut udp = ipv4.lines().filter(|line| line.starts_with("Udp:")).map(str::split_whitespace);
    let ipv4 = udp
        .next()
        .zip(udp.next())
        .and_then(|(mut names, mut values)| values.nth(names.position(|name| name == "OutDatagrams")?));
    let ipv6 = ipv6.lines().find_map(|line| line.strip_prefix("Udp6OutDatagrams"));
    [ipv4, ipv6].into_iter().filter_map(|count| count?.trim().parse::<u64>().ok()).sum()
}
