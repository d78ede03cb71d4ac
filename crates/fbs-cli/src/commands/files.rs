//! `keygen`, `encrypt`, `decrypt` and `inspect`.

use std::path::Path;

use fbs_core::{Ciphertext, EvaluationKey, KeyId, Params, SecretKey};
use serde_json::{Value, json};
use zeroize::Zeroizing;

use crate::args::Options;
use crate::args::files::{Command, Encrypt};
use crate::failure::{Failure, Result};
use crate::input::{Operand, Source};
use crate::key_folder::{KeyFolder, is_secret_key, read_secret};
use crate::output::{self, Destination};

pub fn run(command: Command, options: &Options) -> Result<()> {
    match command {
        Command::Keygen => generate(options),
        Command::Encrypt(args) => encrypt(&args, options),
        Command::Decrypt(args) => decrypt(&args.file, options),
        Command::Inspect(args) => inspect(&args.file, options),
    }
}

fn generate(options: &Options) -> Result<()> {
    let (keys, params) = (KeyFolder::new(options)?, options.params_or_default());
    let (secret, made) = keys.make_missing(params)?;
    let path = keys.secret_path(params);
    if !made {
        return Err(Failure::Input(format!(
            "the secret key {path:?} already exists, and is never overwritten; \
             for another key, pass another --keys folder"
        )));
    }
    let description = json!({
        "key_id": secret.id().to_string(),
        "params": params.name(),
        "secret_key": path.to_string_lossy(),
        "evaluation_key": keys.evaluation_path(secret.id(), params).to_string_lossy(),
    });
    output::fields(&description, options.json)
}

fn encrypt(args: &Encrypt, options: &Options) -> Result<()> {
    let values = match Operand::read(&args.a)? {
        Operand::Clear(values) => values.of_type(args.ty)?,
        Operand::Encrypted(source, _) => {
            return Err(Failure::Input(format!("{source} is already encrypted")));
        }
    };
    let destination = Destination::new(&args.output, options.json)?;
    let secret = KeyFolder::new(options)?.secret_or_new(options.params_or_default())?;
    let vector = secret.encrypt(args.ty, &values)?;
    let bytes = vector.to_bytes();
    destination.write(&bytes)?;
    if options.json {
        output::line(describe_ciphertext(&vector, bytes.len()))?;
    }
    Ok(())
}

fn decrypt(path: &Path, options: &Options) -> Result<()> {
    let source = Source::new(without_at_sign(path));
    let vector = source.ciphertext(&source.read()?)?;
    let secret = KeyFolder::new(options)?.secret_for(vector.key_id(), vector.params());
    let values = secret.and_then(|secret| Ok(secret.decrypt(&vector)?));
    output::values(&[values.map_err(|failure| failure.within(source))?], None, options.json)
}

fn inspect(path: &Path, options: &Options) -> Result<()> {
    let path = without_at_sign(path);
    let describe_secret = |secret: SecretKey| describe("secret key", secret.id(), secret.params());
    if is_secret_key(path)
        && let Some(secret) = read_secret(path)?
    {
        return output::fields(&describe_secret(secret), options.json);
    }
    let source = Source::new(path);
    let bytes = Zeroizing::new(source.read()?);
    let description = if Ciphertext::is_ciphertext(&bytes) {
        describe_ciphertext(&source.ciphertext(&bytes)?, bytes.len())
    } else if let Ok(secret) = SecretKey::from_bytes(&bytes) {
        describe_secret(secret)
    } else {
        let key = EvaluationKey::from_bytes(bytes.to_vec())
            .map_err(|error| Failure::Input(format!("{source} is neither a ciphertext nor a sound key: {error}")))?;
        let mut description = describe("evaluation key", key.id(), key.params());
        description["bytes"] = json!(bytes.len());
        description
    };
    output::fields(&description, options.json)
}

fn describe(kind: &str, id: KeyId, params: &Params) -> Value {
    json!({ "kind": kind, "key_id": id.to_string(), "params": params.name() })
}

fn describe_ciphertext(vector: &Ciphertext, bytes: usize) -> Value {
    let mut description = describe("ciphertext", vector.key_id(), vector.params());
    let shape = vector.shape();
    description["type"] = json!(shape.ty().to_string());
    description["length"] = json!(shape.len());
    description["variance"] = json!(shape.variance());
    description["encoding"] = json!(if vector.is_packed() { "packed" } else { "seeded" });
    description["format_version"] = json!(Ciphertext::FORMAT_VERSION);
    description["chunks"] = json!(vector.chunks().len());
    description["bytes"] = json!(bytes);
    description
}

/// People who have just typed `@a.fbs` as an operand type it here too.
fn without_at_sign(path: &Path) -> &Path {
    let bare = path.to_str().and_then(|name| name.strip_prefix('@'));
    bare.filter(|_| !path.exists()).map_or(path, Path::new)
}
