//! What `gstack test` finds.

use schemars::JsonSchema;
use serde::Serialize;

use crate::pack::Kind;
use crate::testing::junit::{Outcome, Suite};

/// What `gstack test --json` prints.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "TestReport")]
pub struct Report {
    pub pack: String,
    /// Whether every harness ran, and no item failed.
    pub passed: bool,
    pub harnesses: Vec<HarnessReport>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HarnessReport {
    pub name: String,
    /// How much larger the first request is with the pack than without it. Null if either was not sent.
    pub context_bytes: Option<i64>,
    /// Why the harness did not start, or did not end.
    pub error: Option<String>,
    pub items: Vec<ItemReport>,
}

#[derive(Serialize, JsonSchema)]
pub struct ItemReport {
    pub kind: Kind,
    /// The same in every harness.
    pub name: String,
    pub loaded: bool,
    pub status: Status,
    /// Why it did not load, or what is amiss although it did.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Loaded,
    Failed,
    /// It runs code that the user has not approved.
    Waiting,
    /// The test could not show whether it loads.
    Untested,
}

/// What became of an item.
pub struct Finding {
    status: Status,
    reason: Option<String>,
}

impl Finding {
    pub const LOADED: Self = Self { status: Status::Loaded, reason: None };

    pub fn new(status: Status, reason: impl Into<String>) -> Self {
        Self { status, reason: Some(reason.into()) }
    }

    pub fn of(self, kind: Kind, name: &str) -> ItemReport {
        let Self { status, reason } = self;
        ItemReport { kind, name: name.into(), loaded: status == Status::Loaded, status, reason }
    }
}

impl HarnessReport {
    pub fn has_passed(&self) -> bool {
        self.error.is_none() && self.items.iter().all(|item| item.status != Status::Failed)
    }

    pub fn to_suite(&self) -> Suite {
        let mut tests = vec![("the harness runs".into(), self.error.clone().map_or(Outcome::Passed, Outcome::Error))];
        for item in &self.items {
            let reason = item.reason.clone().unwrap_or_default();
            let outcome = match item.status {
                Status::Loaded => Outcome::Passed,
                Status::Failed => Outcome::Failed(reason),
                Status::Waiting | Status::Untested => Outcome::Skipped(reason),
            };
            tests.push((format!("{} {}", item.kind.noun(), item.name), outcome));
        }
        Suite { name: self.name.clone(), tests }
    }
}
