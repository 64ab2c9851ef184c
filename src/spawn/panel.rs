//! Readies and runs every member of a role's panel. A role with no panel has one member.

use anyhow::Result;

use super::backend::Workplace;
use super::instructions::Instructions;
use super::models::Choice;
use super::report::Report;
use super::{Observer, Subagent};

pub enum Member<'a> {
    Ready(Box<Subagent<'a>>),
    /// A team's panel may name a backend that this user lacks, and the other members are still worth hearing.
    Refused(&'a Choice, anyhow::Error),
}

impl Member<'_> {
    pub fn run(&self, prompt: &[u8], observer: &impl Observer) -> Report {
        match self {
            Self::Ready(subagent) => subagent.run(prompt, observer),
            Self::Refused(choice, error) => Report::not_run(choice, format!("{error:#}")),
        }
    }
}

/// Fails, with the first member's reason, only if no member can run.
pub fn prepare<'a>(
    choices: &'a [Choice],
    workplace: Workplace<'a>,
    instructions: Instructions<'a>,
) -> Result<Vec<Member<'a>>> {
    let mut members = Vec::new();
    for choice in choices {
        members.push(match Subagent::prepare(choice, workplace) {
            Ok(subagent) => Member::Ready(Box::new(subagent.with_instructions(instructions))),
            Err(error) => Member::Refused(choice, error),
        });
    }
    if members.iter().any(|member| matches!(member, Member::Ready(_))) {
        return Ok(members);
    }
    match members.into_iter().next() {
        Some(Member::Refused(_, error)) => Err(error),
        _ => anyhow::bail!("the panel has no member"),
    }
}

/// Calls `run` with each number below `count`, all at once, and returns the reports in that order.
pub fn side_by_side(count: usize, run: impl Fn(usize) -> Report + Sync) -> Vec<Report> {
    let run = &run;
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for number in 0..count {
            threads.push(std::thread::Builder::new().spawn_scoped(scope, move || run(number)));
        }
        let mut reports = Vec::new();
        for (number, thread) in threads.into_iter().enumerate() {
            reports.push(match thread {
                Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                // A brief that the system had no thread for runs once those before it have ended.
                Err(_) => run(number),
            });
        }
        reports
    })
}
