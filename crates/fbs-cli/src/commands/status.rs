//! `info`, `health` and `params`.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use fbs_client::{Limits, ParameterSet, Quota};
use fbs_core::Params;
use serde_json::{Value, json};
use ureq::Agent;

use crate::args::Options;
use crate::failure::{Failure, Result};
use crate::output;
use crate::session::{Session, Target};

pub async fn info(options: &Options) -> Result<()> {
    let info = Session::open(options).await?.client.info().await?;
    let mut object =
        json!({ "version": info.version, "simd": info.simd, "workers": info.workers, "tenant": info.tenant });
    let (sets, limits) = (info.parameter_sets.iter(), describe_limits(&info.limits));
    if options.json {
        object["params"] = sets.map(describe_served).collect();
        object["limits"] = limits.into_iter().collect();
    } else {
        object["params"] = sets.map(|set| set.name.as_str()).collect();
        for (name, limit) in limits {
            object[name] = limit;
        }
    }
    output::fields(&object, options.json)
}

pub async fn health(metrics: Option<SocketAddr>, options: &Options) -> Result<()> {
    let is_ready = match metrics.filter(|_| options.server().is_none()) {
        Some(address) => is_ready_over_http(address)?,
        None => is_ready_over_grpc(options).await?,
    };
    if !is_ready {
        return Err(Failure::Other("the server is not ready".into()));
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

async fn is_ready_over_grpc(options: &Options) -> Result<bool> {
    // A probe wants the state now, and repeats itself.
    let mut target = Target::remote(options)?;
    let retries = options.connection.retries.unwrap_or(0);
    target.tenants = target.tenants.into_iter().take(1).map(|builder| builder.retries(retries)).collect();
    Ok(Session::connect(target).await?.client.is_serving().await?)
}

/// The address is the one that `serve` was given, so it may stand for every interface.
fn is_ready_over_http(mut address: SocketAddr) -> Result<bool> {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    let url = format!("http://{address}/readyz");
    let config = Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
    let reply = config.timeout_global(Some(PROBE_TIMEOUT)).build().new_agent().get(&url).call();
    Ok(reply.map_err(|error| Failure::Other(format!("cannot get {url}: {error}")))?.status() == 200)
}

/// Each has the name of its flag of `serve`, and is null where there is no limit.
fn describe_limits(limits: &Limits) -> Vec<(String, Value)> {
    let count = |limit: u64| json!((limit < u64::MAX).then_some(limit));
    let seconds = |time: Duration| {
        if time.subsec_nanos() == 0 || time == Duration::MAX {
            count(time.as_secs())
        } else {
            json!(time.as_secs_f64())
        }
    };
    let general = [
        ("max_message_bytes", count(limits.max_message_bytes)),
        ("max_length", count(limits.max_length)),
        ("max_sort_length", count(limits.max_sort_length)),
        ("max_table_bits", count(limits.max_table_bits.into())),
        ("max_job_work", count(limits.max_job_work)),
        ("max_wait_seconds", seconds(limits.max_wait)),
        ("key_cache_bytes", count(limits.key_cache_bytes)),
        ("stall_timeout_seconds", seconds(limits.stall_timeout)),
        ("job_retention_seconds", seconds(limits.job_retention)),
    ];
    let quota = |prefix, quota: &Quota| {
        [
            ("max_jobs", quota.max_jobs),
            ("max_queued_work", quota.max_queued_work),
            ("max_bytes_in_flight", quota.max_bytes_in_flight),
            ("max_uploads", quota.max_uploads),
            ("max_keys", quota.max_keys),
            ("max_backlog_work", quota.max_backlog_work),
            ("max_stored_jobs", quota.max_stored_jobs),
            ("max_stored_job_bytes", quota.max_stored_job_bytes),
        ]
        .map(|(name, limit)| (format!("{prefix}{name}"), count(limit)))
    };
    let general = general.into_iter().map(|(name, limit)| (name.to_owned(), limit));
    general.chain(quota("", &limits.overall)).chain(quota("tenant_", &limits.per_tenant)).collect()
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

const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
