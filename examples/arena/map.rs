//! The level, and the two questions that the rules ask of it. A physics crate's queries would go here.

use nodestrike::world::DVec3;
use serde::{Deserialize, Serialize};

/// One character is a square metre. `#` is a wall, and the teams start at `R` and `B`.
const PLAN: &str = "\
################################
#..............................#
#.....##................##.....#
#.....##.......##.......##.....#
#..............##..............#
#.R.......#..........#.......B.#
#..............##..............#
#.....##.......##.......##.....#
#.....##................##.....#
#..............................#
################################";

#[derive(Serialize, Deserialize)]
pub struct Map {
    /// Each wall's middle. It reaches half a metre each way.
    pub walls: Vec<DVec3>,
    /// By team.
    pub starts: [DVec3; 2],
}

impl Map {
    pub fn from_plan() -> Self {
        let mut map = Self { walls: Vec::new(), starts: [DVec3::ZERO; 2] };
        for (y, row) in PLAN.lines().enumerate() {
            for (x, mark) in row.chars().enumerate() {
                let at = DVec3::new(x as f64, y as f64, 0.0);
                match mark {
                    '#' => map.walls.push(at),
                    'R' => map.starts[0] = at,
                    'B' => map.starts[1] = at,
                    _ => {}
                }
            }
        }
        map
    }

    pub fn has_room_for(&self, at: DVec3, radius: f64) -> bool {
        self.walls.iter().all(|wall| (at - *wall).abs().max_element() >= 0.5 + radius)
    }

    /// Whether no wall is on the line between two points.
    pub fn is_clear(&self, from: DVec3, to: DVec3) -> bool {
        let (line, across) = (to - from, DVec3::Z.cross(to - from));
        self.walls.iter().all(|wall| {
            // A line misses a square if they are apart along x, along y, or across the line.
            let gap = *wall - from.midpoint(to);
            gap.abs().cmpgt(line.abs() / 2.0 + 0.5).any()
                || gap.dot(across).abs() > across.abs().element_sum() / 2.0
        })
    }
}
