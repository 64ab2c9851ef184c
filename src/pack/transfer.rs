//! Runs the git commands that talk to a server: reports their progress, and ends those that stall.

use std::io::{BufRead, BufReader, IsTerminal, Read};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::remote::Remote;
use crate::error::hinted;
use crate::git::Git;

/// Holds the seconds that a fetch may go without progress.
const PATIENCE_VARIABLE: &str = "G_STACK_FETCH_TIMEOUT";
const PATIENCE: Duration = Duration::from_secs(120);
const REPORT_EVERY: Duration = Duration::from_secs(2);
/// How many of git's messages an error quotes.
const QUOTED_LINES: usize = 20;
const TRANSFERS_AT_ONCE: usize = 8;

#[derive(Clone, Copy)]
pub struct Transfer {
    report: fn(&str),
    prompts: Prompts,
}

/// Whether git may ask for a password on the terminal, which only one fetch at a time can do.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Prompts {
    Allowed,
    Off,
}

/// What git said when it failed.
#[derive(Debug, thiserror::Error)]
#[error("git fetch failed: {0}")]
pub struct Refused(String);

impl Refused {
    pub fn says(error: &anyhow::Error, phrases: &[&str]) -> bool {
        error.downcast_ref::<Self>().is_some_and(|refused| phrases.iter().any(|phrase| refused.0.contains(phrase)))
    }
}

/// Does `work` for each pack, side by side. Where git may have to ask the user something, the packs take turns.
pub fn for_each_remote<P: Sync, T: Send>(
    packs: &[P],
    remote_of: fn(&P) -> &Remote,
    report: fn(&str),
    work: impl Fn(&P, Transfer) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let needs_the_terminal = |pack: &P| remote_of(pack).is_over_ssh() && std::io::stderr().is_terminal();
    let try_unattended = &|pack: &P| {
        if packs.len() == 1 || needs_the_terminal(pack) {
            return None;
        }
        match work(pack, Transfer { report, prompts: Prompts::Off }) {
            Err(error) if Refused::says(&error, &["terminal prompts disabled"]) => None,
            result => Some(result),
        }
    };
    let mut results = Vec::new();
    for batch in packs.chunks(TRANSFERS_AT_ONCE) {
        let tried: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = batch.iter().map(|pack| scope.spawn(move || try_unattended(pack))).collect();
            threads.into_iter().map(|thread| thread.join().expect("a transfer does not panic")).collect()
        });
        for (pack, result) in batch.iter().zip(tried) {
            results.push(match result {
                Some(result) => result?,
                None => work(pack, Transfer { report, prompts: Prompts::Allowed })?,
            });
        }
    }
    Ok(results)
}

impl Transfer {
    /// Returns what git printed.
    pub fn run(self, git: Git, remote: &Remote) -> Result<String> {
        let patience = patience()?;
        // Its messages are read, so they must not be translated.
        let mut git = git.env("LC_ALL", "C");
        if self.prompts == Prompts::Off {
            git = git.env("GIT_TERMINAL_PROMPT", "0");
        }
        // Ending git leaves its helper for HTTP behind, which then has to give up by itself.
        git = git
            .env("GIT_HTTP_LOW_SPEED_LIMIT", "1")
            .env("GIT_HTTP_LOW_SPEED_TIME", &(patience.as_secs() + 1).to_string());
        let mut child = git.start()?;
        let lines = lines_of(child.stderr.take().context("git gave no output")?);
        let printed = lines_of(child.stdout.take().context("git gave no output")?);
        let (mut messages, mut reported) = (Vec::new(), Instant::now());
        loop {
            match lines.recv_timeout(patience) {
                Ok(line) if is_progress(&line) => {
                    if reported.elapsed() >= REPORT_EVERY {
                        (self.report)(&format!("fetching {}: {}", remote.id(), line.trim_start_matches("remote: ")));
                        reported = Instant::now();
                    }
                }
                Ok(line) if messages.len() < QUOTED_LINES => {
                    messages.push(line.replace(&remote.url, &remote.public_url()))
                }
                Ok(_) => {}
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) if child.try_wait()?.is_some() => break,
                Err(RecvTimeoutError::Timeout) => {
                    child.kill()?;
                    child.wait()?;
                    return Err(hinted(
                        format!("nothing has arrived for {} s", patience.as_secs()),
                        format!("check the address and your network, or allow more seconds in {PATIENCE_VARIABLE}"),
                    ));
                }
            }
        }
        if !child.wait()?.success() {
            return Err(Refused(messages.join("\n")).into());
        }
        Ok(std::iter::from_fn(|| printed.recv_timeout(patience).ok()).map(|line| line + "\n").collect())
    }
}

fn patience() -> Result<Duration> {
    match std::env::var(PATIENCE_VARIABLE).unwrap_or_default().trim() {
        "" => Ok(PATIENCE),
        text => {
            let seconds: std::num::NonZeroU32 =
                text.parse().ok().with_context(|| format!("{PATIENCE_VARIABLE} is not a number of seconds"))?;
            Ok(Duration::from_secs(seconds.get().into()))
        }
    }
}

/// Each line as it comes. git ends a line of progress with a carriage return.
fn lines_of(stream: impl Read + Send + 'static) -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        for piece in BufReader::new(stream).split(b'\r').map_while(Result::ok) {
            for line in String::from_utf8_lossy(&piece).lines().map(str::trim).filter(|line| !line.is_empty()) {
                sender.send(line.to_owned()).ok();
            }
        }
    });
    receiver
}

fn is_progress(line: &str) -> bool {
    ["objects: ", "deltas: ", "remote: Total "].iter().any(|word| line.contains(word)) && !line.starts_with("fatal")
}
