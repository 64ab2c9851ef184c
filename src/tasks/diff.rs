//! A task's frozen change, file by file.

use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use serde::Serialize;

use super::model::TaskId;
use super::repository::{Entry, Kind, ObjectId, Repository, fields, split_raw};
pub use super::spec_links::Quote;
use super::spec_links::{self, Side};
use super::task::Task;
use super::workspace::Workspace;
use super::{Queue, refused};
use crate::error::hinted;
use crate::{limits, secrets, text};

#[derive(Serialize)]
pub struct Diff {
    pub commit: ObjectId,
    pub files: Vec<FileDiff>,
    /// Why some spec links were dropped, what the change lacks, and where it may hold a credential.
    pub notices: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct FileDiff {
    pub path: String,
    /// Its earlier path, if it was renamed.
    #[serde(skip)]
    pub old_path: Option<String>,
    #[serde(skip)]
    pub before: Option<Entry>,
    #[serde(skip)]
    pub after: Option<Entry>,
    /// git's lines about the file: its modes, its names, or that it is binary.
    pub header: String,
    pub hunks: String,
    pub quotes: Vec<Quote>,
}

impl FileDiff {
    pub fn with_header(&self) -> String {
        format!("{}{}", self.header, self.hunks)
    }

    /// What git's header says, in plain words.
    pub fn facts(&self) -> Vec<String> {
        let noun = |kind| match kind {
            Kind::File => "file",
            Kind::Executable => "executable file",
            Kind::Link => "link",
            Kind::Submodule => "submodule",
        };
        let mut facts = Vec::from_iter(self.old_path.iter().map(|old| format!("renamed from {old}")));
        match [&self.before, &self.after].map(|entry| entry.as_ref().map(|entry| entry.kind)) {
            [None, Some(kind)] => facts.push(format!("new {}", noun(kind))),
            [Some(kind), None] => facts.push(format!("deleted {}", noun(kind))),
            [Some(Kind::File), Some(Kind::Executable)] => facts.push("made executable".into()),
            [Some(Kind::Executable), Some(Kind::File)] => facts.push("no longer executable".into()),
            [Some(old), Some(new)] if old != new => facts.push(format!("changed from {} to {}", noun(old), noun(new))),
            [_, Some(kind)] if !kind.is_file() => facts.push(noun(kind).into()),
            _ => {}
        }
        if self.header.lines().any(|line| line.starts_with("Binary files ")) {
            facts.push("binary".into());
        }
        facts
    }

    pub fn changed_lines(&self) -> impl Iterator<Item = ChangedLine<'_>> {
        // The number of the latest line on each side.
        let (mut old, mut new) = (0, 0);
        self.hunks.lines().filter_map(move |line| {
            if let Some(text) = line.strip_prefix('+') {
                new += 1;
                return Some(ChangedLine { side: Side::Proposed, number: new, text });
            }
            if let Some(text) = line.strip_prefix('-') {
                old += 1;
                return Some(ChangedLine { side: Side::Current, number: old, text });
            }
            if line.starts_with('@') {
                (old, new) = (lines_before(line, '-'), lines_before(line, '+'));
            } else if !line.starts_with('\\') {
                (old, new) = (old + 1, new + 1);
            }
            None
        })
    }

    pub fn changes(&self, side: Side, lines: &RangeInclusive<usize>) -> bool {
        self.changed_lines().any(|line| line.side == side && lines.contains(&line.number))
    }

    fn adds_a_credential(&self) -> bool {
        // A private key takes several lines, so they are searched together.
        let added = self.changed_lines().filter(|line| line.side == Side::Proposed);
        let added: Vec<_> = added.map(|line| line.text).collect();
        secrets::find(&added.join("\n")).next().is_some()
    }
}

/// A line that a patch adds or removes.
pub struct ChangedLine<'a> {
    pub side: Side,
    /// Its number on its own side.
    pub number: usize,
    pub text: &'a str,
}

/// How many lines come before a hunk on one side, from a heading such as `@@ -3,7 +3,8 @@`.
fn lines_before(heading: &str, sign: char) -> usize {
    let first = heading.split(' ').find_map(|word| word.strip_prefix(sign)?.split(',').next()?.parse::<u32>().ok());
    first.unwrap_or(1).saturating_sub(1) as usize
}

/// Whether a file that has moved is one entry, or a deleted file and a new one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Renames {
    Found,
    Ignored,
}

