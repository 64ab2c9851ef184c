//! A reply as each provider's API streams it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use super::Reply;

/// The events of a reply, from the model's name, its text and its calls.
type Events = fn(&str, &str, &[Call]) -> Vec<Value>;

/// Each protocol, by how the path of its requests ends.
const PROTOCOLS: [(&str, Events); 4] = [
    ("/messages", anthropic),
    ("/chat/completions", chat),
    ("/responses", responses),
    (":streamGenerateContent", gemini),
];

pub struct Response {
    pub status: u16,
    pub content_type: &'static str,
    pub body: String,
}

/// Calls `script` only if the request at `url` asks the model for a reply. The others count tokens, or look around.
pub fn respond(url: &str, model: &str, script: impl FnOnce() -> Reply) -> Response {
    let json = |status, body: Value| Response { status, content_type: "application/json", body: body.to_string() };
    let path = url.split('?').next().unwrap_or_default();
    let Some((_, events)) = PROTOCOLS.iter().find(|(end, _)| path.ends_with(end)) else {
        return json(200, json!({ "input_tokens": 100, "totalTokens": 100 }));
    };
    let (text, calls) = match script() {
        Reply::Text(text) => (text, Vec::new()),
        Reply::Tools(tools) => {
            (String::new(), tools.into_iter().map(|(name, input)| Call { id: new_id("call"), name, input }).collect())
        }
        Reply::Status(code) => {
            let kind = if code == 401 { "authentication_error" } else { "api_error" };
            let error = json!({ "type": kind, "code": code, "message": format!("scripted error {code}") });
            return json(code, json!({ "type": "error", "error": error }));
        }
    };
    let mut body = String::new();
    for event in events(model, &text, &calls) {
        if let Some(kind) = event["type"].as_str() {
            body += &format!("event: {kind}\n");
        }
        body += &format!("data: {event}\n\n");
    }
    if path.ends_with("/completions") {
        body += "data: [DONE]\n\n";
    }
    Response { status: 200, content_type: "text/event-stream", body }
}

/// A call of a tool.
struct Call {
    id: String,
    name: &'static str,
    input: Value,
}

fn new_id(prefix: &str) -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    format!("{prefix}_{}", NEXT.fetch_add(1, Relaxed))
}

fn anthropic(model: &str, text: &str, calls: &[Call]) -> Vec<Value> {
    let usage = json!({ "input_tokens": 100, "output_tokens": 20 });
    let message = json!({ "id": new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage });
    // Each block of the message, with the one delta that fills it.
    let mut blocks = Vec::new();
    if calls.is_empty() {
        blocks.push((json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": text })));
    }
    for Call { id, name, input } in calls {
        let block = json!({ "type": "tool_use", "id": id, "name": name, "input": {} });
        blocks.push((block, json!({ "type": "input_json_delta", "partial_json": input.to_string() })));
    }
    let mut events = vec![json!({ "type": "message_start", "message": message })];
    for (index, (block, delta)) in blocks.into_iter().enumerate() {
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let reason = if calls.is_empty() { "end_turn" } else { "tool_use" };
    events.extend([
        json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]);
    events
}

fn chat(model: &str, text: &str, calls: &[Call]) -> Vec<Value> {
    let mut tool_calls = Vec::new();
    for (index, Call { id, name, input }) in calls.iter().enumerate() {
        let function = json!({ "name": name, "arguments": input.to_string() });
        tool_calls.push(json!({ "index": index, "id": id, "type": "function", "function": function }));
    }
    let chunk = |choice: Value, usage: Value| json!({ "id": "chat", "object": "chat.completion.chunk", "model": model, "choices": [choice], "usage": usage });
    let delta = json!({ "role": "assistant", "content": text, "tool_calls": tool_calls });
    let end = json!({ "index": 0, "delta": {}, "finish_reason": if calls.is_empty() { "stop" } else { "tool_calls" } });
    vec![
        chunk(json!({ "index": 0, "delta": delta }), Value::Null),
        chunk(end, json!({ "prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120 })),
    ]
}

fn responses(_model: &str, text: &str, calls: &[Call]) -> Vec<Value> {
    let mut items: Vec<_> = calls.iter().map(call_as_item).collect();
    if calls.is_empty() {
        let content = json!([{ "type": "output_text", "text": text }]);
        items.push(json!({ "type": "message", "id": new_id("msg"), "role": "assistant", "content": content }));
    }
    let usage = json!({ "input_tokens": 100, "output_tokens": 20, "total_tokens": 120 });
    let response = json!({ "id": new_id("resp"), "usage": usage });
    let mut events = vec![json!({ "type": "response.created", "response": response })];
    events.extend(items.into_iter().map(|item| json!({ "type": "response.output_item.done", "item": item })));
    events.push(json!({ "type": "response.completed", "response": response }));
    events
}

/// A call whose input is text is of a custom tool. A name with a dot is that of a tool in a namespace.
fn call_as_item(Call { id, name, input }: &Call) -> Value {
    if input.is_string() {
        return json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": input });
    }
    let mut item = json!({ "type": "function_call", "call_id": id, "name": name, "arguments": input.to_string() });
    if let Some((namespace, name)) = name.split_once('.') {
        item["namespace"] = namespace.into();
        item["name"] = name.into();
    }
    item
}

fn gemini(_model: &str, text: &str, calls: &[Call]) -> Vec<Value> {
    let mut parts: Vec<_> =
        calls.iter().map(|call| json!({ "functionCall": { "name": call.name, "args": call.input } })).collect();
    if calls.is_empty() {
        parts.push(json!({ "text": text }));
    }
    let candidate = json!({ "index": 0, "content": { "role": "model", "parts": parts }, "finishReason": "STOP" });
    let usage = json!({ "promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120 });
    vec![json!({ "candidates": [candidate], "usageMetadata": usage })]
}
