//! What has been read so far from a backend's stream of events.

use serde_json::Value;

use super::progress::Progress;
use super::report::{Cause, Usage};
use crate::json::{items, text};

/// What a backend has last said of its run. Its exit code does not tell, since some exit 0 after a failure.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Working,
    Finished,
    /// It has failed, and will not try again.
    GivenUp,
}

#[derive(Default)]
pub struct Reading {
    /// What the model said before its latest turn.
    narration: String,
    /// What the model said in its latest turn.
    pub answer: String,
    /// The part of a message that has arrived, where the whole will follow.
    pub streaming: String,
    pub state: State,
    pub error: Option<String>,
    /// Why the backend last tried again.
    pub retrying: Option<String>,
    refusals: usize,
    /// When the rate limit that the backend has met lifts.
    pub limit_lifts: Option<jiff::Timestamp>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub tool_calls: usize,
    /// What has happened that the observer has yet to hear.
    pub progress: Vec<Progress>,
    /// The start of a line of text, which joins the progress once it is whole.
    open_line: String,
}

impl Reading {
    pub fn give_up(&mut self, error: String) {
        self.state = State::GivenUp;
        self.error = Some(error);
    }

    pub fn next_turn(&mut self) {
        self.end_text();
        if !self.answer.is_empty() {
            self.narration.extend([&std::mem::take(&mut self.answer), "\n\n"]);
        }
    }

    /// Takes a whole message as the answer so far.
    pub fn say(&mut self, message: &str) {
        if self.streaming.is_empty() {
            self.tell_text(message);
        }
        self.next_turn();
        self.streaming.clear();
        self.answer = message.into();
    }

    /// Takes a piece of a message that will also arrive whole.
    pub fn stream(&mut self, piece: &str) {
        self.streaming += piece;
        self.tell_text(piece);
    }

    /// Takes a piece of the answer that will not arrive again.
    pub fn add_to_answer(&mut self, piece: &str) {
        self.answer += piece;
        self.tell_text(piece);
    }

    /// Adds the whole lines of text to the progress. Half a line could end in half a credential, which no mask finds.
    fn tell_text(&mut self, piece: &str) {
        match piece.rsplit_once('\n') {
            Some((lines, rest)) => {
                self.open_line += lines;
                self.end_text();
                self.open_line += rest;
            }
            None => self.open_line += piece,
        }
    }

    /// Notes that no more will be added to the last line of text.
    pub fn end_text(&mut self) {
        let text = std::mem::take(&mut self.open_line);
        if !text.trim().is_empty() {
            self.progress.push(Progress::Text(text));
        }
    }

    pub fn call_tool(&mut self, name: &Value, input: &Value) {
        self.end_text();
        self.tool_calls += 1;
        self.progress.push(Progress::Tool { name: text(name).into(), input: input.clone() });
    }

    pub fn retry(&mut self, reason: String) {
        if Cause::of(&reason) == Some(Cause::NotSignedIn) {
            self.refusals += 1;
        }
        self.progress.push(Progress::Retry(reason.clone()));
        self.retrying = Some(reason);
    }

    /// Whether the provider refuses the sign-in for good. One refusal may be of a token that the backend then renews.
    pub fn is_refused(&self) -> bool {
        self.refusals >= 2
    }

    /// Notes that the model answered, so earlier refusals are over.
    pub fn recover(&mut self) {
        (self.refusals, self.retrying) = (0, None);
    }

    pub fn add_usage(&mut self, used: Usage) {
        if used.input_tokens == 0 && used.output_tokens == 0 {
            return;
        }
        let total = self.usage.get_or_insert_default();
        total.input_tokens = total.input_tokens.saturating_add(used.input_tokens);
        total.cached_input_tokens = total.cached_input_tokens.saturating_add(used.cached_input_tokens);
        total.output_tokens = total.output_tokens.saturating_add(used.output_tokens);
        // A backend that knows no price for a model reports 0.
        if let Some(cost) = used.cost_usd
            && cost > 0.0
        {
            *total.cost_usd.get_or_insert_default() += cost;
        }
    }

    pub fn bytes(&self) -> usize {
        self.narration.len() + self.answer.len() + self.streaming.len()
    }

    pub fn all_said(mut self) -> String {
        self.next_turn();
        (self.narration + &self.streaming).trim_end().into()
    }
}

/// The sum of the token counts under these keys. A missing count is 0.
pub fn tokens(counts: &Value, keys: &[&str]) -> u64 {
    keys.iter().filter_map(|key| counts[key].as_u64()).fold(0, u64::saturating_add)
}

/// The text blocks of a message's content, joined.
pub fn text_blocks(content: &Value) -> String {
    items(content)
        .iter()
        .filter(|block| block["type"] == "text")
        .map(|block| text(&block["text"]))
        .collect::<Vec<_>>()
        .join("\n")
}