/// What differs between two trees or commits, if its patch is within the limit.
fn files(repository: &Repository, from: &ObjectId, to: &ObjectId, renames: Renames) -> Result<Vec<FileDiff>> {
    let flag = if renames == Renames::Found { "--find-renames" } else { "--no-renames" };
    let patch = repository.start_of(&["diff-tree", "--patch", flag, from, to], limits::DIFF_BYTES + 1)?;
    if patch.len() as u64 > limits::DIFF_BYTES {
        return Err(hinted(
            format!("the diff is larger than the limit of {}", limits::size(limits::DIFF_BYTES)),
            "read the files in the workspace that `gstack task show` names; `gstack task apply` still works",
        ));
    }
    let mut listed = list(&repository.git(&["diff-tree", "-r", "-z", "--raw", flag, from, to]).bytes()?)?.into_iter();
    let mut files = Vec::<FileDiff>::new();
    let mut is_in_header = true;
    for line in String::from_utf8_lossy(&patch).split_inclusive('\n') {
        if line.starts_with("diff --git ") {
            is_in_header = true;
            // A file that becomes a link has two patches under one heading.
            if files.last().is_none_or(|file| !file.header.starts_with(line)) {
                files.push(listed.next().context("git printed a patch for a file that it did not list")?);
            }
        } else if line.starts_with("@@") {
            is_in_header = false;
        }
        let Some(file) = files.last_mut() else { continue };
        if is_in_header {
            file.header += line;
        } else {
            file.hunks += line;
        }
    }
    Ok(files)
}

/// Reads what `git diff-tree -z --raw` prints. The files have no patch yet.
fn list(output: &[u8]) -> Result<Vec<FileDiff>> {
    let mut fields = fields(output).map(|field| String::from_utf8_lossy(field).into_owned());
    let mut files = Vec::new();
    while let Some(about) = fields.next() {
        let (before, after, status) = split_raw(&about)?;
        let old_path = if status.starts_with('R') { fields.next() } else { None };
        files.push(FileDiff {
            path: fields.next().unwrap_or_default(),
            old_path,
            before,
            after,
            ..FileDiff::default()
        });
    }
    Ok(files)
}

/// A diff is never masked, since a person has to see just what would be applied. This notice warns them instead.
fn credentials_notice(files: &[FileDiff]) -> Option<String> {
    let paths: Vec<_> = files.iter().filter(|file| file.adds_a_credential()).map(|file| &*file.path).collect();
    if paths.is_empty() {
        return None;
    }
    Some(format!("the change adds what looks like a credential to {}", text::list(&paths)))
}

/// The change of an earlier round, moved onto the task's current snapshot. Compared with that, the user's own edits
/// since do not look like the coder's.
fn tree_of_round(repository: &Repository, task: &Task, number: u32) -> Result<ObjectId> {
    let Some(round) = task.work.rounds.iter().rfind(|round| round.number == number) else {
        let known: Vec<_> = task.work.rounds.iter().map(|round| round.number.to_string()).collect();
        return refused(format!(
            "{} has no change from round {number}; its rounds are {}",
            task.id,
            text::list(&known)
        ));
    };
    Ok(repository.merge(&round.base, task.base()?, &round.commit)?.tree)
}

impl Queue {
    /// The whole change, or what has changed in it `since` a round.
    pub fn diff(&self, id: TaskId, since: Option<u32>, renames: Renames) -> Result<Diff> {
        let task = self.store.task(id)?;
        let Some(commit) = task.work.commit.clone() else {
            return refused(format!("{id} has no frozen change; `gstack task show {id}` has what it reported"));
        };
        let repository = Repository::open(self)?;
        let from = match since {
            Some(round) => tree_of_round(&repository, &task, round)?,
            None => task.base()?.clone(),
        };
        let (mut files, mut notices) = (files(&repository, &from, &commit, renames)?, Vec::new());
        // Spec links name the lines of the whole change.
        if since.is_none() {
            notices = spec_links::attach(&repository, &self.prefix, &task, &mut files)?;
        }
        notices.extend(credentials_notice(&files));
        // Looking at a workspace writes a scratch index, which a confined worker cannot.
        if !self.is_in_a_worker {
            notices.extend(Workspace::look(self, &repository, &task)?.left_out_notice()?);
        }
        Ok(Diff { commit, files, notices })
    }

    /// Remembers which commit a person has read, so that `apply` can refuse another.
    pub fn mark_shown(&self, id: TaskId, commit: ObjectId) -> Result<()> {
        if self.is_in_a_worker {
            return Ok(());
        }
        self.store.write(|| self.store.save_task(&Task { shown: Some(commit), ..self.store.task(id)? }))
    }
}
