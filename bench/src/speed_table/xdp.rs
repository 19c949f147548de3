//! The rows about sending through AF_XDP, which are measured on the veth rig.

use anyhow::Result;

use super::describe;
use crate::plan::Backend;
use crate::testbed::round::{Contender, Round, cpu_ratio, delivers, figures, play_classic, spread};
use crate::testbed::{Finding, Testbed};
use crate::words;

pub fn classic(testbed: &Testbed, clients: u32, repetitions: u32) -> Result<Finding> {
    let servers = beside(Backend::URING, Contender::new("floor", Backend::Floor));
    let rounds = play_classic(testbed, servers, clients, repetitions)?;
    let [xdp, _, floor] = &rounds;
    Ok(Finding {
        title: format!("Classic on the veth rig, at {}", words::clients(clients)),
        figures: compare(&servers, &rounds),
        target: "at most 0.6 × the floor, with 99.9% of TICKs, none wrong, and 99% by XDP",
        is_met: cpu_ratio(xdp, floor).median <= 0.6 && delivers(xdp) && went_by_xdp(xdp),
    })
}

pub fn link(testbed: &Testbed, clients: u32, repetitions: u32) -> Result<Finding> {
    let servers = beside(Backend::LINK, Contender::new("ENet", Backend::Enet));
    let rounds = play_classic(testbed, servers, clients, repetitions)?;
    let [xdp, _, enet] = &rounds;
    let is_fresh = spread(xdp, Round::age_p50).median <= 8.0;
    Ok(Finding {
        title: format!("Link on the veth rig, at {}", words::clients(clients)),
        figures: compare(&servers, &rounds),
        target: "at most 0.7 × ENet, with state age p50 at most 8 ms, 99.9% of TICKs, and 99% by XDP",
        is_met: cpu_ratio(xdp, enet).median <= 0.7 && is_fresh && delivers(xdp) && went_by_xdp(xdp),
    })
}

pub fn memory(testbed: &Testbed, clients: u32, repetitions: u32) -> Result<Finding> {
    let servers = [Contender::on_xdp("xdp", Backend::URING)];
    let rounds = play_classic(testbed, servers, clients, repetitions)?;
    let [xdp] = &rounds;
    let peak = spread(xdp, Round::peak_megabytes);
    let mut figures = figures(&servers, &rounds, |_| peak.show(1, " MB"));
    figures.push(share_by_xdp(xdp));
    let are_all_in = xdp.iter().all(|round| round.total.joined == round.total.clients);
    Ok(Finding {
        title: format!("Peak memory of classic on the veth rig, at {}", words::clients(clients)),
        figures,
        target: "at most 24 MB, with 99% by XDP",
        is_met: peak.most <= 24.0 && are_all_in && went_by_xdp(xdp),
    })
}

/// Our server in both of its ways to send, and then its rival.
fn beside(ours: Backend, rival: Contender) -> [Contender; 3] {
    [Contender::on_xdp("xdp", ours), Contender::new("uring", ours), rival]
}

fn compare(servers: &[Contender; 3], rounds: &[Vec<Round>; 3]) -> Vec<(&'static str, String)> {
    let [xdp, uring, rival] = rounds;
    let mut figures = figures(servers, rounds, describe);
    figures.push(share_by_xdp(xdp));
    if !rival.is_empty() {
        let [xdp, uring] =
            [xdp, uring].map(|ours| cpu_ratio(ours, rival).show(2, &format!(" × {}", servers[2].name)));
        figures.push(("ratio", format!("{xdp} on xdp, and {uring} on uring")));
    }
    figures
}

fn share_by_xdp(rounds: &[Round]) -> (&'static str, String) {
    ("by XDP", spread(rounds, |round| round.xdp_percent).show(2, "% of datagrams"))
}

/// The server falls back to its socket unasked, and such a round says nothing about AF_XDP.
fn went_by_xdp(rounds: &[Round]) -> bool {
    spread(rounds, |round| round.xdp_percent).least >= 99.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_round_that_fell_back_to_the_socket_misses_the_target() {
        let rounds = [100.0, 99.0, 98.9].map(|xdp_percent| Round { xdp_percent, ..Round::default() });
        assert!(went_by_xdp(&rounds[..2]) && !went_by_xdp(&rounds));
    }
}
