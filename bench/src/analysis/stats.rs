//! Welch's t-test and Holm's correction. A sample holds one value for each repetition.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::function::gamma::ln_gamma;
use statrs::statistics::Statistics;

/// A p-value below this is significant.
pub const ALPHA: f64 = 0.05;

/// A two-tailed Welch's t-test of `a` against `b`. What the samples cannot give is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Welch {
    /// The mean of `a` minus the mean of `b`.
    pub difference: f64,
    pub t: Option<f64>,
    pub degrees_of_freedom: Option<f64>,
    pub p: Option<f64>,
    /// The 95% confidence interval of the difference.
    pub interval: Option<(f64, f64)>,
    /// The effect size: the difference in pooled standard deviations, corrected for small samples.
    pub hedges_g: Option<f64>,
}

pub fn mean(values: &[f64]) -> f64 {
    values.mean()
}

/// Tests two samples, neither of them empty.
pub fn welch(a: &[f64], b: &[f64]) -> Welch {
    let difference = mean(a) - mean(b);
    let untested = Welch { difference, ..Welch::default() };
    if a.len() < 2 || b.len() < 2 {
        return untested;
    }
    let (count_a, count_b) = (a.len() as f64, b.len() as f64);
    let (variance_a, variance_b) = (variance(a), variance(b));
    let share_a = variance_a / count_a;
    let share_b = variance_b / count_b;
    if share_a + share_b == 0.0 {
        // As SciPy has it: constants that differ give p = 0, and equal ones give no p at all.
        let p = (a[0] != b[0]).then_some(0.0);
        return Welch { p, interval: Some((difference, difference)), ..untested };
    }

    let standard_error = (share_a + share_b).sqrt();
    let t = difference / standard_error;
    let freedom =
        (share_a + share_b).powi(2) / (share_a.powi(2) / (count_a - 1.0) + share_b.powi(2) / (count_b - 1.0));
    let Ok(distribution) = StudentsT::new(0.0, 1.0, freedom) else { return untested };
    let margin = distribution.inverse_cdf(1.0 - ALPHA / 2.0) * standard_error;

    let pooled_freedom = count_a + count_b - 2.0;
    let pooled_variance = ((count_a - 1.0) * variance_a + (count_b - 1.0) * variance_b) / pooled_freedom;
    Welch {
        difference,
        t: Some(t),
        degrees_of_freedom: Some(freedom),
        p: Some(2.0 * distribution.sf(t.abs())),
        interval: Some((difference - margin, difference + margin)),
        hedges_g: Some(difference / pooled_variance.sqrt() * small_sample_correction(pooled_freedom)),
    }
}

/// Measured from the first value, so that equal values give exactly zero and not rounding noise.
fn variance(values: &[f64]) -> f64 {
    values.iter().map(|value| value - values[0]).variance()
}

fn small_sample_correction(freedom: f64) -> f64 {
    (ln_gamma(freedom / 2.0) - ln_gamma((freedom - 1.0) / 2.0)).exp() / (freedom / 2.0).sqrt()
}

/// Holm's corrected p-values for one family of tests, in the order given.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut ascending: Vec<usize> = (0..p_values.len()).collect();
    ascending.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut corrected = vec![0.0; p_values.len()];
    let mut floor = 0.0_f64;
    for (rank, index) in ascending.into_iter().enumerate() {
        floor = floor.max(p_values[index] * (p_values.len() - rank) as f64).min(1.0);
        corrected[index] = floor;
    }
    corrected
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(actual: &[f64], expected: &[f64]) {
        assert_eq!(actual.len(), expected.len());
        for (a, e) in actual.iter().zip(expected) {
            assert!((a - e).abs() <= 1e-6 * e.abs(), "{actual:?} is not {expected:?}");
        }
    }

    /// From SciPy 1.17.1, `ttest_ind(a, b, equal_var=False)`: t, degrees of freedom, p, the two ends of
    /// `confidence_interval()`, and Hedges' g with its exact correction from `scipy.special.gammaln`.
    #[rustfmt::skip]
    const SCIPY: [(&[f64], &[f64], [f64; 6]); 6] = [
        (&[0.21, 0.25, 0.19], &[7.1, 6.8, 7.9],
         [-21.4436441057, 2.01154629554, 0.00210807256716, -8.45682513544, -5.64317486456, -13.9698911659]),
        (&[19.8, 20.4, 19.6, 17.8, 18.5, 18.9, 18.3], &[28.2, 26.6, 20.1, 23.3],
         [-3.00298708954, 3.22842108992, 0.0523919090706, -11.1166027195, 0.102317005218, -2.2754855983]),
        (&[10.0, 12.0, 11.0], &[10.5, 12.5, 9.0],
         [0.285714285714, 3.1738268341, 0.792738652611, -3.26709142897, 3.93375809563, 0.186134290249]),
        (&[1.0, 2.0], &[4.0, 9.0],
         [-1.96116135138, 1.07987220447, 0.285636323245, -32.2466073703, 22.2466073703, -1.10646680611]),
        (&[20.0, 20.0, 20.0], &[19.1, 19.7, 19.4],
         [3.46410161514, 2.0, 0.0741799002274, -0.145241313525, 1.34524131353, 2.25675833419]),
        (&[1e9 + 1.0, 1e9 + 2.0, 1e9 + 4.0], &[1e9 + 3.0, 1e9 + 7.0, 1e9 + 8.0],
         [-2.07880457902, 3.2, 0.123451157064, -9.08662740657, 1.75329415271, -1.35427885209]),
    ];

    #[test]
    fn welch_agrees_with_scipy() {
        for (a, b, expected) in SCIPY {
            let test = welch(a, b);
            let (low, high) = test.interval.unwrap();
            let actual = [test.t, test.degrees_of_freedom, test.p, Some(low), Some(high), test.hedges_g];
            assert_close(&actual.map(Option::unwrap), &expected);
        }
    }

    #[test]
    fn different_constants_give_p_zero_as_in_scipy() {
        let test = welch(&[5.0; 3], &[6.0; 3]);
        assert_eq!((test.p, test.interval), (Some(0.0), Some((-1.0, -1.0))));
        assert_eq!((test.t, test.hedges_g), (None, None));
    }

    #[test]
    fn equal_constants_give_no_p_as_in_scipy() {
        assert_eq!(welch(&[5.0; 3], &[5.0; 3]), Welch { interval: Some((0.0, 0.0)), ..Welch::default() });
        assert_eq!(welch(&[0.1; 3], &[0.1; 7]).p, None);
    }

    #[test]
    fn a_single_repetition_gives_a_difference_and_no_test_as_in_scipy() {
        assert_eq!(welch(&[1.0], &[2.0, 3.0, 4.0]), Welch { difference: -2.0, ..Welch::default() });
    }

    #[test]
    fn holm_agrees_with_statsmodels() {
        assert_close(&holm(&[0.01, 0.04, 0.03, 0.005, 0.6, 0.7]), &[0.05, 0.12, 0.12, 0.03, 1.0, 1.0]);
    }
}
