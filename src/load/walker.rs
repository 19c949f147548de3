//! How a bot plays: it collects objectives on a 20×20 grid. The Godot game's bot walks the same path.

use crate::classic::Point;

const GRID: u16 = 20;
const OBJECTIVES: usize = 8;

/// A stream of cells. The arithmetic fits GDScript's signed 64-bit integers.
#[derive(Clone, Debug)]
struct Cells(u32);

impl Cells {
    fn draw(&mut self) -> Point {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let cell = ((u64::from(self.0) * u64::from(GRID * GRID)) >> 32) as u16;
        Point { x: cell % GRID, y: cell / GRID }
    }

    fn spawn(&mut self, player: Point, objectives: &[Point]) -> Point {
        loop {
            let cell = self.draw();
            if cell != player && !objectives.contains(&cell) {
                return cell;
            }
        }
    }
}

/// One bot's game. The protocol carries no objectives, so each player derives its own from the seed.
#[derive(Clone, Debug)]
pub struct Walker {
    cells: Cells,
    objectives: [Point; OBJECTIVES],
    position: Point,
    /// The index of the objective that it is heading for.
    goal: usize,
}

impl Walker {
    /// The seed fixes the objectives. The player's number, from 0, fixes where it starts.
    pub fn new(seed: u32, player: u32) -> Self {
        let position = Cells(seed.wrapping_add(player.wrapping_add(1).wrapping_mul(2_654_435_761))).draw();
        let mut cells = Cells(seed);
        let mut objectives = [Point::default(); OBJECTIVES];
        for index in 0..OBJECTIVES {
            objectives[index] = cells.spawn(position, &objectives[..index]);
        }
        Self { cells, objectives, position, goal: nearest(position, &objectives) }
    }

    /// Plays one tick: a step along the axis with the larger gap, or on arrival, a new pick.
    pub fn tick(&mut self) {
        let (goal, Point { x, y }) = (self.goal(), self.position);
        let toward = |from: u16, to: u16| if from < to { from + 1 } else { from - 1 };
        if self.position == goal {
            self.objectives[self.goal] = self.cells.spawn(self.position, &self.objectives);
            self.goal = nearest(self.position, &self.objectives);
        } else if x.abs_diff(goal.x) >= y.abs_diff(goal.y) {
            self.position.x = toward(x, goal.x);
        } else {
            self.position.y = toward(y, goal.y);
        }
    }

    /// The cell that it stands on.
    pub fn position(&self) -> Point {
        self.position
    }

    /// The objective that it is heading for.
    pub fn goal(&self) -> Point {
        self.objectives[self.goal]
    }
}

/// The nearest objective by Manhattan distance, and the first of them on a tie.
fn nearest(from: Point, objectives: &[Point; OBJECTIVES]) -> usize {
    let distance =
        |&index: &usize| from.x.abs_diff(objectives[index].x) + from.y.abs_diff(objectives[index].y);
    (0..OBJECTIVES).min_by_key(distance).expect("there are always objectives")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_takes_the_larger_gap_first_and_x_on_a_tie_then_spends_a_tick_picking() {
        let mut walker = Walker::new(1, 0);
        walker.objectives = [Point { x: 19, y: 19 }; OBJECTIVES];
        walker.objectives[5] = Point { x: 3, y: 8 };
        walker.position = Point { x: 5, y: 5 };
        walker.goal = nearest(walker.position, &walker.objectives);
        let path = [(); 6].map(|()| {
            walker.tick();
            (walker.position.x, walker.position.y)
        });
        assert_eq!(path, [(5, 6), (4, 6), (4, 7), (3, 7), (3, 8), (3, 8)]);
        assert_ne!(walker.goal(), walker.position());
    }

    #[test]
    fn it_stays_on_the_grid_and_no_state_repeats_the_one_before() {
        for (seed, player) in [(0, 0), (1, 7), (u32::MAX, u32::MAX)] {
            let mut walker = Walker::new(seed, player);
            for _ in 0..5000 {
                let before = (walker.position(), walker.goal());
                walker.tick();
                assert_ne!((walker.position(), walker.goal()), before);
                assert!(walker.position().x < GRID && walker.position().y < GRID);
            }
        }
    }
}
