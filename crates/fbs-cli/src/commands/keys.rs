//! `key upload`, `list` and `delete`.

use fbs_client::KeyInfo;
use fbs_core::{KeyId, Params};
use serde_json::{Value, json};

use crate::args::{KeyCommand, Options};
use crate::failure::{Failure, Result};
use crate::key_folder::KeyFolder;
use crate::output;
use crate::report::timestamp;
use crate::session::Session;

pub async fn manage(command: KeyCommand, options: &Options) -> Result<()> {
    let session = Session::remote(options).await?;
    match command {
        KeyCommand::Upload => upload(&session, options).await,
        KeyCommand::List => list(&session, options).await,
        KeyCommand::Delete { id } => delete(&session, id, options).await,
    }
}

async fn upload(session: &Session, options: &Options) -> Result<()> {
    let (keys, params) = (KeyFolder::new(options)?, options.params_or_default());
    let id = keys.secret_or_new(params)?.id();
    let info = session.upload(&keys, id, params).await?;
    if options.json { output::line(describe(&info)) } else { output::line(info.id) }
}

async fn list(session: &Session, options: &Options) -> Result<()> {
    let mut keys = session.client.list_keys().await?;
    keys.retain(|key| options.params.is_none_or(|params| params.name() == key.params));
    if options.json {
        return output::line(json!({ "keys": keys.iter().map(describe).collect::<Vec<_>>() }));
    }
    let row = |key: &KeyInfo| {
        vec![key.id.to_string(), key.params.clone(), key.size_bytes.to_string(), timestamp(key.uploaded)]
    };
    output::table(keys.iter().map(row).collect())
}

/// Deletes the key in the set given, or else in every set that the server has it in.
async fn delete(session: &Session, id: Option<KeyId>, options: &Options) -> Result<()> {
    let id = match id {
        Some(id) => id,
        None => {
            let secret = KeyFolder::new(options)?.secret(options.params_or_default())?;
            secret.ok_or_else(|| Failure::input("you have no key here; give the id of one to delete"))?.id()
        }
    };
    let mut deleted = Vec::new();
    for key in session.client.list_keys().await? {
        if key.id == id && options.params.is_none_or(|params| params.name() == key.params) {
            session.client.delete_key(id, Params::by_name(&key.params)?).await?;
            deleted.push(describe(&key));
        }
    }
    if deleted.is_empty() {
        let set = options.params.map(|params| format!(" of the set `{}`", params.name()));
        return Err(Failure::Input(format!("the server has no key {id}{}", set.unwrap_or_default())));
    }
    if options.json { output::line(json!({ "deleted": deleted })) } else { output::line(id) }
}

fn describe(key: &KeyInfo) -> Value {
    json!({
        "key_id": key.id.to_string(),
        "params": key.params,
        "bytes": key.size_bytes,
        "uploaded": timestamp(key.uploaded),
    })
}
