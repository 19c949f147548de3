//! When a round counts as served well.

use crate::plan::{Settings, TICK_HZ};
use crate::results::{Measure, RoundResult};

const MIN_RESPONDING_PERCENT: f64 = 99.0;
const MIN_TICK_RATE: f64 = 18.0;
const MAX_RTT_P95_MS: f64 = 150.0;
const MAX_LOSS_PERCENT: f64 = 0.1;

/// What a run's capacities mean, in words.
pub fn criteria(settings: &Settings) -> String {
    match settings.confirm_s {
        Some(seconds) => format!(
            "A capacity delivered 99.9% of TICKs over {seconds} s, with round trip p95 at most 150 ms and a \
             generator that kept up."
        ),
        None => format!(
            "In this run a count passed when, over {} s, 99% of clients responded, each got 18 TICKs/s, and \
             round trip p95 was at most 150 ms. That allows 10% of TICKs to be lost.",
            settings.duration_s
        ),
    }
}

/// Whether the game was playable. It chooses among Godot's frame rates, and a capacity asks for more.
pub fn keeps_up(round: &RoundResult) -> bool {
    lag(round).is_none()
}

fn lag(round: &RoundResult) -> Option<String> {
    let responding = round.figure(Measure::Responding).unwrap_or(0.0);
    let tick_rate = round.figure(Measure::TickRate).unwrap_or(0.0);
    if round.failure.is_some() {
        Some("the round failed".into())
    } else if responding < MIN_RESPONDING_PERCENT {
        Some(format!("{responding:.1}% of clients responded"))
    } else if tick_rate < MIN_TICK_RATE {
        Some(format!("{tick_rate:.1} TICKs/s each"))
    } else {
        let rtt = round.figure(Measure::RttP95).filter(|&rtt| rtt > MAX_RTT_P95_MS)?;
        Some(format!("round trip p95 of {rtt:.0} ms"))
    }
}

/// Why a round of a capacity search does not pass, or `None` if it does.
pub fn shortfall(settings: &Settings, round: &RoundResult) -> Option<String> {
    let lag = lag(round);
    if lag.is_some() || settings.confirm_s.is_none() {
        return lag;
    }
    // A TICK at the edge of the measured time can fall on either side, and in a short round that alone is
    // more than 0.1%. Such a round only proposes a count, so it is forgiven one TICK for each client.
    let one_tick_percent = 100.0 / f64::from(TICK_HZ * settings.duration_s);
    let forgiven = if round.id.is_confirmation() { 0.0 } else { one_tick_percent };
    let loss = round.figure(Measure::Loss).unwrap_or(100.0);
    if loss > MAX_LOSS_PERCENT + forgiven {
        Some(format!("{loss:.2}% of TICKs were lost"))
    } else {
        round.generator_saturated.then(|| "the generator saturated".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{Backend, Plan};
    use crate::results::RoundId;

    #[test]
    fn each_criterion_holds_at_its_edge_and_fails_past_it() {
        let edges = [
            (1, Measure::Responding, 99.0, 98.9),
            (1, Measure::TickRate, 18.0, 17.9),
            (1, Measure::RttP95, 150.0, 150.1),
            (1, Measure::Loss, 1.76, 1.77),
            (RoundId::CONFIRMATION, Measure::Loss, 0.1, 0.101),
        ];
        for (repetition, measure, edge, past) in edges {
            let round = |value| RoundResult::healthy(Backend::Select, 1, repetition).with(measure, value);
            let passes = |value| shortfall(&Plan::Capacity.settings(), &round(value)).is_none();
            assert!(passes(edge) && !passes(past), "{measure:?}");
        }
    }
}
