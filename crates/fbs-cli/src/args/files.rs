//! The commands on keys and ciphertexts in files.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use fbs_core::IntType;

use super::operand::{OPERAND_HELP, parse_operand};

#[derive(Subcommand)]
pub enum Command {
    /// Encrypt a vector into a file
    #[command(after_help = OPERAND_HELP)]
    Encrypt(Encrypt),
    /// Print the values of an encrypted file
    Decrypt(FileArg),
    /// Describe an encrypted file or a key file; needs no key
    Inspect(FileArg),
    /// Join encrypted files of one key and type into one vector; needs no key
    Join(Join),
    /// Make a secret key, with its public key and its evaluation key
    Keygen,
}

#[derive(Args)]
pub struct Encrypt {
    /// The values
    #[arg(allow_hyphen_values = true, value_parser = parse_operand)]
    pub a: String,
    /// Their type: u1 to u64, or i2 to i64
    #[arg(long = "type", short = 't', value_name = "TYPE")]
    pub ty: IntType,
    /// Encrypt for the holder of this public key, without a key of your own
    #[arg(long, value_name = "FILE")]
    pub public_key: Option<PathBuf>,
    /// The file to write, or - for standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct Join {
    /// The encrypted files, in the order of their values; - is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The file to write, or - for standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct FileArg {
    /// The file, or - for standard input
    pub file: PathBuf,
}
