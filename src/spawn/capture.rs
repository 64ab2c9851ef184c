//! Runs a helper program for what it prints, within a time and a size.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};

use super::process::{self, End, Tail, Watcher};
use crate::{limits, secrets};

pub struct Captured {
    pub code: i32,
    /// The lines of stdout, without the spaces at their ends.
    pub stdout: Vec<u8>,
    /// The end of stderr, masked.
    pub stderr: String,
}

/// Fails if the program takes longer than `timeout`, or prints more than the limit. It is ended then.
pub fn run(command: &Command, timeout: Duration) -> Result<Captured> {
    let mut printed = Printed::default();
    let end = process::run(command, b"", timeout, &mut printed)?;
    limits::require("what it printed", printed.stdout.len(), limits::OUTPUT_LINE_BYTES)?;
    let End::Exited(code) = end else { bail!("it did not end within {} s", timeout.as_secs()) };
    Ok(Captured { code, stdout: printed.stdout, stderr: secrets::mask(printed.stderr.text().into()) })
}

#[derive(Default)]
struct Printed {
    stdout: Vec<u8>,
    stderr: Tail,
}

impl Watcher for Printed {
    fn stdout(&mut self, line: &[u8]) {
        if !self.should_stop() {
            self.stdout.extend(line);
            self.stdout.push(b'\n');
        }
    }

    fn stderr(&mut self, line: &[u8]) {
        self.stderr.push(line);
    }

    fn should_stop(&mut self) -> bool {
        self.stdout.len() as u64 > limits::OUTPUT_LINE_BYTES
    }
}
