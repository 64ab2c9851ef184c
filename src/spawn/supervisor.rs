//! A small process between gstack and each program that it runs.
//!
//! Its stdin carries the program's input and then stays open. When that closes, because gstack wants to stop or has
//! itself been killed, the supervisor ends the program and everything below it.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::process::{Command, ExitCode, Stdio};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::process::{copy_surroundings, in_background};
use crate::platform::process::{self, Family};

/// The first argument that makes `gstack` a supervisor.
pub const ARGUMENT: &str = "internal-supervise";
const CANNOT_START: u8 = 127;
const STOPPED: u8 = 143;

/// The same program, folder and environment, under a supervisor that expects `input_bytes` on stdin.
pub fn wrap(program: &Command, input_bytes: usize) -> io::Result<Command> {
    let mut command = Command::new(crate::platform::process::own_program()?);
    command.args([ARGUMENT, &input_bytes.to_string()]).arg(program.get_program()).args(program.get_args());
    copy_surroundings(program, &mut command);
    process::in_own_group(&mut command);
    Ok(command)
}

/// `arguments` are those after [`ARGUMENT`].
pub fn main(arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let mut family = Family::new();
    let code = supervise(arguments, &mut family).unwrap_or_else(|error| {
        eprintln!("cannot start it: {error}");
        CANNOT_START
    });
    family.end();
    code.into()
}

fn supervise(mut arguments: impl Iterator<Item = OsString>, family: &mut Family) -> io::Result<u8> {
    let input_bytes: Option<u64> = arguments.next().and_then(|length| length.to_str()?.parse().ok());
    let (input_bytes, program) =
        input_bytes.zip(arguments.next()).ok_or_else(|| io::Error::other("no program is named"))?;
    let interrupted = process::interrupt_flag()?;
    let mut input = Vec::new();
    if io::stdin().take(input_bytes).read_to_end(&mut input)? as u64 != input_bytes {
        return Ok(STOPPED);
    }
    let mut child = family.start(process::command(program).args(arguments).stdin(Stdio::piped()))?;

    let (on_exit, ends) = mpsc::channel();
    let on_close = on_exit.clone();
    if let Some(mut stdin) = child.stdin.take() {
        in_background(move || {
            stdin.write_all(&input).ok();
        })?;
    }
    in_background(move || {
        on_exit.send(child.wait().map_or(STOPPED, |status| process::exit_code(status) as u8)).ok();
    })?;
    in_background(move || {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        on_close.send(STOPPED).ok();
    })?;
    loop {
        match ends.recv_timeout(Duration::from_millis(100)) {
            Err(RecvTimeoutError::Timeout) if !interrupted.load(Relaxed) => {}
            end => return Ok(end.unwrap_or(STOPPED)),
        }
    }
}
