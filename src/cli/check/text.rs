//! Findings and costs, for a person.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::Result;

use super::{Args, findings};
use crate::check::Findings;
use crate::check::cost::{Cost, ROUTER_BUDGET, Size};
use crate::cli::plan_report::losses;
use crate::cli::ui::{self, BAD, BOLD, GOOD, WARN, paint};
use crate::diagnostic::Severity;
use crate::text::{count, printable};

fn cost_tables(costs: &[Cost]) -> String {
    let totals = if costs.iter().any(|cost| cost.router.bytes > 0) {
        let rows = costs.iter().map(|cost| [cost.harness.clone(), size_text(cost.every_turn), size_text(cost.router)]);
        ui::table(["HARNESS", "EVERY TURN", "ON STARTING THE ROUTER"], rows)
    } else {
        let rows = costs.iter().map(|cost| [cost.harness.clone(), size_text(cost.every_turn)]);
        ui::table(["HARNESS", "EVERY TURN"], rows)
    };
    totals + "\n" + &playbooks_table(costs) + &kinds_table(costs)
}

fn size_text(size: Size) -> String {
    format!("{} B, ~{} tokens", size.bytes, size.tokens)
}

/// The harnesses in which a playbook costs the same share a row.
fn playbooks_table(costs: &[Cost]) -> String {
    let mut harnesses_by_row: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for cost in costs {
        for playbook in &cost.playbooks {
            let row = (&playbook.name, size_text(playbook.size), playbook.files.count);
            harnesses_by_row.entry(row).or_default().push(&cost.harness);
        }
    }
    if harnesses_by_row.is_empty() {
        return String::new();
    }
    let mut rows = Vec::new();
    for ((name, size, files), harnesses) in harnesses_by_row {
        let harnesses = if harnesses.len() == costs.len() { "all".into() } else { harnesses.join(", ") };
        rows.push([name.clone(), size, files.to_string(), harnesses]);
    }
    ui::table(["PLAYBOOK", "WITH ALL IT LINKS TO", "FILES", "HARNESSES"], rows) + "\n"
}

/// What every turn is made of, for a pack that has more than skills.
fn kinds_table(costs: &[Cost]) -> String {
    let (mut rows, mut has_other_kinds) = (Vec::new(), false);
    for cost in costs {
        let Some(kinds) = &cost.kinds else { continue };
        let [skills, commands, agents, rules] =
            [kinds.skills, kinds.commands, kinds.agents, kinds.rules].map(|size| format!("{} B", size.bytes));
        has_other_kinds |= cost.every_turn.bytes > kinds.skills.bytes || kinds.servers + kinds.hooks > 0;
        rows.push([
            cost.harness.clone(),
            skills,
            commands,
            agents,
            rules,
            kinds.servers.to_string(),
            kinds.hooks.to_string(),
        ]);
    }
    let heading = ["HARNESS", "SKILLS", "COMMANDS", "SUBAGENTS", "RULES", "SERVERS", "HOOKS"];
    if has_other_kinds { ui::table(heading, rows) + "\n" } else { String::new() }
}

fn loss_lines(findings: &Findings) -> String {
    let lines =
        losses::lines(findings.losses.iter().map(|of_one| (of_one.title.as_str(), of_one.losses.iter().collect())));
    lines.into_iter().map(|line| format!("Lost {line}\n")).collect()
}

/// One line, with the number of items that lose something in each harness.
fn loss_counts(findings: &Findings) -> String {
    let mut counts = Vec::new();
    for of_one in findings.losses.iter().filter(|of_one| !of_one.losses.is_empty()) {
        let items: BTreeSet<_> = of_one.losses.iter().map(|loss| (loss.kind, &loss.name)).collect();
        counts.push(format!("{} in {}", items.len(), of_one.title));
    }
    if counts.is_empty() {
        return String::new();
    }
    format!("Items that lose something: {}; --losses says what\n", counts.join(", "))
}

pub fn to_text(names: &[String], findings: &Findings, args: &Args) -> Result<String> {
    let mut text = findings::to_text(&findings.diagnostics);
    if args.cost {
        text += &cost_tables(&findings.costs);
    }
    text += &printable(&if args.losses { loss_lines(findings) } else { loss_counts(findings) });
    if let Some(largest) =
        findings.costs.iter().filter(|cost| cost.router.bytes > 0).max_by_key(|cost| cost.router.bytes)
    {
        writeln!(text, "Largest router: {} of {ROUTER_BUDGET} bytes, for {}", largest.router.bytes, largest.harness)?;
    }
    let fixable = findings.diagnostics.iter().filter(|diagnostic| diagnostic.fix.is_some()).count();
    if fixable > 0 {
        writeln!(text, "--fix can repair {}", count(fixable, "finding"))?;
    }
    let verdict = match (findings.count(Severity::Error), findings.count(Severity::Warning)) {
        (0, 0) => paint(GOOD, "no findings"),
        (errors, warnings) => paint(
            if errors > 0 { BAD } else { WARN },
            format!("{}, {}", count(errors, "error"), count(warnings, "warning")),
        ),
    };
    let mut checked = count(findings.skills, "skill");
    if findings.items > 0 {
        checked += &format!(", {}", count(findings.items, "other item"));
    }
    writeln!(text, "Checked {} ({checked}): {verdict}", paint(BOLD, names.join(", ")))?;
    Ok(text)
}
