//! Whether a client costs more on a fuller server.

use anyhow::{Result, ensure};

use super::play::Rounds;
use crate::testbed::Finding;
use crate::testbed::round::{Round, spread};
use crate::words;

/// What one server took at one count.
#[derive(Clone, Copy)]
struct Cost {
    clients: f64,
    cpu_micros: f64,
    kibibytes: f64,
}

pub fn measure(rounds: &mut Rounds, counts: &[u32]) -> Result<Finding> {
    ensure!(
        counts.len() > 1 && counts.is_sorted_by(|few, many| few < many),
        "growth needs two or more rising counts, such as --clients 500,5000"
    );
    let (mut link, mut classic) = (Vec::new(), Vec::new());
    for &clients in counts {
        for (costs, rounds) in [&mut link, &mut classic].into_iter().zip(rounds.at(clients)?) {
            let cpu_micros = spread(rounds, Round::cpu_micros).median;
            let kibibytes = spread(rounds, |round| round.resident_bytes as f64 / 1024.0).median;
            costs.push(Cost { clients: clients.into(), cpu_micros, kibibytes });
        }
    }
    let counts: Vec<_> = counts.iter().map(|&clients| words::count(clients)).collect();
    Ok(Finding {
        title: format!("CPU and memory for a client, at {}", counts.join(", then ")),
        is_met: is_flat(&link) && is_flat(&classic),
        figures: vec![("Link", describe(&link)), ("classic", describe(&classic))],
        target: "neither is more at the last count than at the first",
    })
}

fn is_flat(costs: &[Cost]) -> bool {
    let (first, last) = (costs[0], costs[costs.len() - 1]);
    last.cpu_micros <= first.cpu_micros && last.kibibytes / last.clients <= first.kibibytes / first.clients
}

/// An empty server's memory could hide growth, so this also gives what the clients between two counts added.
fn describe(costs: &[Cost]) -> String {
    let list = |figures: Vec<f64>| {
        figures.iter().map(|figure| format!("{figure:.2}")).collect::<Vec<_>>().join(", ")
    };
    let added = |pair: &[Cost]| (pair[1].kibibytes - pair[0].kibibytes) / (pair[1].clients - pair[0].clients);
    format!(
        "{} µs a tick; {} KiB; each further client {} KiB",
        list(costs.iter().map(|cost| cost.cpu_micros).collect()),
        list(costs.iter().map(|cost| cost.kibibytes / cost.clients).collect()),
        list(costs.windows(2).map(added).collect()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_in_either_cost_misses_the_target() {
        let few = Cost { clients: 10.0, cpu_micros: 5.0, kibibytes: 100.0 };
        let many = Cost { clients: 20.0, cpu_micros: 4.0, kibibytes: 130.0 };
        assert!(is_flat(&[few, many]));
        assert!(!is_flat(&[few, Cost { cpu_micros: 5.1, ..many }]));
        assert!(!is_flat(&[few, Cost { kibibytes: 201.0, ..many }]));
        assert_eq!(
            describe(&[few, many]),
            "5.00, 4.00 µs a tick; 10.00, 6.50 KiB; each further client 3.00 KiB"
        );
    }
}
