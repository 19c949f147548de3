//! Which name gets a certificate by ACME, and from whom.

use std::net::IpAddr;
use std::path::PathBuf;

use hyper::Uri;
use rustls::pki_types::DnsName;

use crate::parse;
use crate::web::tls::Fault;

/// How a server gets its own certificate. Using it accepts the certificate authority's terms of service.
///
/// The server needs a `state_dir` to keep the certificate in, and the authority must reach it on public TCP port 443.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AcmeSettings {
    /// The server's public name in lower case, such as `play.example.com`.
    pub domain: String,
    /// The URL of the authority's directory.
    pub directory: String,
    /// A PEM file with the certificates to trust for that URL, in place of the public authorities.
    pub ca_file: Option<PathBuf>,
    /// An email address at which the authority can reach the operator.
    pub contact: Option<String>,
}

impl AcmeSettings {
    /// The default directory.
    pub const LETS_ENCRYPT: &str = "https://acme-v02.api.letsencrypt.org/directory";

    /// From Let's Encrypt, with no contact.
    pub fn new(domain: impl Into<String>) -> Self {
        Self { domain: domain.into(), directory: Self::LETS_ENCRYPT.into(), ca_file: None, contact: None }
    }

    pub(crate) fn check(&self) -> Result<(), Fault> {
        let plain = domain(&self.domain).map_err(|problem| ("--web-domain", problem))?;
        if plain != self.domain {
            return Err(("--web-domain", format!("write it as {plain}")));
        }
        let uri = self.directory.parse::<Uri>();
        if !uri.is_ok_and(|uri| uri.scheme_str() == Some("https") && uri.host().is_some()) {
            let problem = format!("{:?} is not an https URL; try {}", self.directory, Self::LETS_ENCRYPT);
            return Err(("--acme-directory", problem));
        }
        let is_email = |text: &str| {
            let is_one_address = !text.contains([' ', ',', ':', '<', '?']);
            is_one_address
                && text.split_once('@').is_some_and(|(user, host)| !user.is_empty() && domain(host).is_ok())
        };
        match &self.contact {
            Some(contact) if !is_email(contact) => {
                Err(("--acme-contact", format!("{contact:?} is not one email address; try you@example.com")))
            }
            _ => Ok(()),
        }
    }
}

/// A server's name as people paste it, in the form that a certificate has.
pub fn domain(typed: &str) -> Result<String, String> {
    let text = parse::plain_address(typed).to_lowercase();
    let name = text.split_once("://").map_or(&*text, |(_scheme, rest)| rest).trim_end_matches(['/', '.']);
    let problem = if name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() {
        "is an IP address; give a name that leads to it"
    } else if name.contains(':') {
        "has a port, which belongs in --web-listen; give the name alone"
    } else if name.contains(['*', ',', ' ']) {
        "stands for several names; give one"
    } else if !name.is_ascii() {
        "is not ASCII; give its xn-- form"
    } else if !name.contains('.') || name.contains('_') || DnsName::try_from(name).is_err() {
        "is not a full domain name; give one"
    } else {
        return Ok(name.into());
    };
    Err(format!("{typed:?} {problem}, such as play.example.com"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_domain_is_read_as_people_paste_it() {
        for typed in
            ["play.example.com", " Play.Example.com.\r", "wss://play.example.com/", "play。example。com"]
        {
            assert_eq!(domain(typed).unwrap(), "play.example.com");
        }
        for (typed, cause) in [
            ("192.0.2.1", "IP address"),
            ("[2001:db8::1]", "IP address"),
            ("example.com:8443", "--web-listen"),
            ("*.example.com", "several"),
            ("a.example,b.example", "several"),
            ("é.example", "xn--"),
            ("localhost", "full domain name"),
            ("../a.example", "full domain name"),
            ("", "full domain name"),
        ] {
            assert!(domain(typed).unwrap_err().contains(cause), "{typed}");
        }
    }

    #[test]
    fn a_bad_setting_is_refused_under_its_flag() {
        let good = AcmeSettings { contact: Some("me@a.example".into()), ..AcmeSettings::new("a.example") };
        assert_eq!(good.check(), Ok(()));
        for (bad, flag) in [
            (AcmeSettings::new("A.example"), "--web-domain"),
            (AcmeSettings { directory: "http://ca.example/dir".into(), ..good.clone() }, "--acme-directory"),
            (AcmeSettings { contact: Some("me".into()), ..good.clone() }, "--acme-contact"),
        ] {
            assert_eq!(bad.check().unwrap_err().0, flag);
        }
    }
}
