//! Findings in the formats that programs read.

use schemars::JsonSchema;
use serde::Serialize;

use super::Findings;
use super::cost::Cost;
use crate::diagnostic::{Diagnostic, Severity};

/// What `gstack check --format json` prints.
#[derive(Serialize, JsonSchema)]
pub struct CheckJson<'a> {
    packs: &'a [String],
    diagnostics: Vec<DiagnosticJson<'a>>,
    errors: usize,
    warnings: usize,
    cost: &'a [Cost],
}

#[derive(Serialize, JsonSchema)]
struct DiagnosticJson<'a> {
    rule: &'a str,
    severity: Severity,
    file: &'a str,
    line: usize,
    /// One-based, in characters.
    column: usize,
    message: &'a str,
    help: Option<&'a str>,
}

pub fn json<'a>(packs: &'a [String], findings: &'a Findings) -> CheckJson<'a> {
    let diagnostic = |diagnostic: &'a Diagnostic| {
        let (Diagnostic { rule, severity, source, message, help, .. }, (line, column)) =
            (diagnostic, diagnostic.position());
        DiagnosticJson { rule, severity: *severity, file: &source.name, line, column, message, help: help.as_deref() }
    };
    CheckJson {
        packs,
        diagnostics: findings.diagnostics.iter().map(diagnostic).collect(),
        errors: findings.count(Severity::Error),
        warnings: findings.count(Severity::Warning),
        cost: &findings.costs,
    }
}
