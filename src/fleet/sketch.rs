//! A few bytes that tell whether a room may pass a filter.
//!
//! A list reads the index of one condition, and most rooms there fail the others. Each entry therefore ends with the
//! room's sketch, and only the rooms whose sketches pass are fetched. A sketch has a word for each term: four
//! hexadecimal digits of a hash, and for a number, its digits too. Hashes can collide, so the filter has the last say.

use sha2::{Digest, Sha256};

use crate::rooms::lobby::terms::{self, TermRange};

pub fn of(terms: &[String]) -> String {
    let words: Vec<_> = terms.iter().filter(|term| *term != terms::PUBLIC).map(|term| word(term)).collect();
    words.join(" ")
}

/// The words of one property's numbers sort as the numbers do.
fn word(term: &str) -> String {
    let (start, digits) = terms::split_number(term);
    let hash = Sha256::digest(start);
    format!("{:02x}{:02x}{}", hash[0], hash[1], digits.trim_end_matches('0'))
}

/// For each of a filter's conditions, the least and the greatest word that meet it.
pub struct SketchFilter(Vec<[String; 2]>);

impl SketchFilter {
    pub fn new(ranges: &[TermRange]) -> Self {
        let conditions = ranges.iter().filter(|range| range.first != terms::PUBLIC);
        Self(conditions.map(|range| [word(&range.first), word(&range.last)]).collect())
    }

    pub fn passes(&self, sketch: &str) -> bool {
        self.0.iter().all(|[least, most]| sketch.split(' ').any(|word| &**least <= word && word <= &**most))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transport::{Filter, Listing, Properties};

    #[test]
    fn a_sketch_passes_the_filters_that_its_room_does() {
        let ranks = [-1e9, -16.0, -0.5, 0.0, 1.0, 1.0f64.next_up(), 16.0, 17.0, 1e300];
        let mut filters = vec![Filter::new(), Filter::new().size(4), Filter::new().size(5)];
        filters.extend(["n1", "n10", ""].map(|mode| Filter::new().equal("mode", mode)));
        for least in ranks {
            filters.push(Filter::new().equal("rank", least));
            filters.push(Filter::new().range("rank", least..).equal("pro", false));
            filters.push(Filter::new().range("level", ..least));
            filters.extend(ranks.map(|most| Filter::new().range("rank", least..=most).equal("pro", true)));
        }
        for rank in ranks {
            let properties = Properties::new().with("mode", "n1").with("rank", rank).with("pro", true);
            let room = Listing { size: Some(4), properties, ..Listing::default() };
            let sketch = of(&terms::of_room(&room));
            for filter in &filters {
                let passes = SketchFilter::new(&terms::ranges(filter)).passes(&sketch);
                assert_eq!(passes, filter.matches(&room), "{filter:?} and {rank}");
            }
        }
    }
}
