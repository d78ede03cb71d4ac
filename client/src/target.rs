//! A server's URL, taken apart.

use tonic::transport::Uri;

use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) uri: Uri,
    /// Without the brackets of an IPv6 address.
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) is_tls: bool,
}

impl Target {
    /// A URL with no scheme is `https` for a caller who has certificates, and `http` for any other.
    pub(crate) fn parse(url: &str, has_certificates: bool) -> Result<Self> {
        let refuse = |url: &str, problem| Err(Error::Url { url: url.to_owned(), problem });
        if let Some((_, host)) = url.rsplit_once('@') {
            // What comes before the sign may be a password, so the error leaves it out.
            return refuse(&format!("...@{host}"), "has a user name");
        }
        let scheme = match (url.contains("://"), has_certificates) {
            (true, _) => "",
            (false, true) => "https://",
            (false, false) => "http://",
        };
        let Ok(uri) = format!("{scheme}{}", url.trim()).parse::<Uri>() else {
            return refuse(url, "is malformed");
        };
        let host = uri.host().unwrap_or_default();
        let has_port = uri.authority().is_some_and(|authority| authority.as_str() != host);
        let is_tls = uri.scheme_str() == Some("https");
        if !is_tls && uri.scheme_str() != Some("http") {
            refuse(url, "is neither http nor https")
        } else if host.is_empty() {
            refuse(url, "has no host")
        } else if has_port && uri.port_u16().is_none() {
            // `Uri` reads a bad port as none, which would mean the scheme's own.
            refuse(url, "has a port that is not a number up to 65535")
        } else if uri.path() != "/" || uri.query().is_some() {
            refuse(url, "has a path")
        } else if has_certificates && !is_tls {
            Err(Error::Setting(format!("a certificate is given, but {url:?} has no TLS; expected an https:// URL")))
        } else {
            let port = uri.port_u16().unwrap_or(if is_tls { 443 } else { 80 });
            Ok(Self { host: host.trim_matches(['[', ']']).to_owned(), port, is_tls, uri })
        }
    }

    pub(crate) fn url(&self) -> String {
        self.uri.to_string().trim_end_matches('/').to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_read_as_people_type_them() {
        for url in ["localhost:50051", "http://localhost:50051/", "HTTP://localhost:50051 "] {
            assert_eq!(Target::parse(url, false).unwrap().url(), "http://localhost:50051");
        }
        let target = Target::parse("[::1]:1", true).unwrap();
        assert_eq!((target.host.as_str(), target.port, target.is_tls), ("::1", 1, true));
        assert_eq!(Target::parse("https://localhost", false).unwrap().port, 443);
    }

    #[test]
    fn a_bad_url_says_what_is_wrong() {
        let problem = |url| Target::parse(url, false).unwrap_err().to_string();
        assert!(problem("ftp://localhost:1").contains("neither http nor https"));
        assert!(problem("localhost:99999").contains("port"));
        assert!(problem("http://localhost:1/fbs").contains("path"));
        assert!(problem("two words").contains("malformed"));
        assert!(!problem("http://me:hunter2@localhost").contains("hunter2"));
        assert!(Target::parse("http://localhost:1", true).unwrap_err().to_string().contains("has no TLS"));
    }
}
