//! Turns the connection flags into clients' settings.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use fbs_client::{Client, ClientBuilder};
use zeroize::Zeroizing;

use crate::args::connection::Connection;
use crate::failure::{Failure, Result};

/// One builder for each token, or a single one with none.
pub fn builders(url: &str, flags: &Connection) -> Result<Vec<ClientBuilder>> {
    let mut builder = Client::builder(url);
    if let Some(path) = given(&flags.ca_cert) {
        builder = builder.ca_certificate(read_pem(path, "CERTIFICATE")?);
    }
    match (given(&flags.client_cert), given(&flags.client_key)) {
        (Some(certificate), Some(key)) => {
            builder = builder.identity(read_pem(certificate, "CERTIFICATE")?, read_pem(key, "PRIVATE KEY")?);
        }
        (None, None) => {}
        _ => return Err(Failure::input("--client-cert and --client-key go together; one of them is missing")),
    }
    let mut builders = Vec::new();
    for path in flags.token_file.iter().filter(|path| !path.as_os_str().is_empty()) {
        let (text, before) = (read_text(path)?, builders.len());
        let tokens = text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        builders.extend(tokens.take(MAX_TOKENS + 1).map(|token| builder.clone().token(token)));
        if builders.len() == before {
            return Err(Failure::Input(format!("{path:?} holds no token")));
        } else if builders.len() > MAX_TOKENS {
            return Err(Failure::Input(format!("{path:?} is past the limit of {MAX_TOKENS} tokens")));
        }
    }
    match flags.token.as_deref().filter(|token| !token.is_empty()) {
        // Taking either could run a job as the wrong tenant.
        Some(_) if !builders.is_empty() => {
            Err(Failure::input("both --token or FBS_TOKEN and --token-file or FBS_TOKEN_FILE are set; expected one"))
        }
        Some(token) => Ok(vec![builder.token(token)]),
        None if builders.is_empty() => Ok(vec![builder]),
        None => Ok(builders),
    }
}

/// An empty variable means none, as a script's unset one would.
fn given(path: &Option<PathBuf>) -> Option<&Path> {
    path.as_deref().filter(|path| !path.as_os_str().is_empty())
}

/// TLS passes over what it cannot read, and would only say later that it trusts nobody.
fn read_pem(path: &Path, label: &str) -> Result<Zeroizing<String>> {
    let text = read_text(path)?;
    if !text.contains(&format!("{label}-----")) {
        return Err(Failure::Input(format!("{path:?} holds no {} in PEM", label.to_lowercase())));
    }
    Ok(text)
}

fn read_text(path: &Path) -> Result<Zeroizing<String>> {
    // Room for all of it up front: a vector that grows leaves copies behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_FILE_BYTES + 2));
    let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| Failure::file("read", path, &error))? > MAX_FILE_BYTES {
        return Err(Failure::Input(format!("{path:?} is past the limit of {MAX_FILE_BYTES} bytes")));
    }
    Ok(Zeroizing::new(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
}

const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_TOKENS: usize = 1024;
