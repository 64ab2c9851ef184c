//! Which agents are attached, and whether they are still there. Each of their calls is a heartbeat.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::flow::Holder;
use super::model::{AttachedAgent, Connection, ConnectionStatus, Job, JobState, Mcps, Owner, TaskId};
use super::store::POLL;
use super::{Queue, random_token};
use crate::error::hinted;

/// After this long without a call, an agent counts as not responding.
const SILENCE: SignedDuration = SignedDuration::from_secs(45);
/// How often an open wait renews its heartbeat and reads the config again.
const BEAT: Duration = Duration::from_secs(5);
/// How long an agent's word on its MCP servers is believed.
const MCP_EVIDENCE: SignedDuration = SignedDuration::from_mins(5);
const NAME_CHARACTERS: usize = 100;

/// What `agent report --file` may hold.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Introduction {
    session_id: Option<String>,
    mcps: Option<Mcps>,
}

/// What an agent is doing at a heartbeat.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Doing {
    Waiting,
    Calling,
}

/// The most active state comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum AgentState {
    AwaitingAnswer,
    Working,
    Ready,
    Connected,
    NotResponding,
    Unattached,
}

/// An attached agent, as people and programs are told of it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub state: AgentState,
    pub name: Option<String>,
    pub heartbeat: Option<Timestamp>,
    /// `None` is unknown: there is no fresh evidence.
    pub connected_mcps: Option<usize>,
    pub mcps: Vec<Connection>,
}

impl AttachedAgent {
    fn is_silent(&self) -> bool {
        Timestamp::now().duration_since(self.heartbeat) >= SILENCE
    }

    fn state(&self, held_jobs: &[Job]) -> AgentState {
        if self.is_silent() {
            return AgentState::NotResponding;
        }
        match held_jobs.iter().find(|job| job.is_held_by(&self.id)) {
            Some(job) if job.state == JobState::AwaitingInput => AgentState::AwaitingAnswer,
            Some(_) => AgentState::Working,
            None if self.waiting_until.is_some_and(|until| until > Timestamp::now()) => AgentState::Ready,
            None => AgentState::Connected,
        }
    }

    /// Its MCP servers, if it has told of them lately and is still there.
    fn fresh_mcps(&self) -> Option<&[Connection]> {
        let (time, mcps) = self.mcps.as_ref()?;
        let is_fresh = Timestamp::now().duration_since(*time) < MCP_EVIDENCE && !self.is_silent();
        if mcps.supported && is_fresh { Some(&mcps.connections) } else { None }
    }
}

impl Queue {
    /// Attaches an agent, or renews the session that it names. Returns the session's id.
    pub fn attach(&self, name: &str, introduction: Introduction) -> Result<String> {
        let id = match introduction.session_id {
            Some(id) => id,
            None => random_token()?,
        };
        require_name(name)?;
        require_name(&id)?;
        for connection in introduction.mcps.iter().flat_map(|mcps| &mcps.connections) {
            require_name(&connection.name)?;
        }
        self.store.write(|| {
            let heartbeat = Timestamp::now();
            let mcps = match introduction.mcps {
                Some(mcps) => Some((heartbeat, mcps)),
                None => self.store.agent(&id)?.and_then(|known| known.mcps),
            };
            let agent = AttachedAgent { id: id.clone(), name: name.into(), heartbeat, waiting_until: None, mcps };
            self.store.save_agent(&agent)
        })?;
        Ok(id)
    }

    pub(super) fn beat(&self, session: &str, doing: Doing) -> Result<()> {
        self.store.write(|| {
            let Some(mut agent) = self.store.agent(session)? else {
                let hint = "run `gstack agent report --name NAME` first";
                return Err(hinted(format!("no agent is attached as `{session}`"), hint));
            };
            agent.heartbeat = Timestamp::now();
            agent.waiting_until = match doing {
                Doing::Waiting => Some(agent.heartbeat + BEAT + Duration::from_secs(2)),
                Doing::Calling => None,
            };
            self.store.save_agent(&agent)
        })
    }

    /// Tries `look` whenever the store changes, until it finds something or the time is up. The agent's heartbeat
    /// goes on meanwhile.
    pub(super) fn wait_for<T>(
        &self,
        session: &str,
        seconds: u64,
        mut look: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let deadline = Instant::now() + Duration::from_secs(seconds);
        let doing = if seconds > 0 { Doing::Waiting } else { Doing::Calling };
        self.beat(session, doing)?;
        let mut last_beat = Instant::now();
        loop {
            let revision = self.store.revision()?;
            let found = look()?;
            if found.is_some() || Instant::now() >= deadline {
                if doing == Doing::Waiting {
                    self.beat(session, Doing::Calling)?;
                }
                return Ok(found);
            }
            while self.store.revision()? == revision && last_beat.elapsed() < BEAT && Instant::now() < deadline {
                std::thread::sleep(POLL);
            }
            if last_beat.elapsed() >= BEAT {
                self.beat(session, Doing::Waiting)?;
                last_beat = Instant::now();
            }
        }
    }

    /// Who holds a task's open job. A runner that has died is found by its lock instead.
    pub(super) fn holder_of(&self, open_job: Option<&Job>) -> Holder {
        let Some(Job { owner: Some(Owner::Agent(session)), .. }) = open_job else { return Holder::NoAgent };
        match self.store.agent(session) {
            Ok(Some(agent)) if !agent.is_silent() => Holder::Agent,
            _ => Holder::SilentAgent,
        }
    }

    /// The tasks whose job is running with an agent that has gone silent.
    pub fn abandoned(&self) -> Result<Vec<TaskId>> {
        let mut jobs = self.store.running_jobs()?;
        jobs.retain(|job| self.holder_of(Some(job)) == Holder::SilentAgent);
        Ok(jobs.iter().map(|job| job.task).collect())
    }

    /// The most active of the attached agents.
    pub fn agent(&self) -> Result<Agent> {
        let (agents, held_jobs) = (self.store.agents()?, self.store.held_jobs()?);
        let most_active = agents.iter().min_by_key(|agent| (agent.state(&held_jobs), Reverse(agent.heartbeat)));
        let mcps = most_active.and_then(AttachedAgent::fresh_mcps);
        let is_connected = |mcp: &&Connection| mcp.status == ConnectionStatus::Connected;
        Ok(Agent {
            state: most_active.map_or(AgentState::Unattached, |agent| agent.state(&held_jobs)),
            name: most_active.map(|agent| agent.name.clone()),
            heartbeat: most_active.map(|agent| agent.heartbeat),
            connected_mcps: mcps.map(|mcps| mcps.iter().filter(is_connected).count()),
            mcps: mcps.unwrap_or_default().to_vec(),
        })
    }
}

fn require_name(name: &str) -> Result<()> {
    ensure!(
        (1..=NAME_CHARACTERS).contains(&name.chars().count()),
        "a name or a session id has 1 to {NAME_CHARACTERS} characters"
    );
    Ok(())
}
