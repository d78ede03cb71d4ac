//! `job wait`, `status`, `cancel`, `delete` and `list`.

use std::path::PathBuf;

use fbs_client::{Client, JobInfo, JobState, Submission};
use fbs_core::{KeyId, Params, SecretKey};
use serde_json::{Value, json};

use crate::args::Options;
use crate::args::job::Command;
use crate::failure::{Failure, Result};
use crate::key_folder::KeyFolder;
use crate::output::{self, Destination};
use crate::progress;
use crate::report::{job_stats, timestamp};
use crate::session::Session;

pub async fn run(command: Command, options: &Options) -> Result<()> {
    let client = &Session::remote(options).await?.client;
    match command {
        Command::Wait { id, output } => wait(client, &client.job(id).await?, &output, options).await,
        Command::Status { id } => status(&client.job(id).await?, options),
        Command::Cancel { id } => {
            let job = client.cancel_job(id).await?;
            if job.state != JobState::Cancelled {
                progress::note(format_args!("The job had already {}, and stays so", job.state));
            }
            if options.json { output::line(describe(&job)) } else { output::line(job.state) }
        }
        Command::Delete { id } => {
            client.delete_job(id).await?;
            if options.json { output::line(json!({ "deleted": id.to_string() })) } else { output::line(id) }
        }
        Command::List => list(&client.list_jobs().await?, options),
    }
}

/// What `--detach` prints.
pub fn announce(submission: &Submission, has_own_key: bool, options: &Options) -> Result<()> {
    if submission.existed && has_own_key {
        progress::note("A job with this idempotency key exists, so these operands were not used");
    }
    if !options.json {
        return output::line(submission.job.id);
    }
    let mut object = describe(&submission.job);
    object["existed"] = json!(submission.existed);
    output::line(object)
}

async fn wait(client: &Client, job: &JobInfo, paths: &[PathBuf], options: &Options) -> Result<()> {
    // Whatever can fail cheaply does so before a wait that may take hours.
    let params = Params::by_name(&job.params)?;
    let destinations = Destination::for_outputs(paths, job.outputs.len(), options.json)?;
    let is_over = matches!(job.state, JobState::Failed | JobState::Cancelled);
    let secret =
        job.key.filter(|_| paths.is_empty() && !is_over).map(|id| secret_key(id, params, options)).transpose()?;

    let bar = progress::rotations("Computing");
    let evaluation = client.wait_job(job).on_progress(|job| progress::restartable(&bar, job)).await?;
    drop(bar);
    let stats = job_stats(&evaluation.stats, params);
    if let Some(secret) = secret {
        let decrypted = evaluation.outputs.iter().map(|output| secret.decrypt(output));
        return output::values(&decrypted.collect::<Result<Vec<_>, _>>()?, Some(stats), options.json);
    }
    for (destination, output) in destinations.iter().zip(evaluation.outputs) {
        destination.write_vector(&output)?;
    }
    if options.json { output::line(json!({ "stats": stats })) } else { Ok(()) }
}

fn secret_key(id: KeyId, params: &'static Params, options: &Options) -> Result<SecretKey> {
    KeyFolder::new(options)?.secret_for(id, params).map_err(|failure| match failure {
        Failure::Input(message) => Failure::Input(format!("{message}, or keep the result encrypted with -o FILE")),
        other => other,
    })
}

fn status(job: &JobInfo, options: &Options) -> Result<()> {
    let mut object = describe(job);
    if !options.json
        && let Some(fields) = object.as_object_mut()
    {
        fields["outputs"] = job.outputs.iter().map(|(ty, len)| format!("{len} x {ty}")).collect();
        fields.retain(|name, value| name != "stats" && !value.is_null());
    }
    output::fields(&object, options.json)
}

fn list(jobs: &[JobInfo], options: &Options) -> Result<()> {
    if options.json {
        return output::line(json!({ "jobs": jobs.iter().map(describe).collect::<Vec<_>>() }));
    }
    let row = |job: &JobInfo| {
        let percent = format!("{}%", percent(job));
        vec![job.id.to_string(), job.state.to_string(), job.op.clone(), percent, timestamp(job.submitted)]
    };
    output::table(jobs.iter().map(row).collect())
}

fn describe(job: &JobInfo) -> Value {
    let outputs: Value = job.outputs.iter().map(|(ty, len)| json!({ "type": ty.to_string(), "length": len })).collect();
    let stats = job.stats.as_ref().zip(Params::by_name(&job.params).ok());
    json!({
        "id": job.id.to_string(),
        "state": job.state.to_string(),
        "op": job.op,
        "percent": percent(job),
        "rotations_done": job.progress.done,
        "rotations_total": job.progress.total,
        "outputs": outputs,
        "key_id": job.key.map(|id| id.to_string()),
        "params": job.params,
        "submitted": timestamp(job.submitted),
        "ended": job.ended.map(timestamp),
        "expires": job.expires.map(timestamp),
        "idempotency_key": job.idempotency_key,
        "attempts": job.attempts,
        "error": job.error.as_ref().map(|error| &error.message),
        "stats": stats.map(|(stats, params)| job_stats(stats, params)),
    })
}

fn percent(job: &JobInfo) -> u64 {
    let share = job.progress.done.saturating_mul(100).checked_div(job.progress.total).unwrap_or(0);
    if job.state == JobState::Succeeded { 100 } else { share.min(99) }
}
