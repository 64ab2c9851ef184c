//! One run of one case in one harness: its project, the run itself, and its grades.

use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use camino::Utf8Path;

use super::case::Case;
use super::discover::FOLDER;
use super::graders::{Finished, Grader};
use super::judge::Judge;
use super::report::{Run, Verdict, score};
use super::trace::{Installed, Trace};
use super::workspace;
use crate::config::Scope;
use crate::files::{self, Boundary, shown};
use crate::ops::TestedPack;
use crate::pack::{Content, Kind, Pack};
use crate::render::{Output, plain_name};
use crate::spawn::backend::{Access, Trial, Workplace};
use crate::spawn::models::Choice;
use crate::spawn::process::{End, Tail, Watcher};
use crate::spawn::progress::Progress;
use crate::spawn::report::Cause;
use crate::spawn::{Observer, Subagent, confine};
use crate::testing::harness::{Harness, Start};
use crate::testing::scratch::Scratch;
use crate::testing::{Watch, items};

/// Time enough to clone a large repository.
const SCAFFOLD_TIMEOUT: Duration = Duration::from_mins(10);

/// A case is run with the pack and, for a baseline, without it too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arm {
    WithPack,
    Baseline,
}

impl Arm {
    pub fn is_graded_by(self, grader: &Grader) -> bool {
        self == Self::WithPack || !grader.needs_pack
    }
}

pub struct Attempt<'a> {
    pub tested: &'a TestedPack<'a>,
    /// The tested pack, or the case's plugin in it.
    pub pack: &'a Pack,
    pub arm: Arm,
    pub case: &'a Case,
    pub harness: Harness<'a>,
    pub choice: Choice,
    pub judge: Option<&'a Judge<'a>>,
    pub keeps_project: bool,
    pub follower: Follower<'a>,
}

impl Attempt<'_> {
    /// The graded run, with the cause of its failure where that is known.
    pub fn run(&self) -> Result<(Run, Option<Cause>)> {
        let mut scratch = Scratch::new()?;
        if self.keeps_project {
            scratch.keep();
        }
        let project = &scratch.project;
        self.fill(&scratch)?;
        let mut output = self.tested.render(self.pack, self.harness.adapter, &scratch.places(&[])?, Scope::Project)?;
        let start = self.start(&output);
        if self.arm == Arm::WithPack {
            leave_out_cases(&mut output);
            self.tested.install(&output, self.harness.adapter, &scratch.places(&[])?, Scope::Project)?;
        } else {
            output = Output::default();
        }
        let installed = self.installed(&output);
        let trial = Trial {
            writable: vec![project.clone(), scratch.home.clone()],
            tools: self.case.tools.clone(),
            servers: installed.servers.clone(),
            has_hooks: output.items.iter().any(|item| item.kind == Kind::Hook),
            command: start.command,
            max_turns: self.case.max_turns,
            variables: [self.case.variables.clone(), vec![self.own_state(&scratch.home)?]].concat(),
        };
        let user = &self.tested.places.user;
        let workplace =
            Workplace { folder: project, root: project, user, access: Access::Trial(&trial), skill: None, mark: None };
        let subagent = Subagent::prepare(&self.choice, workplace)?;

        let before = workspace::list(project)?;
        let report = subagent.run(start.prompt.as_bytes(), &self.follower);
        let trace = Trace::new(&self.follower.events(), self.harness, &installed);
        let mut new_paths = Vec::from_iter(workspace::list(project)?.difference(&before).cloned());
        new_paths.retain(|path| files::below(&self.harness.adapter.paths.project, path).is_none());

        let mut run =
            Run { model: Some(report.model), duration_ms: report.duration_ms, error: report.error, ..Run::default() };
        run.cost.add(report.usage);
        if self.keeps_project {
            run.folder = Some(project.to_string());
        }
        // Once the model has used the skill, nothing that befalls the run can change a trigger's answer.
        if self.case.is_trigger && self.case.graders.iter().all(|grader| grader.is_set_off(&trace)) {
            run.error = None;
        }
        if run.error.is_none() {
            let finished = Finished {
                prompt: &self.case.prompt,
                answer: &report.output,
                trace: &trace,
                project,
                new_paths: &new_paths,
            };
            for grader in self.case.graders.iter().filter(|grader| self.arm.is_graded_by(grader)) {
                run.graders.extend(grader.grade(&finished, self.judge, &mut run.cost));
            }
            run.score = score(run.graders.iter()).unwrap_or_default();
            run.passed = run.graders.iter().all(|grade| grade.verdict == Verdict::Passed);
        }
        run.answer = report.output;
        Ok((run, report.cause))
    }

    /// Fills the project. The case's script runs first, so that it finds an empty folder to clone into.
    fn fill(&self, scratch: &Scratch) -> Result<()> {
        if let Some(script) = &self.case.scaffold {
            self.run_scaffold(script, scratch).with_context(|| format!("the script {} failed", shown(script)))?;
        }
        let boundary = Boundary::Project(scratch.project.clone());
        for (path, source) in &self.case.files {
            let path = boundary.resolve(&scratch.project.join(path))?;
            fs_err::create_dir_all(path.parent().unwrap_or(&scratch.project))?;
            fs_err::copy(source, path)?;
        }
        scratch.mark_project()
    }

    fn run_scaffold(&self, script: &Utf8Path, scratch: &Scratch) -> Result<()> {
        // bash takes a carriage return for part of a command. The script still finds its own folder by `$0`.
        let copy = scratch.root.join("scaffold.sh");
        fs_err::write(&copy, crate::text::clean(&files::read_text(script, crate::limits::FILE_BYTES)?))?;
        let is_clean = fs_err::read(&copy)? == fs_err::read(script)?;
        let mut command = Command::new("bash");
        if !is_clean {
            command.args(["-c", &format!(". {}", shlex::try_quote(copy.as_str())?)]);
        }
        command
            .arg(script)
            .current_dir(&scratch.project)
            .env("PWD", &scratch.project)
            .envs(self.case.variables.iter().cloned());
        for variable in crate::git::REPOSITORY_VARIABLES {
            command.env_remove(variable);
        }
        let mut output = ScriptOutput { tail: Tail::default(), follower: &self.follower };
        let writable = std::slice::from_ref(&scratch.project);
        let ending = match confine::run(command, &self.tested.places.user, writable, SCAFFOLD_TIMEOUT, &mut output)? {
            End::Exited(0) => return Ok(()),
            End::Exited(code) => format!("it exited with code {code}"),
            End::TimedOut => "it ran for ten minutes".into(),
            End::Stopped => "it was interrupted".into(),
        };
        bail!("{}", [&ending, output.tail.text()].join(": ").trim_end_matches([':', ' ']))
    }

    /// A prompt that opens with `/name` starts that command or skill, in the way that the harness has for it.
    fn start(&self, output: &Output) -> Start {
        let prompt = self.case.prompt.trim_start();
        let (first_word, rest) = prompt.split_once(char::is_whitespace).unwrap_or((prompt, ""));
        let long_names = self.installed(output).long_names;
        let is_named = |kind: Kind, name: &str| {
            let long = long_names.get(&(kind, name.into())).map_or(name, String::as_str);
            let own = long.split_once(':').map_or(long, |(_, own)| own);
            first_word.strip_prefix('/').is_some_and(|word| [name, long, own].contains(&word))
        };
        let named = |kind| output.items.iter().find(|item| item.kind == kind && is_named(kind, &item.name));
        match named(Kind::Command).or_else(|| named(Kind::Skill)) {
            Some(item) if self.arm == Arm::WithPack => self.harness.start(item, rest),
            // Without the pack there is nothing to start, and the task alone is left.
            Some(_) if !rest.trim().is_empty() => Start { prompt: rest.into(), command: None },
            _ => Start { prompt: self.case.prompt.clone(), command: None },
        }
    }

    fn installed(&self, output: &Output) -> Installed {
        let servers = output.items.iter().filter(|item| item.kind == Kind::Mcp);
        let mut installed =
            Installed { servers: servers.map(|item| plain_name(&item.name)).collect(), ..Installed::default() };
        if let Content::Plain(collection) = &self.pack.content {
            let skills = collection
                .skills
                .iter()
                .filter_map(|skill| Some((Kind::Skill, &skill.name, skill.plugin?, &skill.own_name)));
            let items = items::entries(Some(collection), output).into_iter().filter_map(|entry| {
                let (_, item) = entry.item?;
                Some((entry.kind, &entry.placed?.name, item.plugin, &item.own_name))
            });
            for (kind, name, plugin, own_name) in skills.chain(items) {
                installed
                    .long_names
                    .insert((kind, name.clone()), format!("{}:{own_name}", collection.plugins[plugin].name));
            }
        }
        installed
    }

    /// The variable that gives a `gstack` inside the run the user's roles, and a place of its own to write.
    fn own_state(&self, home: &Utf8Path) -> Result<(String, String)> {
        let config = &self.tested.places.user.config;
        if config.is_file() {
            fs_err::copy(config, home.join("config.toml"))?;
        }
        Ok(("G_STACK_HOME".into(), home.to_string()))
    }
}

