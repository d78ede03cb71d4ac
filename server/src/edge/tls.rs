//! Reads the TLS files.

use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use zeroize::Zeroizing;

use crate::config::Tls;

pub(super) fn load(files: &Tls) -> Result<ServerConfig, String> {
    let provider = Arc::new(crypto_provider());
    let verifier = match &files.client_ca {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(path) => {
            let unusable = |cause: &dyn std::error::Error| format!("{path:?} is not a usable authority: {cause}");
            let mut roots = RootCertStore::empty();
            certificates(path)?.into_iter().try_for_each(|root| roots.add(root)).map_err(|error| unusable(&error))?;
            let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&provider));
            verifier.build().map_err(|error| unusable(&error))?
        }
    };
    let chain = certificates(&files.cert)?;
    let key = read_pem(&files.key, "an unencrypted private key", PrivateKeyDer::from_pem_slice)?;
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_client_cert_verifier(verifier).with_single_cert(chain, key))
        .map_err(|error| {
            format!("the key {:?} does not go with the certificate {:?}: {error}", files.key, files.cert)
        })?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    Ok(config)
}

#[allow(deprecated, reason = "the other provider adds post-quantum key exchange, and a large C build")]
pub(crate) fn crypto_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    read_pem(path, "certificates", |text| {
        let found: Vec<_> = CertificateDer::pem_slice_iter(text).collect::<Result<_, _>>()?;
        if found.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(found) }
    })
}

/// The parser's own errors may quote the file.
fn read_pem<T>(path: &Path, what: &str, parse: impl Fn(&[u8]) -> Result<T, pem::Error>) -> Result<T, String> {
    let text = Zeroizing::new(std::fs::read(path).map_err(|error| format!("cannot read {path:?}: {error}"))?);
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    parse(text).map_err(|_| format!("{path:?} does not hold {what} in PEM form"))
}
