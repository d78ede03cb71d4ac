//! `token`: makes, lists and revokes the bearer tokens in a server's token file.

use std::io::{self, Write};

use fbs_server::{TokenError, TokenFile, TokenInfo};
use serde_json::{Value, json};

use crate::args::Options;
use crate::args::server::{Token, TokenCommand};
use crate::failure::{Failure, Result};
use crate::key_folder::data_folder;
use crate::output;

pub fn run(args: Token, options: &Options) -> Result<()> {
    let path = args.tokens.map_or_else(|| data_folder("tokens", "--tokens"), Ok)?;
    let file = TokenFile::new(&path);
    let failed = |error: TokenError| match error {
        TokenError::Io { cause, .. } => Failure::file("use the token file", &path, &cause),
        other => Failure::input(other),
    };
    match args.command {
        TokenCommand::Create { tenant } => {
            let token = file.create(&tenant).map_err(failed)?;
            if options.json {
                return output::line(json!({ "id": token.id, "tenant": tenant, "token": *token.secret }));
            }
            let _ =
                writeln!(io::stderr(), "Made the token {} of {tenant}, for `fbs serve --tokens {path:?}`.", token.id);
            output::line(token.secret.as_str())
        }
        TokenCommand::List => {
            let tokens: Vec<_> = file.list().map_err(failed)?.iter().map(describe).collect();
            if options.json {
                return output::line(json!({ "tokens": tokens }));
            }
            output::records(&["id", "tenant", "created"], &tokens)
        }
        TokenCommand::Revoke { id } => {
            output::fields(&describe(&file.revoke(id.trim()).map_err(failed)?), options.json)
        }
    }
}

fn describe(token: &TokenInfo) -> Value {
    let created = token.created.map(|time| humantime::format_rfc3339_seconds(time).to_string());
    json!({ "id": token.id, "tenant": token.tenant, "created": created })
}
