//! The server's web port, and its certificate.

use std::fs::File;
use std::io::Write;
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use nodestrike::client::{WebAddress, WebRoute};
use nodestrike::internal::web::{Trust, WebTarget};
use rustix::io::{FdFlags, fcntl_setfd};

use super::SERVER;

pub const PORT: u16 = 8443;
pub const ADDRESS: SocketAddr = SocketAddr::new(SERVER.ip(), PORT);

struct Certificate {
    /// With its key. The file has no name, so that it goes with this process, and every server inherits it.
    file: File,
    trust: Trust,
}

fn certificate() -> Result<&'static Certificate> {
    static CERTIFICATE: LazyLock<Result<Certificate>> = LazyLock::new(|| {
        let made = rcgen::generate_simple_self_signed([ADDRESS.ip().to_string()])?;
        let mut file = tempfile::tempfile()?;
        write!(file, "{}{}", made.cert.pem(), made.signing_key.serialize_pem())?;
        fcntl_setfd(&file, FdFlags::empty())?;
        Ok(Certificate { file, trust: Trust::new([made.cert.der().clone()]) })
    });
    CERTIFICATE.as_ref().map_err(|cause| anyhow!("cannot make a certificate: {cause}"))
}

/// Those that give a server this port, with TLS.
pub fn flags() -> Result<String> {
    let file = format!("/proc/self/fd/{}", certificate()?.file.as_raw_fd());
    Ok(format!("--web-listen={ADDRESS} --tls-cert={file} --tls-key={file}"))
}

/// For bots.
pub fn target() -> Result<WebTarget> {
    let address =
        WebAddress { is_secure: true, host: ADDRESS.ip().to_string(), port: PORT, path: "/".into() };
    Ok(WebTarget { address, trust: certificate()?.trust.clone() })
}

/// For a single client.
pub fn route() -> Result<WebRoute> {
    target().map(|WebTarget { address, trust }| trust.route(address))
}
