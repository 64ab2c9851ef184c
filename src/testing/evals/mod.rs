//! Runs a pack's cases on the user's models, in each harness, and grades them.
//!
//! Three formats are read into one [`case::Case`]. Each run gets a new project with the pack installed in it.

mod case;
mod discover;
mod graders;
mod judge;
mod pattern;
mod plugin_eval;
mod plugin_graders;
pub mod report;
mod skill_evals;
mod trace;
mod trial;
mod workspace;

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Result, bail};
use camino::Utf8Path;
use case::{Case, Found};
use globset::{Glob, GlobSet};
use judge::Judge;
use report::{CaseReport, Cell, Cost, Planned, Report, Run, Runs};
use trial::{Arm, Attempt, Follower};

use super::consent::Consent;
use super::harness::Harness;
use super::scratch::Scratch;
use super::{Watch, side_by_side};
use crate::config::{BackendName, Model, RoleConfig, Scope, Timeout};
use crate::error::{hinted, with_hint};
use crate::files::shown;
use crate::install::consent::smuggled;
use crate::ops::TestedPack;
use crate::pack::Pack;
use crate::spawn::models::{Choice, Models};
use crate::spawn::report::Cause;
use crate::text;

/// How often one case may be run in one harness.
pub const MOST_RUNS: u32 = 50;
/// The role whose model runs the cases.
const ROLE: &str = "eval";
/// The roles that a config can name for a test.
pub const ROLES: [&str; 2] = [ROLE, judge::ROLE];
/// A trigger passes by most of its runs.
const TRIGGER_THRESHOLD: f64 = 0.5;

pub struct Options<'a> {
    /// The folder of cases, in place of the pack's own.
    pub folder: Option<&'a Utf8Path>,
    /// Globs of the names or tags of the cases to run. With none, all are run.
    pub cases: &'a [String],
    pub runs: Option<u32>,
    pub has_baseline: bool,
    /// The mean score that a case needs.
    pub threshold: f64,
    pub model: Option<&'a Model>,
    pub timeout: Option<Duration>,
    pub jobs: usize,
    pub keeps_projects: bool,
}

/// The cases to run, before any model has been asked.
pub struct Suite<'a> {
    tested: &'a TestedPack<'a>,
    pub harnesses: Vec<Harness<'a>>,
    options: &'a Options<'a>,
    cases: Vec<Found>,
    /// Each plugin that a case tests on its own.
    plugins: BTreeMap<String, Pack>,
    models: Models,
    /// `None` if no grader needs a model.
    judge: Option<Judge<'a>>,
    watch: &'a dyn Watch,
}

/// One run that is to be made.
struct Job<'a> {
    /// An index into the suite's cases.
    case_at: usize,
    /// An index into the suite's harnesses.
    harness_at: usize,
    case: &'a Case,
    arm: Arm,
}