/// A skill's cases install with it, and would show the model what the graders look for.
fn leave_out_cases(output: &mut Output) {
    for item in &mut output.items {
        let start = item.skill_folder.as_ref().map_or("g-stack", |folder| &folder.installed);
        item.slots.retain(|(slot, _)| {
            files::below(start, slot.file.as_str()).is_none_or(|inside| !inside.split('/').any(|part| part == FOLDER))
        });
    }
}

/// Follows a model's run for the test's watcher, and keeps what it does.
pub struct Follower<'a> {
    watch: &'a dyn Watch,
    label: String,
    events: Mutex<Vec<Progress>>,
}

impl<'a> Follower<'a> {
    pub fn new(watch: &'a dyn Watch, label: String) -> Self {
        Self { watch, label, events: Mutex::default() }
    }

    fn events(&self) -> Vec<Progress> {
        self.events.lock().map(|events| events.clone()).unwrap_or_default()
    }
}

impl Observer for Follower<'_> {
    fn should_stop(&self) -> bool {
        self.watch.should_stop()
    }

    fn progress(&self, _backend: &str, _tool_calls: usize, _retrying: Option<&str>) {
        self.watch.progress(&self.label);
    }

    /// Such notes tell how to set up tasks, which a test is not.
    fn note(&self, _message: &str) {}

    fn event(&self, event: &Progress) {
        if let Ok(mut events) = self.events.lock() {
            events.push(event.clone());
        }
    }
}

struct ScriptOutput<'a> {
    tail: Tail,
    follower: &'a Follower<'a>,
}

impl Watcher for ScriptOutput<'_> {
    fn stdout(&mut self, line: &[u8]) {
        self.tail.push(line);
    }

    fn stderr(&mut self, line: &[u8]) {
        self.tail.push(line);
    }

    fn should_stop(&mut self) -> bool {
        self.follower.progress("", 0, None);
        self.follower.should_stop()
    }
}
