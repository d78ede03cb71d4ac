//! `keygen`, `encrypt`, `join`, `decrypt` and `inspect`.

use std::path::Path;

use fbs_core::{Ciphertext, Error, EvaluationKey, KeyId, Params, PublicKey, SecretKey, ValueError};
use serde_json::{Value, json};
use zeroize::Zeroizing;

use crate::args::Options;
use crate::args::files::{Command, Encrypt, Join};
use crate::failure::{Failure, Result};
use crate::input::{Content, MAX_CIPHERTEXT_BYTES, Operand, Source};
use crate::key_folder::{KeyFolder, is_secret_key, read_secret};
use crate::output::{self, Destination};

pub fn run(command: Command, options: &Options) -> Result<()> {
    match command {
        Command::Keygen => generate(options),
        Command::Encrypt(args) => encrypt(&args, options),
        Command::Join(args) => join(&args, options),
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
        "public_key": keys.public_path(secret.id(), params).to_string_lossy(),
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
    let vector = match &args.public_key {
        Some(path) => read_public_key(path, options)?.encrypt(args.ty, &values)?,
        None => KeyFolder::new(options)?.secret_or_new(options.params_or_default())?.encrypt(args.ty, &values)?,
    };
    save(&vector, &destination, options)
}

fn read_public_key(path: &Path, options: &Options) -> Result<PublicKey> {
    let source = Source::new(without_at_sign(path));
    // A secret key is the likeliest wrong file.
    let bytes = Zeroizing::new(source.read()?);
    let key = PublicKey::from_bytes(&bytes).map_err(|error| Failure::from(error).within(&source))?;
    match options.params {
        Some(params) if params != key.params() => Err(Failure::Input(format!(
            "{source} is a public key of the set `{}`, not of `{1}`; `fbs keygen --params {1}` makes that one",
            key.params().name(),
            params.name()
        ))),
        _ => Ok(key),
    }
}

fn join(args: &Join, options: &Options) -> Result<()> {
    let destination = Destination::new(&args.output, options.json)?;
    let sources: Vec<_> = args.files.iter().map(|path| Source::new(without_at_sign(path))).collect();
    let (mut parts, mut total) = (Vec::new(), 0);
    for source in &sources {
        let part = source.ciphertext()?;
        total += stored_bytes(&part);
        if total > MAX_CIPHERTEXT_BYTES {
            return Err(Failure::Input(format!("the files are past the limit of {MAX_CIPHERTEXT_BYTES} bytes")));
        }
        parts.push(part);
    }
    let vector = Ciphertext::join(&parts).map_err(|error| match error {
        Error::Value(ValueError::CannotJoin { index, .. }) => {
            Failure::from(error).within(format_args!("{} differs from {}", sources[index], sources[0]))
        }
        _ => error.into(),
    })?;
    save(&vector, &destination, options)
}

fn save(vector: &Ciphertext, destination: &Destination, options: &Options) -> Result<()> {
    destination.write_vector(vector)?;
    if options.json {
        output::line(describe_ciphertext(vector))?;
    }
    Ok(())
}

fn decrypt(path: &Path, options: &Options) -> Result<()> {
    let source = Source::new(without_at_sign(path));
    let vector = source.ciphertext()?;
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
    let bytes = match source.content()? {
        Content::Encrypted(vector) => return output::fields(&describe_ciphertext(&vector), options.json),
        Content::Other(bytes) => Zeroizing::new(bytes),
    };
    let description = if PublicKey::is_public_key(&bytes) {
        let key = PublicKey::from_bytes(&bytes).map_err(|error| Failure::from(error).within(&source))?;
        describe("public key", key.id(), key.params())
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

fn describe_ciphertext(vector: &Ciphertext) -> Value {
    let mut description = describe("ciphertext", vector.key_id(), vector.params());
    let shape = vector.shape();
    description["type"] = json!(shape.ty().to_string());
    description["length"] = json!(shape.len());
    description["variance"] = json!(shape.variance());
    let layout = vector.chunks()[0].layout();
    let is_mixed = vector.chunks().iter().any(|chunk| chunk.layout() != layout);
    description["encoding"] = json!(if is_mixed { "mixed" } else { layout.name() });
    description["format_version"] = json!(Ciphertext::FORMAT_VERSION);
    description["chunks"] = json!(vector.chunks().len());
    description["bytes"] = json!(stored_bytes(vector));
    description
}

fn stored_bytes(vector: &Ciphertext) -> u64 {
    vector.chunks().iter().map(|chunk| chunk.as_bytes().len() as u64).sum()
}

/// People who have just typed `@a.fbs` as an operand type it here too.
fn without_at_sign(path: &Path) -> &Path {
    let bare = path.to_str().and_then(|name| name.strip_prefix('@'));
    bare.filter(|_| !path.exists()).map_or(path, Path::new)
}