impl<'a> Suite<'a> {
    pub fn find(
        tested: &'a TestedPack,
        harnesses: &[Harness<'a>],
        options: &'a Options,
        watch: &'a dyn Watch,
    ) -> Result<Self> {
        let cases = choose(discover::find(tested, options.folder)?, options.cases)?;
        let mut plugins = BTreeMap::new();
        for name in cases.iter().filter_map(|found| found.plugin.as_ref()) {
            if !plugins.contains_key(name) {
                plugins.insert(name.clone(), tested.plugin(name)?);
            }
        }
        let models = Models::load(tested.places)?;
        let mut suite =
            Self { tested, harnesses: harnesses.into(), options, cases, plugins, models, judge: None, watch };
        if suite.planned().most_grader_runs > 0
            && let Some(first) = harnesses.first()
        {
            suite.judge = Some(Judge::new(tested.places, &suite.models, first.backend, watch)?);
        }
        Ok(suite)
    }

    /// Sets aside each case whose own code, or whose pack's, the user does not approve. Without its hooks and servers, a
    /// pack would be graded as something that it is not.
    pub fn get_consent(&mut self, consent: &mut Consent) -> Result<()> {
        let mut refusals = BTreeMap::new();
        for at in 0..self.cases.len() {
            let found = &self.cases[at];
            let Ok(case) = &found.case else { continue };
            if !refusals.contains_key(&found.plugin) {
                refusals.insert(found.plugin.clone(), self.refusal_of(self.pack_of(found), consent)?);
            }
            let mut refusal = refusals[&found.plugin].clone();
            if refusal.is_none()
                && let Some(code) = case.code(&found.name)?
                && !consent.allows(&code)?
            {
                refusal = Some(format!("it would run {}, which you have not approved", code.shown.join(" and ")));
            }
            if let Some(refusal) = refusal {
                self.cases[at].case = Err(format!("{refusal}; pass --trust to run it"));
            }
        }
        Ok(())
    }

    fn refusal_of(&self, pack: &Pack, consent: &mut Consent) -> Result<Option<String>> {
        let scratch = Scratch::new()?;
        scratch.mark_project()?;
        for harness in &self.harnesses {
            let output = self.tested.render(pack, harness.adapter, &scratch.places(&[])?, Scope::Project)?;
            for (slot, content) in output.slots() {
                if let Some(digest) = smuggled(content)
                    && !consent.covers(&digest)?
                {
                    return Ok(Some(format!("{} hides text from a human reader", slot.file.as_str())));
                }
            }
            if let [name, ..] = consent.refused_in(&output)?.as_slice() {
                return Ok(Some(format!("{name} runs code that you have not approved")));
            }
        }
        Ok(None)
    }

    fn pack_of(&self, found: &Found) -> &Pack {
        found.plugin.as_ref().map_or(&self.tested.pack, |name| &self.plugins[name])
    }

    /// Every run that is to be made. Harnesses take turns, so that they run side by side.
    fn jobs(&self) -> Vec<Job<'_>> {
        let mut jobs = Vec::new();
        for (case_at, found) in self.cases.iter().enumerate() {
            let Ok(case) = &found.case else { continue };
            let mut arms = vec![Arm::WithPack];
            if self.options.has_baseline && !case.is_trigger {
                arms.push(Arm::Baseline);
            }
            for _ in 0..self.options.runs.unwrap_or(case.runs) {
                for &arm in &arms {
                    jobs.extend((0..self.harnesses.len()).map(|harness_at| Job { case_at, harness_at, case, arm }));
                }
            }
        }
        jobs
    }

    pub fn planned(&self) -> Planned {
        let mut planned = Planned::default();
        for job in self.jobs() {
            planned.case_runs += 1;
            for grader in job.case.graders.iter().filter(|grader| job.arm.is_graded_by(grader)) {
                let (fewest, most) = grader.model_runs();
                planned.fewest_grader_runs += fewest;
                planned.most_grader_runs += most;
            }
        }
        planned
    }

    pub fn grader(&self) -> Option<&Choice> {
        self.judge.as_ref().map(|judge| &judge.choice)
    }

    /// The cases with no results, and what stands in the way of each.
    pub fn unrun(&self) -> Report {
        let case = |found: &Found| CaseReport {
            name: found.name.clone(),
            path: shown(&found.path).into(),
            error: found.case.as_ref().err().cloned(),
            harnesses: Vec::new(),
        };
        let cases: Vec<_> = self.cases.iter().map(case).collect();
        let passed = cases.iter().all(|case| case.error.is_none()) && self.unusable_graders().is_empty();
        Report { pack: self.tested.name.clone(), passed, planned: self.planned(), cost: Cost::default(), cases }
    }

    /// What gstack cannot run of the graders, each after its case's name.
    pub fn unusable_graders(&self) -> Vec<String> {
        let mut unusable = Vec::new();
        for found in &self.cases {
            for grader in found.case.iter().flat_map(|case| &case.graders) {
                if let graders::Check::Unusable(why) = &grader.check {
                    unusable
                        .push(format!("{} cannot pass, since `{}` cannot be graded: {why}", found.name, grader.name));
                }
            }
        }
        unusable
    }

