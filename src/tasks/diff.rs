//! A task's frozen change, file by file.

use std::ops::RangeInclusive;

use anyhow::Result;
use serde::Serialize;

use super::model::{Task, TaskId};
pub use super::spec_links::Quote;
use super::spec_links::{self, Side};
use super::workspace::{self, Workspace};
use super::{Queue, refused};

#[derive(Serialize)]
pub struct Diff {
    pub commit: String,
    pub files: Vec<FileDiff>,
    /// Why some spec links were dropped.
    pub notices: Vec<String>,
}

#[derive(Serialize)]
pub struct FileDiff {
    pub path: String,
    /// git's lines about the file: its modes, its names, or that it is binary.
    pub header: String,
    pub hunks: String,
    pub quotes: Vec<Quote>,
}

impl FileDiff {
    pub fn with_header(&self) -> String {
        format!("{}{}", self.header, self.hunks)
    }

    /// The added or removed lines, each with its number on its own side.
    pub fn changed_lines(&self) -> impl Iterator<Item = (Side, usize, &str)> {
        let (mut old, mut new) = (0, 0);
        self.hunks.lines().filter_map(move |line| {
            let start = |sign: char| {
                line.split(' ')
                    .find_map(|word| word.strip_prefix(sign)?.split(',').next()?.parse::<u32>().ok())
                    .unwrap_or(1)
                    .saturating_sub(1) as usize
            };
            match line.as_bytes().first() {
                Some(b'@') => (old, new) = (start('-'), start('+')),
                Some(b'+') => new += 1,
                Some(b'-') => old += 1,
                Some(b'\\') => {}
                _ => (old, new) = (old + 1, new + 1),
            }
            line.strip_prefix('+')
                .map(|text| (Side::Proposed, new, text))
                .or_else(|| line.strip_prefix('-').map(|text| (Side::Current, old, text)))
        })
    }

    pub fn changes(&self, side: Side, lines: &RangeInclusive<usize>) -> bool {
        self.changed_lines().any(|(changed, number, _)| changed == side && lines.contains(&number))
    }
}

/// Plumbing, so that neither the user's config nor the repository's attributes run a program or change the form.
pub fn files(workspace: &Workspace, task: &Task) -> Result<Vec<FileDiff>> {
    let (base, head) = workspace::commits(task)?;
    let git = |flags: &[&str]| {
        workspace
            .git(
                &[&["diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv"], flags, &[base, head]]
                    .concat(),
            )
            .bytes()
    };
    let (names, patch) = (git(&["-z", "--name-only"])?, git(&["--patch"])?);
    let (names, patch) = (String::from_utf8_lossy(&names), String::from_utf8_lossy(&patch));
    let (mut names, mut files, mut is_in_header) = (names.split_terminator('\0'), Vec::<FileDiff>::new(), true);
    for line in patch.split_inclusive('\n') {
        // A file that becomes a link has two patches under one heading.
        if line.starts_with("diff --git ") && files.last().is_none_or(|file| !file.header.starts_with(line)) {
            files.push(FileDiff {
                path: names.next().unwrap_or_default().into(),
                header: String::new(),
                hunks: String::new(),
                quotes: Vec::new(),
            });
        }
        is_in_header = line.starts_with("diff --git ") || (is_in_header && !line.starts_with("@@"));
        if let Some(file) = files.last_mut() {
            if is_in_header { &mut file.header } else { &mut file.hunks }.push_str(line);
        }
    }
    Ok(files)
}

impl Queue {
    pub fn diff(&self, id: TaskId) -> Result<Diff> {
        let task = self.store.task(id)?;
        let Some(commit) = task.commit.clone() else {
            return refused(format!("{id} has no frozen change; `gstack task show {id}` has what it reported"));
        };
        let workspace = Workspace::new(self, &task)?;
        let mut files = files(&workspace, &task)?;
        let mut notices = spec_links::attach(&workspace, &task, &mut files)?;
        notices.extend(workspace.left_out_notice()?);
        Ok(Diff { commit, files, notices })
    }

    /// The paths in a task's frozen change, from the repository's root.
    pub fn changed_files(&self, id: TaskId) -> Result<Vec<String>> {
        let task = self.store.task(id)?;
        let (base, head) = workspace::commits(&task)?;
        Ok(Workspace::new(self, &task)?.changes(base, head)?.into_iter().map(|change| change.path).collect())
    }

    /// Remembers which commit a person has read, so that `apply` can refuse another.
    pub fn mark_shown(&self, id: TaskId, commit: &str) -> Result<()> {
        let mark = || self.store.save_task(&Task { shown: Some(commit.into()), ..self.store.task(id)? });
        if self.is_in_a_worker { Ok(()) } else { self.store.write(mark) }
    }
}
