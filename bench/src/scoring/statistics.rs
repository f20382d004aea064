//! The spread of one figure over the repeats of one task.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Statistics {
    pub count: usize,
    pub mean: f64,
    pub median: f64,
    /// This is a sample's standard deviation, so a single value has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub standard_deviation: Option<f64>,
    pub min: f64,
    pub max: f64,
}

impl Statistics {
    pub fn of(mut values: Vec<f64>) -> Option<Self> {
        values.sort_by(f64::total_cmp);
        let (min, max) = (*values.first()?, *values.last()?);
        let count = values.len();
        let mean = values.iter().sum::<f64>() / count as f64;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let standard_deviation = (count > 1).then(|| (squares / (count - 1) as f64).sqrt());
        let median = values[(count - 1) / 2].midpoint(values[count / 2]);
        Some(Self { count, mean, median, standard_deviation, min, max })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deviation_is_a_samples() {
        let expected =
            Statistics { count: 4, mean: 3.0, median: 2.0, standard_deviation: Some(2.0), min: 2.0, max: 6.0 };
        assert_eq!(Statistics::of(vec![2.0, 6.0, 2.0, 2.0]), Some(expected));
        assert_eq!(Statistics::of(vec![4.0, 1.0]).map(|two| two.median), Some(2.5));
        assert_eq!(Statistics::of(vec![7.0]).map(|one| (one.median, one.standard_deviation)), Some((7.0, None)));
        assert_eq!(Statistics::of(vec![]), None);
    }
}
