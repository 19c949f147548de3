//! The next hops that one batch has looked up.
//!
//! Most of a batch leaves by one route, and going through the rules and the tables for each datagram would be a
//! twentieth of a shard's work. So an answer is kept for all the destinations that it holds for.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use super::routing::{self, NextHop, Routing};
use crate::datagram::Detour;

/// The routes for loopback and the local networks cut a default route into a few ranges, in each family.
const KEPT: usize = 8;

pub struct RecentHops<'a> {
    routing: &'a Routing,
    answers: [Option<Answer>; KEPT],
    lookups: usize,
}

struct Answer {
    source: IpAddr,
    destinations: RangeInclusive<u128>,
    hop: NextHop,
}

impl<'a> RecentHops<'a> {
    pub fn new(routing: &'a Routing) -> Self {
        Self { routing, answers: Default::default(), lookups: 0 }
    }

    pub fn next_hop(&mut self, source: IpAddr, destination: IpAddr) -> Result<NextHop, Detour> {
        // A link-local address means nothing without its zone.
        let is_scoped = matches!(destination, IpAddr::V6(address) if address.is_unicast_link_local());
        if source.is_ipv4() != destination.is_ipv4() || is_scoped {
            return Err(Detour::Route);
        }
        let place = routing::bits(destination);
        let holds = |answer: &&Answer| answer.source == source && answer.destinations.contains(&place);
        if let Some(answer) = self.answers.iter().flatten().find(holds) {
            return Ok(answer.hop);
        }
        let hop = self.routing.next_hop(source, destination)?;
        let destinations = self.routing.range_around(destination);
        self.answers[self.lookups % KEPT] = Some(Answer { source, destinations, hop });
        self.lookups += 1;
        Ok(hop)
    }
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, Ipv6Addr};

    use ipnet::IpNet;

    use super::super::routing::{Interface, Rule, Target};
    use super::*;
    use crate::primitives::random::Random;

    /// Few enough that routes, rules, neighbours and destinations often meet.
    fn address(random: &mut Random, is_ipv4: bool) -> IpAddr {
        let last = random.below(64) as u8;
        match is_ipv4 {
            true => Ipv4Addr::new(32, 1, 0, last).into(),
            false => Ipv6Addr::new(0x2001, 0, 0, 0, 0, 0, 0, last.into()).into(),
        }
    }

    fn network(random: &mut Random, is_ipv4: bool) -> IpNet {
        let longest = if is_ipv4 { 32 } else { 128 };
        IpNet::new(address(random, is_ipv4), longest - random.below(7) as u8).unwrap()
    }

    fn add_random_tables(routing: &mut Routing, random: &mut Random, sources: [IpAddr; 2]) {
        let is_ipv4 = sources[0].is_ipv4();
        let rule = |source, destination, table| Rule {
            is_ipv4,
            source,
            destination,
            others_match: Some(true),
            is_inverted: false,
            table: Some(table),
            suppressed_len: None,
        };
        routing.add_rule(rule(Some(sources[1].into()), None, 1));
        routing.add_rule(rule(None, Some(network(random, is_ipv4)), 2));
        routing.add_rule(rule(None, None, 3));
        for source in sources {
            routing.add_route(
                libc::RT_TABLE_LOCAL.into(),
                source.into(),
                0,
                Target::Socket(Detour::Loopback),
            );
        }
        for round in 0..12 {
            let neighbour = address(random, is_ipv4);
            routing.add_neighbour(1, neighbour, random.bytes(), false);
            let target =
                Target::Interface { index: 1, gateway: (round % 4 > 0).then_some(neighbour), mtu: None };
            routing.add_route(1 + round % 3, network(random, is_ipv4), round, target);
        }
        routing.add_path_mtu(address(random, is_ipv4), 1280);
    }

    #[test]
    fn a_kept_answer_is_always_the_one_that_the_tables_give() {
        let sources = [["192.0.2.1", "192.0.2.2"], ["fd00::1", "fd00::2"]]
            .map(|pair| pair.map(|it| it.parse().unwrap()));
        let (mut answered, mut lookups) = (0, 0);
        for seed in 0..200 {
            let (random, mut routing) = (&mut Random::seeded(seed), Routing::default());
            let interface =
                Interface { name: "eth0".into(), mac: [2; 6], mtu: 1500, ipv6_mtu: 1400, is_running: true };
            routing.add_interface(1, interface);
            sources.iter().for_each(|&sources| add_random_tables(&mut routing, random, sources));
            let mut hops = RecentHops::new(&routing);
            for _ in 0..300 {
                let source: IpAddr = sources[random.below(2)][random.below(2)];
                let destination = address(random, source.is_ipv4());
                let hop = hops.next_hop(source, destination);
                assert_eq!(hop, routing.next_hop(source, destination), "seed {seed}, to {destination}");
                answered += usize::from(hop.is_ok());
            }
            lookups += hops.lookups;
        }
        assert!(answered > lookups + 2000, "only {} answers were kept ones", answered - lookups);
    }
}