    pub fn run(&self) -> Report {
        let jobs: Vec<_> = self.jobs().into_iter().enumerate().collect();
        let given_up: Vec<_> = self.harnesses.iter().map(|_| OnceLock::new()).collect();
        let runs = side_by_side(jobs.iter().collect(), self.options.jobs, |(number, job)| {
            self.run_job(job, format!("run {} of {}", number + 1, jobs.len()), &given_up[job.harness_at])
        });

        let mut cells: BTreeMap<_, (Vec<Run>, Vec<Run>, &Case)> = BTreeMap::new();
        for ((_, job), run) in jobs.iter().zip(runs) {
            let cell = cells.entry((job.case_at, job.harness_at));
            let (with_pack, baseline, _) = cell.or_insert((Vec::new(), Vec::new(), job.case));
            match job.arm {
                Arm::WithPack => with_pack.push(run),
                Arm::Baseline => baseline.push(run),
            }
        }
        let mut report = self.unrun();
        for ((at, harness), (with_pack, baseline, case)) in cells {
            let baseline = if baseline.is_empty() { None } else { Some(Runs::new(baseline)) };
            let threshold = if case.is_trigger { TRIGGER_THRESHOLD } else { self.options.threshold };
            let cell = Cell::new(self.harnesses[harness].name(), Runs::new(with_pack), baseline, threshold);
            report.passed &= cell.passed;
            report.cost = Cost::sum([report.cost, cell.cost()]);
            report.cases[at].harnesses.push(cell);
        }
        report
    }

    /// `given_up` holds the error of an earlier run in the same harness, if every later one would meet it too.
    fn run_job(&self, job: &Job, label: String, given_up: &OnceLock<String>) -> Run {
        let (found, harness) = (&self.cases[job.case_at], self.harnesses[job.harness_at]);
        if self.watch.should_stop() {
            return Run::failed("the test was interrupted".into());
        }
        if let Some(error) = given_up.get() {
            return Run::failed(error.clone());
        }
        let attempt = || {
            // A run that cannot be graded would be paid for in vain.
            if let Some(judge) = &self.judge
                && job.case.graders.iter().any(|grader| matches!(grader.check, graders::Check::Model { .. }))
            {
                judge.prepare()?;
            }
            Attempt {
                tested: self.tested,
                pack: self.pack_of(found),
                arm: job.arm,
                case: job.case,
                harness,
                choice: self.choice(job.case, harness.backend)?,
                judge: self.judge.as_ref(),
                keeps_project: self.options.keeps_projects,
                follower: Follower::new(self.watch, format!("{label}: {} in {}", found.name, harness.name())),
            }
            .run()
        };
        let (run, cause) = attempt().unwrap_or_else(|error| (Run::failed(with_hint(&error)), None));
        if let (Some(Cause::NotSignedIn), Some(error)) = (cause, &run.error) {
            given_up.set(error.clone()).ok();
        }
        run
    }

    fn choice(&self, case: &Case, backend: BackendName) -> Result<Choice> {
        let model = match (self.options.model, &case.model) {
            (Some(model), _) => Some(model.clone()),
            (None, Some(model)) if backend == BackendName::Claude => Some(model.parse().map_err(anyhow::Error::msg)?),
            (None, _) => None,
        };
        let timeout = Some(Timeout(self.options.timeout.unwrap_or(case.timeout)));
        Ok(self.models.resolve(
            ROLE,
            &RoleConfig { backend: Some(backend), model, timeout, ..RoleConfig::default() },
            None,
        ))
    }
}

/// The cases whose name, the last part of it, or one of whose tags matches one of `patterns`.
fn choose(mut cases: Vec<Found>, patterns: &[String]) -> Result<Vec<Found>> {
    let matches = |glob: &GlobSet, found: &Found| {
        let tags = found.case.iter().flat_map(|case| &case.tags).map(String::as_str);
        tags.chain([found.name.as_str(), crate::files::split(&found.name).1]).any(|name| glob.is_match(name))
    };
    let mut globs = Vec::new();
    for pattern in patterns {
        let Ok(glob) = Glob::new(pattern).and_then(|glob| GlobSet::new([glob])) else {
            bail!("`{pattern}` is no glob")
        };
        if !cases.iter().any(|found| matches(&glob, found)) {
            let names: Vec<_> = cases.iter().map(|found| found.name.as_str()).collect();
            return Err(hinted(
                format!("no case matches `{pattern}`"),
                format!("there are {}", text::some_of(&names, 10)),
            ));
        }
        globs.push(glob);
    }
    cases.retain(|found| globs.is_empty() || globs.iter().any(|glob| matches(glob, found)));
    Ok(cases)
}
