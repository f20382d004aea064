//! What model calls have used, in tokens and in money.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use utoipa::ToSchema;

use crate::{CostSource, Usage};

#[derive(Debug, Default, Clone, Copy, PartialEq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spend {
    pub usage: Usage,
    /// The sum of the costs that are known; `null` if none is.
    pub cost_usd: Option<f64>,
    /// Whether any of that rests on an assumed price.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub assumed: bool,
}

impl Spend {
    pub(crate) fn new(usage: Usage, cost_usd: Option<f64>, source: Option<CostSource>) -> Self {
        Self { usage, cost_usd, assumed: source == Some(CostSource::Assumed) && usage.total() > 0 }
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.usage += other.usage;
        self.assumed |= other.assumed;
        if let Some(cost) = other.cost_usd {
            self.cost_usd = Some(self.cost_usd.unwrap_or(0.0) + cost);
        }
    }
}
