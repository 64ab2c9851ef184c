//! Has a model grade a run. It is the role `grader`, so the config can give it to any backend and model.

use std::sync::{LazyLock, OnceLock};

use anyhow::{Context, Result, bail};
use regex::bytes::Regex;

use super::report::Cost;
use super::trial::Follower;
use crate::config::{BackendName, Places, RoleConfig};
use crate::spawn::Subagent;
use crate::spawn::backend::Workplace;
use crate::spawn::input::{self, Inputs};
use crate::spawn::models::{Choice, Layer, Models};
use crate::spawn::report::Cause;
use crate::spawn::role::Role;
use crate::testing::Watch;
use crate::testing::scratch::Scratch;
use crate::text;

pub const ROLE: &str = "grader";
/// How much of each piece of material the model gets. A longer one loses its middle.
const MATERIAL_BYTES: usize = 200_000;

pub struct Judge<'a> {
    pub choice: Choice,
    role: Role,
    places: &'a Places,
    /// An empty project, so that the model sees nothing but its brief.
    scratch: Scratch,
    /// The error of a vote, if every later one would meet it too.
    refusal: OnceLock<String>,
    watch: &'a dyn Watch,
}

impl<'a> Judge<'a> {
    /// It runs on `backend`, unless the config chooses for the role.
    pub fn new(places: &'a Places, models: &Models, backend: BackendName, watch: &'a dyn Watch) -> Result<Self> {
        // An installed pack may have a role of this name too, which would not answer in the form that is read here.
        let is_added =
            [&places.project, &places.user].iter().any(|site| site.additions.join("roles/grader.md").exists());
        let role = if is_added {
            Inputs(places).role(ROLE)?
        } else {
            Role { name: ROLE.into(), text: include_str!("grader.md").into(), wants_to_write: false }
        };
        let scratch = Scratch::new()?;
        scratch.mark_project()?;
        let mut choice = models.resolve(ROLE, &RoleConfig::default(), None);
        if choice.source == Layer::Default {
            choice = models.resolve(ROLE, &RoleConfig { backend: Some(backend), ..RoleConfig::default() }, None);
        }
        Ok(Self { choice, role, places, scratch, refusal: OnceLock::new(), watch })
    }

    pub fn prepare(&self) -> Result<Subagent<'_>> {
        if let Some(error) = self.refusal.get() {
            bail!("the grader cannot run: {error}");
        }
        let folder = &self.scratch.project;
        let workplace = Workplace::reading(folder, folder, &self.places.user);
        Subagent::prepare(&self.choice, workplace).context("the grader cannot run")
    }

    /// Whether each statement holds, and why, by most of `votes`. It stops asking once the rest cannot change that.
    pub fn decide(
        &self,
        statements: &[String],
        material: &[(&str, String)],
        votes: usize,
        cost: &mut Cost,
    ) -> Result<Vec<(bool, String)>> {
        let prompt = input::prompt(&self.role, &brief(statements, material), [])?;
        let subagent = self.prepare()?;
        let mut ballots = Vec::new();
        loop {
            let report = subagent.run(prompt.as_bytes(), &Follower::new(self.watch, "grading".into()));
            cost.add(report.usage);
            if let Some(error) = report.error {
                if report.cause == Some(Cause::NotSignedIn) {
                    self.refusal.set(error.clone()).ok();
                }
                bail!("the grader on {} failed: {error}", report.backend);
            }
            ballots.push(read_ballot(&report.output, statements.len())?);
            let verdicts: Option<Vec<_>> = (0..statements.len()).map(|at| majority(&ballots, at, votes)).collect();
            if let Some(verdicts) = verdicts {
                return Ok(verdicts);
            }
        }
    }
}

/// The verdict on one statement that more than half of all `votes` give, with the first reason for it.
fn majority(ballots: &[Vec<(bool, String)>], statement: usize, votes: usize) -> Option<(bool, String)> {
    let (passes, fails): (Vec<_>, Vec<_>) =
        ballots.iter().map(|ballot| &ballot[statement]).partition(|(holds, _)| *holds);
    let larger_side = if passes.len() > fails.len() { passes } else { fails };
    if larger_side.len() > votes / 2 { Some(larger_side[0].clone()) } else { None }
}

fn brief(statements: &[String], material: &[(&str, String)]) -> String {
    let mut brief = String::new();
    for (heading, text) in material {
        brief += &format!("## {heading}\n\n{}\n", text::fenced(&without_middle(text)));
    }
    for (at, statement) in statements.iter().enumerate() {
        brief += &format!("## Statement {}\n\n{statement}\n\n", at + 1);
    }
    brief
}

fn without_middle(text: &str) -> String {
    if text.len() <= MATERIAL_BYTES {
        return text.into();
    }
    let [end, start] = [MATERIAL_BYTES / 2, text.len() - MATERIAL_BYTES / 2].map(|at| text.floor_char_boundary(at));
    format!("{}\n[{} bytes are left out here]\n{}", &text[..end], start - end, &text[start..])
}

/// The last verdict that a reply gives for each statement.
fn read_ballot(reply: &str, statements: usize) -> Result<Vec<(bool, String)>> {
    static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
        text::regex(r"(?m)^[ \t*#>`-]*(?:(?i:statement) )?(\d+)?[ \t.:)*`-]*(PASS|FAIL)\b[ \t.:*`-]*(.*)$")
    });
    let mut ballot = vec![None; statements];
    for found in VERDICT.captures_iter(reply.as_bytes()) {
        let number = match found.get(1) {
            Some(number) => reply[number.range()].parse::<usize>().unwrap_or(0),
            None => usize::from(statements == 1),
        };
        if let Some(verdict) = number.checked_sub(1).and_then(|at| ballot.get_mut(at)) {
            *verdict = Some((&found[2] == b"PASS", String::from_utf8_lossy(&found[3]).trim().into()));
        }
    }
    let ballot: Option<Vec<_>> = ballot.into_iter().collect();
    ballot.with_context(|| {
        format!("the grader did not say PASS or FAIL for each statement: {}", text::cut(&text::squeeze(reply), 200))
    })
}

#[cfg(test)]
mod tests {
    use super::read_ballot;

    #[test]
    fn a_ballot_has_a_verdict_for_every_statement_or_is_void() {
        let table: [(&str, usize, Option<&[bool]>); 8] = [
            ("1 PASS yes\n2 FAIL no", 2, Some(&[true, false])),
            ("- **2.** FAIL: no\r\n- **1.** PASS: yes\r\n", 2, Some(&[true, false])),
            ("Statement 1: PASS\nOn second thought:\n1 FAIL", 1, Some(&[false])),
            ("PASS", 1, Some(&[true])),
            ("PASS", 2, None),
            ("1 PASS\n3 PASS", 2, None),
            ("I would not say PASS here.", 1, None),
            ("1 PASSABLE", 1, None),
        ];
        for (reply, statements, expected) in table {
            let ballot = read_ballot(reply, statements).ok();
            let verdicts: Option<Vec<_>> = ballot.map(|ballot| ballot.into_iter().map(|(passes, _)| passes).collect());
            assert_eq!(verdicts.as_deref(), expected, "{reply}");
        }
    }
}
