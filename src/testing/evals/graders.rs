//! The checks that a finished run is put to.

use std::ops::RangeInclusive;

use anyhow::Result;
use camino::Utf8Path;

use super::judge::Judge;
use super::pattern::Pattern;
use super::report::{Cost, Grade, Verdict};
use super::trace::Trace;
use super::workspace;
use crate::text;

/// How many of the files that a run made are shown to a model.
const SHOWN_FILES: usize = 20;

pub struct Grader {
    pub name: String,
    pub weight: f64,
    /// Whether it cannot pass without the pack, and so says nothing of the difference that the pack makes.
    pub needs_pack: bool,
    pub check: Check,
}

pub enum Check {
    Regex {
        pattern: Pattern,
        source: Source,
        count: RangeInclusive<usize>,
    },
    ToolUsed {
        tool: ToolPattern,
        count: RangeInclusive<usize>,
    },
    /// The first call of one comes before the first of the other.
    ToolOrder {
        before: ToolPattern,
        after: ToolPattern,
    },
    /// Among the files that the run made.
    FileExists {
        glob: globset::GlobSet,
        written: String,
        exists: bool,
    },
    Trigger {
        skills: Vec<String>,
        is_wanted: bool,
    },
    /// A model judges each statement. `background` is a heading and a text that it gets besides.
    Model {
        statements: Vec<String>,
        sources: Vec<Source>,
        background: Option<(&'static str, String)>,
        votes: usize,
    },
    /// Why gstack cannot run the grader as it is written.
    Unusable(String),
}

pub struct ToolPattern {
    pub name: String,
    /// Is looked for in the call's input, as JSON.
    pub input: Option<Pattern>,
}

/// What a grader looks at.
pub enum Source {
    Answer,
    Trace,
    /// The paths of the files that the run made.
    NewPaths,
    /// Those files with their text.
    NewFiles,
    File(String),
}

/// A run that has ended.
pub struct Finished<'a> {
    pub prompt: &'a str,
    pub answer: &'a str,
    pub trace: &'a Trace,
    pub project: &'a Utf8Path,
    pub new_paths: &'a [String],
}

impl Grader {
    pub fn new(name: &str, check: Check) -> Self {
        Self { name: name.into(), weight: 1.0, needs_pack: false, check }
    }

    /// The fewest and the most model runs that it takes.
    pub fn model_runs(&self) -> (usize, usize) {
        if let Check::Model { votes, .. } = self.check { (votes / 2 + 1, votes) } else { (0, 0) }
    }

    /// Whether it asks if a skill is used, and one was.
    pub fn is_set_off(&self, trace: &Trace) -> bool {
        matches!(&self.check, Check::Trigger { skills, .. } if skills.iter().any(|skill| trace.has_used_skill(skill)))
    }

    /// One grade, or one for each statement. What its model costs is added to `cost`.
    pub fn grade(&self, run: &Finished, judge: Option<&Judge>, cost: &mut Cost) -> Vec<Grade> {
        let names = match &self.check {
            Check::Model { statements, .. } if statements.len() > 1 => statements.as_slice(),
            _ => std::slice::from_ref(&self.name),
        };
        let verdicts: Vec<_> = match self.check.run(run, judge, cost) {
            Ok(answers) => answers
                .into_iter()
                .map(|(passes, why)| (if passes { Verdict::Passed } else { Verdict::Failed }, why))
                .collect(),
            Err(error) => vec![(Verdict::Ungraded, format!("{error:#}")); names.len()],
        };
        let grade = |(name, (verdict, reason)): (&String, _)| Grade {
            name: name.clone(),
            weight: self.weight,
            needs_pack: self.needs_pack,
            verdict,
            reason,
        };
        names.iter().zip(verdicts).map(grade).collect()
    }
}

