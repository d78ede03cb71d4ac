//! A job's cost and a server's times, as they are printed.

use std::fmt::Write;
use std::time::{Duration, SystemTime};

use fbs_client::{Stats, StepStats};
use fbs_core::{Method, Params};
use serde_json::{Value, json};

pub fn plan_stats(rotations: u64, packs: u64, log2_failure: f64, method: Option<Method>, params: &Params) -> Value {
    json!({
        "rotations": rotations,
        "packs": packs,
        // Rounded up, as it is a bound. JSON has no minus infinity for a job that cannot fail.
        "log2_failure": (log2_failure.max(LEAST_LOG2_FAILURE) * 10.0).ceil() / 10.0,
        "method": method.map(|method| method.to_string()),
        "params": params.name(),
    })
}

pub fn step_stats(step: &StepStats) -> Value {
    json!({
        "step": step.name,
        "method": step.method.map(|method| method.to_string()),
        "calls": step.calls,
        "rotations": step.rotations,
        "packs": step.packs,
        "work": (step.work * 10.0).round() / 10.0,
    })
}

pub fn job_stats(stats: &Stats, params: &Params) -> Value {
    let milliseconds = |time: Duration| json!(time.as_micros() as f64 / 1000.0);
    let mut object = plan_stats(stats.rotations, stats.packs, stats.log2_failure, stats.method, params);
    object["compute_ms"] = milliseconds(stats.compute);
    object["queue_ms"] = milliseconds(stats.queue);
    object["plan_ms"] = milliseconds(stats.plan);
    object["sent_bytes"] = json!(stats.sent_bytes);
    object["received_bytes"] = json!(stats.received_bytes);
    object["steps"] = stats.steps.iter().map(step_stats).collect();
    object
}

pub fn timestamp(time: SystemTime) -> String {
    // The formatter fails past the year 9999, where `to_string` would panic.
    let mut text = String::new();
    let _ = write!(text, "{}", humantime::format_rfc3339_seconds(time));
    text
}

const LEAST_LOG2_FAILURE: f64 = -1000.0;
