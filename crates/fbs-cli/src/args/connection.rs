//! How a command reaches the server of `--server`.

use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use zeroize::Zeroizing;

use super::any_path;

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// The bearer token. Other users can see a flag, so prefer the variable or a file
    #[arg(long, global = true, env = "FBS_TOKEN", hide_env_values = true, allow_hyphen_values = true)]
    #[arg(value_parser = parse_secret)]
    pub token: Option<Zeroizing<String>>,
    /// A file that holds the token, in place of --token. For `loadtest`, one tenant's a line
    #[arg(long, global = true, env = "FBS_TOKEN_FILE", value_name = "FILE", value_parser = any_path())]
    pub token_file: Vec<PathBuf>,
    /// The certificate authority to trust, in PEM [default: the system's]
    #[arg(long, global = true, env = "FBS_CA_CERT", value_name = "FILE", value_parser = any_path())]
    pub ca_cert: Option<PathBuf>,
    /// Your certificate in PEM, for a server that asks for one
    #[arg(long, global = true, env = "FBS_CLIENT_CERT", value_name = "FILE", value_parser = any_path())]
    pub client_cert: Option<PathBuf>,
    /// That certificate's private key, in PEM
    #[arg(long, global = true, env = "FBS_CLIENT_KEY", value_name = "FILE", value_parser = any_path())]
    pub client_key: Option<PathBuf>,
    /// Give up on a call after this long, such as 30s or 2h [default: never]
    #[arg(long, global = true, env = "FBS_TIMEOUT", value_name = "TIME", value_parser = parse_duration)]
    pub timeout: Option<Duration>,
    /// How often to repeat a call that may work later [default: 7, and 0 for `health` and `loadtest`]
    #[arg(long, global = true, env = "FBS_RETRIES", value_name = "N")]
    pub retries: Option<u32>,
}

/// A time with units, or a bare number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let time = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    time.filter(|time| !time.is_zero()).ok_or("expected a time above zero, such as 500ms, 30s or 2h")
}

/// It never fails, as clap would quote the value.
fn parse_secret(text: &str) -> Result<Zeroizing<String>, Infallible> {
    Ok(Zeroizing::new(text.trim().to_owned()))
}