impl Check {
    /// Whether each statement holds, and why. The error says why that could not be found out.
    fn run(&self, run: &Finished, judge: Option<&Judge>, cost: &mut Cost) -> Result<Vec<(bool, String)>> {
        Ok(vec![match self {
            Self::Regex { pattern, source, count } => match source.read(run) {
                Ok(text) => {
                    let found = pattern.count_in(&text)?;
                    (count.contains(&found), format!("`{}` is found {}", pattern.written, text::count(found, "time")))
                }
                Err(missing) => (false, format!("{missing:#}")),
            },
            Self::ToolUsed { tool, count } => {
                let found = tool.positions(run.trace)?.len();
                (count.contains(&found), format!("{} is called {}", tool.shown(), text::count(found, "time")))
            }
            Self::ToolOrder { before, after } => {
                match (before.positions(run.trace)?.first(), after.positions(run.trace)?.first()) {
                    (None, _) => (false, format!("{} is never called", before.shown())),
                    (_, None) => (false, format!("{} is never called", after.shown())),
                    (Some(first), Some(second)) => (
                        first < second,
                        format!("{} is called first", if first < second { before } else { after }.shown()),
                    ),
                }
            }
            Self::FileExists { glob, written, exists } => match run.new_paths.iter().find(|path| glob.is_match(path)) {
                Some(path) => (*exists, format!("the run made {path}")),
                None => (!exists, format!("the run made no file that matches `{written}`")),
            },
            Self::Trigger { skills, is_wanted } => match skills.iter().find(|skill| run.trace.has_used_skill(skill)) {
                Some(skill) => (*is_wanted, format!("the model used {skill}")),
                None => (!is_wanted, format!("the model did not use {}", text::some_of(skills, 3))),
            },
            Self::Model { statements, sources, background, votes } => {
                let mut material = vec![("The task", run.prompt.to_owned())];
                material.extend(background.clone());
                for source in sources {
                    match source.read(run) {
                        Ok(text) => material.push((source.heading(), text)),
                        Err(missing) => return Ok(vec![(false, format!("{missing:#}")); statements.len()]),
                    }
                }
                let judge = judge.ok_or_else(|| anyhow::anyhow!("no model is there to grade it"))?;
                return judge.decide(statements, &material, *votes, cost);
            }
            Self::Unusable(why) => anyhow::bail!("{why}"),
        }])
    }
}

impl ToolPattern {
    fn positions(&self, trace: &Trace) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        for (at, call) in trace.calls.iter().enumerate().filter(|(_, call)| call.is_of(&self.name)) {
            let mut matches = self.input.is_none();
            if let Some(pattern) = &self.input {
                for input in call.long_input.iter().chain([&call.input]) {
                    matches |= pattern.count_in(&input.to_string())? > 0;
                }
            }
            if matches {
                positions.push(at);
            }
        }
        Ok(positions)
    }

    fn shown(&self) -> String {
        self.input.as_ref().map_or_else(|| self.name.clone(), |input| format!("{} with `{}`", self.name, input.written))
    }
}

impl Source {
    fn read(&self, run: &Finished) -> Result<String> {
        Ok(match self {
            Self::Answer => run.answer.into(),
            Self::Trace => run.trace.lines.clone(),
            Self::NewPaths => run.new_paths.join("\n"),
            Self::File(path) => workspace::read(run.project, path)?,
            Self::NewFiles => {
                let mut shown = String::new();
                for path in run.new_paths.iter().take(SHOWN_FILES) {
                    let text = workspace::read(run.project, path).unwrap_or_else(|error| format!("({error:#})"));
                    shown += &format!("==> {path} <==\n{}\n", text::cut(&text, 20_000));
                }
                shown
            }
        })
    }

    fn heading(&self) -> &'static str {
        match self {
            Self::Answer => "The agent's answer",
            Self::Trace => "What the agent said and called",
            Self::NewPaths | Self::NewFiles => "The files that the agent made",
            Self::File(_) => "The file that the agent left",
        }
    }
}
