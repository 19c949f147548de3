//! A trial's pass conditions, what was seen of each, and the table that shows them.

use std::io::Write;

use anyhow::Result;

use crate::lab::Size;

struct Row {
    /// `None` for a figure that is reported and not judged.
    has_held: Option<bool>,
    condition: String,
    seen: String,
}

pub struct Verdict {
    pub name: String,
    rows: Vec<Row>,
}

impl Verdict {
    /// Runs a trial. An error ends it, and fails it.
    pub fn of(name: &str, trial: impl FnOnce(&mut Self) -> Result<()>) -> Self {
        let mut verdict = Self { name: name.into(), rows: Vec::new() };
        if let Err(error) = trial(&mut verdict) {
            verdict.check("the trial runs to its end", false, format!("{error:#}"));
        }
        verdict
    }

    pub fn printed(self) -> Self {
        // The exit status still tells, if nobody is reading.
        let _ = writeln!(std::io::stdout(), "{}", self.table());
        self
    }

    pub fn check(&mut self, condition: impl ToString, has_held: bool, seen: impl ToString) {
        self.add(Some(has_held), condition, seen);
    }

    /// For a condition that depends on the machine's speed. A small trial only notes what it saw.
    pub fn check_if_full(
        &mut self,
        size: Size,
        condition: impl ToString,
        has_held: bool,
        seen: impl ToString,
    ) {
        match size {
            Size::Full => self.check(condition, has_held, seen),
            Size::Small => self.note(format!("not judged: {}", condition.to_string()), seen),
        }
    }

    pub fn equal(&mut self, equation: &str, left: f64, right: f64) {
        self.check(equation, left == right, format!("{left} and {right}"));
    }

    /// Checks that something held each time that it was looked at.
    pub fn always(&mut self, condition: &str, looks: &[bool]) {
        let held = looks.iter().filter(|has_held| **has_held).count();
        self.check(condition, held > 0 && held == looks.len(), format!("{held} of {}", looks.len()));
    }

    pub fn note(&mut self, what: impl ToString, seen: impl ToString) {
        self.add(None, what, seen);
    }

    fn add(&mut self, has_held: Option<bool>, condition: impl ToString, seen: impl ToString) {
        self.rows.push(Row { has_held, condition: condition.to_string(), seen: seen.to_string() });
    }

    pub fn has_passed(&self) -> bool {
        self.rows.iter().all(|row| row.has_held != Some(false))
    }

    fn table(&self) -> String {
        let width = self.rows.iter().map(|row| row.condition.chars().count()).max().unwrap_or(0);
        let line = |Row { has_held, condition, seen }: &Row| {
            let mark = has_held.map_or("", |has_held| if has_held { "ok" } else { "FAIL" });
            format!("  {mark:4}  {condition:width$}  {seen}").trim_end().to_owned() + "\n"
        };
        let outcome = if self.has_passed() { "passed" } else { "FAILED" };
        format!("{}: {outcome}\n{}", self.name, self.rows.iter().map(line).collect::<String>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_broken_condition_or_an_error_fails_a_trial() {
        let trial = |right, outcome: Result<()>| {
            let verdict = Verdict::of("sums", |verdict| {
                verdict.note("a figure", 7);
                verdict.equal("one = another", 1.0, right);
                outcome
            });
            verdict.has_passed()
        };
        let outcomes = [trial(1.0, Ok(())), trial(2.0, Ok(())), trial(1.0, Err(anyhow::anyhow!("gone")))];
        assert_eq!(outcomes, [true, false, false]);
    }

    #[test]
    fn a_condition_on_speed_fails_only_a_full_trial() {
        let passes = |size| {
            let judge = |verdict: &mut Verdict| {
                verdict.check_if_full(size, "it is quick", false, "");
                Ok(())
            };
            Verdict::of("speed", judge).has_passed()
        };
        assert_eq!([passes(Size::Full), passes(Size::Small)], [false, true]);
    }
}
