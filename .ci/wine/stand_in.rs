//! A Windows program for the tests under Wine. As `NAME.exe` it has Linux run the shell script `NAME` beside it, with its
//! own arguments, variables, folder and streams. So one fake CLI serves both systems, and Linux's git serves both too.

use std::ffi::{CString, c_char};
use std::fs::{self, File};
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    fn __wine_unix_spawnvp(arguments: *const *const c_char, wait: i32) -> i32;
}

/// With this variable it first leaves an orphan behind, which locks the file that the variable names for two minutes.
const ORPHAN_HOLDS: &str = "ORPHAN_HOLDS";

fn main() -> io::Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    if let Ok(lock) = env::var(ORPHAN_HOLDS) {
        match arguments.first().map(String::as_str) {
            Some("--orphan") => {
                let lock = File::open(lock)?;
                lock.lock()?;
                thread::sleep(Duration::from_secs(120));
                return Ok(());
            }
            Some("--parent") => return start_again("--orphan"),
            _ => start_again("--parent")?,
        }
    }
    std::process::exit(run_script(&arguments)?)
}

fn start_again(argument: &str) -> io::Result<()> {
    let mut command = Command::new(env::current_exe()?);
    command.arg(argument).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}

/// Wine's pipes are none of Linux's, so the streams pass through files.
fn run_script(arguments: &[String]) -> io::Result<i32> {
    let time = std::time::UNIX_EPOCH.elapsed().map_err(io::Error::other)?.as_nanos();
    let folder = format!("Z:/tmp/stand-in-{}-{time}", std::process::id());
    let file = |name: &str| format!("{folder}/{name}");
    fs::create_dir(&folder)?;
    io::copy(&mut io::stdin(), &mut File::create(file("in"))?)?;
    File::create(file("out")).and(File::create(file("err")))?;

    let variables = env::vars().filter(|(name, _)| !name.starts_with('='));
    let variables: Vec<_> = variables.map(|(name, value)| format!("{}={}", word(&name), word(&value))).collect();
    let arguments: Vec<_> = arguments.iter().map(|argument| word(argument)).collect();
    let script = word(&env::current_exe()?.with_extension("").to_string_lossy());
    let (start, streams) = (word(&env::current_dir()?.to_string_lossy()), word(&folder));
    let line = format!(
        "cd {start} && /usr/bin/env -i {} /bin/sh {script} {} <{streams}/in >>{streams}/out 2>>{streams}/err",
        variables.join(" "),
        arguments.join(" "),
    );
    fs::write(file("run"), line)?;

    let command = [c"/bin/sh".into(), CString::new(file("run").trim_start_matches("Z:"))?];
    let linux = thread::spawn(move || {
        let arguments = [command[0].as_ptr(), command[1].as_ptr(), std::ptr::null()];
        // SAFETY: the list and each text in it end in a zero, and outlive the call.
        unsafe { __wine_unix_spawnvp(arguments.as_ptr(), 1) }
    });
    let (mut out, mut err) = (File::open(file("out"))?, File::open(file("err"))?);
    loop {
        let has_ended = linux.is_finished();
        io::copy(&mut out, &mut io::stdout())?;
        io::stdout().flush()?;
        io::copy(&mut err, &mut io::stderr())?;
        if has_ended {
            break;
        }
        thread::sleep(Duration::from_millis(3));
    }
    drop((out, err));
    fs::remove_dir_all(folder)?;
    Ok(linux.join().unwrap_or(1))
}

/// One quoted word of shell. A path on `Z:` becomes Linux's path.
fn word(text: &str) -> String {
    let text = text.strip_prefix("Z:").map_or_else(|| text.into(), |path| path.replace('\\', "/"));
    format!("'{}'", text.replace('\'', r"'\''"))
}
