//! `info`, `health` and `params`.

use fbs_client::ParameterSet;
use fbs_core::Params;
use serde_json::{Value, json};

use crate::args::Options;
use crate::failure::{Failure, Result};
use crate::output;
use crate::session::Session;

pub async fn info(options: &Options) -> Result<()> {
    let info = Session::open(options).await?.client.info().await?;
    let mut object = json!({ "version": info.version, "simd": info.simd, "workers": info.workers });
    let limits = [
        ("max_message_bytes", info.limits.max_message_bytes),
        ("max_length", info.limits.max_length),
        ("max_sort_length", info.limits.max_sort_length),
        ("max_table_bits", info.limits.max_table_bits.into()),
        ("max_jobs", info.limits.max_jobs),
        ("max_job_work", info.limits.max_job_work),
        ("max_queued_work", info.limits.max_queued_work),
        ("max_input_bytes", info.limits.max_input_bytes),
        ("max_uploads", info.limits.max_uploads),
        ("max_keys", info.limits.max_keys),
        ("key_cache_bytes", info.limits.key_cache_bytes),
        ("stall_timeout_seconds", info.limits.stall_timeout.as_secs()),
    ];
    let sets = info.parameter_sets.iter();
    if options.json {
        object["params"] = sets.map(describe_served).collect();
        object["limits"] = limits.into_iter().collect();
    } else {
        object["params"] = sets.map(|set| set.name.as_str()).collect();
        for (name, limit) in limits {
            object[name] = json!((limit < u64::MAX).then_some(limit));
        }
    }
    output::fields(&object, options.json)
}

pub async fn health(options: &Options) -> Result<()> {
    if !Session::remote(options).await?.client.is_serving().await? {
        return Err(Failure::Other("the server is not serving".into()));
    }
    if options.json { output::line(json!({ "status": "SERVING" })) } else { output::line("SERVING") }
}

pub fn params(options: &Options) -> Result<()> {
    let sets = Params::all().iter().copied();
    if options.json {
        return output::line(json!({ "params": sets.map(describe).collect::<Vec<_>>() }));
    }
    let megabytes = |bytes: usize| format!("{:.1} MB", bytes as f64 / 1e6);
    let header = ["NAME", "SECURITY", "FAILURE PER ROTATION", "KEY UPLOAD", "KEY IN MEMORY", "SUMMARY"];
    let rows = sets.map(|set| {
        vec![
            set.name().to_owned(),
            format!("{} bits", set.security_bits()),
            format!("2^{}", (set.log2_failure() * 10.0).ceil() / 10.0),
            megabytes(set.upload_bytes()),
            megabytes(set.memory_bytes()),
            set.summary().to_owned(),
        ]
    });
    output::table([header.map(String::from).to_vec()].into_iter().chain(rows).collect())
}

fn describe(set: &Params) -> Value {
    json!({
        "name": set.name(),
        "security_bits": set.security_bits(),
        "log2_failure": set.log2_failure(),
        "upload_bytes": set.upload_bytes(),
        "memory_bytes": set.memory_bytes(),
        "summary": set.summary(),
    })
}

fn describe_served(set: &ParameterSet) -> Value {
    json!({
        "name": set.name,
        "security_bits": set.security_bits,
        "log2_failure": set.log2_failure,
        "upload_bytes": set.upload_bytes,
        "memory_bytes": set.memory_bytes,
    })
}
