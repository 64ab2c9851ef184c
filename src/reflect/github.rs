//! The project's repository on GitHub, and its issues, through the program `gh`.

use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::config::Places;
use crate::error::hinted;
use crate::git::Git;

/// `gh` has no flag for a whole list. It stops at the last page.
const ALL: &str = "--limit=1000000";

/// A repository as `HOST/OWNER/NAME` or `OWNER/NAME`. Every call names it, so `gh` never picks one by itself.
pub struct Repository(String);

#[derive(Deserialize)]
pub struct Issue {
    pub url: String,
    pub body: String,
}

impl Repository {
    /// The one in `GH_REPO`, else the default of `gh repo set-default`, else the only remote. It asks no server.
    pub fn of(places: &Places) -> Result<Self> {
        if let Some(named) = places.environment.text("GH_REPO") {
            return Ok(Self(named.into()));
        }
        let git = |arguments: &[&str]| Git::new(&places.project.base, arguments).text();
        let at_remote = |remote: &str| Self::at_url(&git(&["remote", "get-url", "--", remote])?);
        let remotes = git(&["remote"]).context("cannot tell which repository the lessons are for")?;
        let remotes: Vec<_> = remotes.lines().collect();
        for remote in &remotes {
            // `gh repo set-default` stores `base` for the remote's own repository, or else the name of another.
            let Ok(chosen) = git(&["config", &format!("remote.{remote}.gh-resolved")]) else { continue };
            let own = at_remote(remote)?;
            if chosen == "base" {
                return Ok(own);
            }
            let host = own.name().split('/').next().unwrap_or_default();
            let lacks_a_host = chosen.matches('/').count() == 1;
            return Ok(Self(if lacks_a_host { format!("{host}/{chosen}") } else { chosen }));
        }
        let hint = "choose one with `gh repo set-default`, or set GH_REPO to OWNER/NAME";
        match remotes[..] {
            [only] => at_remote(only),
            [] => Err(hinted(
                "this project has no remote, so no repository to file lessons in",
                "set GH_REPO to OWNER/NAME",
            )),
            _ => Err(hinted(format!("this project has several remotes, and no default: {}", remotes.join(", ")), hint)),
        }
    }

    /// Takes `SCHEME://[USER@]HOST[:PORT]/OWNER/NAME` and `[USER@]HOST:OWNER/NAME`.
    fn at_url(url: &str) -> Result<Self> {
        let (scheme, rest) = url.split_once("://").unwrap_or(("ssh", url));
        let (authority, path) = rest.split_once(if url.contains("://") { '/' } else { ':' }).unwrap_or_default();
        let host = authority.rsplit('@').next().unwrap_or_default().split(':').next().unwrap_or_default();
        let path = path.trim_matches('/').trim_end_matches(".git");
        if host.is_empty() || path.matches('/').count() != 1 {
            return Err(hinted("this project's remote is no repository on GitHub", "set GH_REPO to OWNER/NAME"));
        }
        let host = if scheme.contains("ssh") { real_host(host) } else { host.into() };
        Ok(Self(format!("{host}/{path}")))
    }

    pub fn name(&self) -> &str {
        &self.0
    }

    /// Open and closed ones.
    pub fn issues(&self) -> Result<Vec<Issue>> {
        self.list(&["issue", "list", "--state=all", ALL, "--json=url,body"])
    }

    /// Creates the label if it is missing. That fails for a user who may only open issues.
    pub fn ensure_label(&self, label: &str, description: &str) -> Result<()> {
        #[derive(Deserialize)]
        struct Label {
            name: String,
        }
        let labels: Vec<Label> = self.list(&["label", "list", ALL, "--json=name"])?;
        if !labels.iter().any(|known| known.name.eq_ignore_ascii_case(label)) {
            run(&self.command(&["label", "create", label, &format!("--description={description}")]), "")?;
        }
        Ok(())
    }

    /// The command that creates an issue with the body on its stdin, and prints its URL.
    pub fn create_command(&self, title: &str, label: Option<&str>) -> Vec<String> {
        let (title, label) = (format!("--title={title}"), label.map(|label| format!("--label={label}")));
        let mut arguments = vec!["issue", "create", &title];
        arguments.extend(label.as_deref());
        arguments.push("--body-file=-");
        self.command(&arguments)
    }

    fn command(&self, arguments: &[&str]) -> Vec<String> {
        [&["gh"], arguments, &[&format!("--repo={}", self.0)]].concat().into_iter().map(String::from).collect()
    }

    fn list<T: DeserializeOwned>(&self, arguments: &[&str]) -> Result<Vec<T>> {
        let printed = run(&self.command(arguments), "")?;
        serde_json::from_str(&printed).with_context(|| format!("cannot read what gh {} list printed", arguments[0]))
    }
}

/// The host behind a name from the user's SSH config, such as `github-work`. `ssh -G` connects to nothing.
fn real_host(name: &str) -> String {
    let config = Command::new("ssh").args(["-G", "--", name]).stdin(Stdio::null()).output();
    let config = config.map(|ssh| String::from_utf8_lossy(&ssh.stdout).into_owned()).unwrap_or_default();
    match config.lines().find_map(|line| line.strip_prefix("hostname ")).unwrap_or(name) {
        "ssh.github.com" => "github.com".into(),
        host => host.into(),
    }
}

/// Runs a `gh` command, and returns what it printed.
pub fn run(command: &[String], input: &str) -> Result<String> {
    let program = which::which(&command[0]).map_err(|_| {
        hinted(
            "the program `gh` is not on PATH",
            "install GitHub's CLI and run `gh auth login`, or leave out --tracker",
        )
    })?;
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let mut gh = Command::new(program);
    gh.args(&command[1..]).env("GH_PROMPT_DISABLED", "1").env("NO_COLOR", "1");
    // With either of these it colours even JSON.
    gh.env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY");
    let output = gh.stdin(stdin).output().context("cannot run gh")?;
    if !output.status.success() {
        bail!("{} failed: {}", command[..3].join(" "), String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}
