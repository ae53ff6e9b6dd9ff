//! The client port's certificate. Its files are watched, so that renewing it needs no restart.

use std::path::{Path, PathBuf};
use std::sync::{Arc, RwLock, Weak};
use std::time::Duration;
use std::{fs, io, thread};

use rustls::ServerConfig;
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

/// How often the files are read.
const RELOAD_INTERVAL: Duration = Duration::from_secs(1);

/// Why a certificate cannot be used. It names the file, and never quotes it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TlsError(String);

/// TLS 1.3 for the client port.
#[derive(Debug)]
pub struct Tls {
    config: Arc<RwLock<Arc<ServerConfig>>>,
}

/// The certificate's file and the key's.
type Paths = [PathBuf; 2];
type PemFiles = [Vec<u8>; 2];

fn read([certificate, key]: &Paths) -> Result<PemFiles, TlsError> {
    let read = |path: &Path| {
        fs::read(path).map_err(|error| TlsError(format!("cannot read {}: {error}", path.display())))
    };
    Ok([read(certificate)?, read(key)?])
}

fn configure(paths: &Paths, [chain, key]: &PemFiles) -> Result<Arc<ServerConfig>, TlsError> {
    let [chain_name, key_name] = paths.each_ref().map(|path| path.display());
    let chain: Option<Vec<_>> = CertificateDer::pem_slice_iter(chain).map(Result::ok).collect();
    let chain = chain.filter(|chain| !chain.is_empty());
    let chain = chain.ok_or_else(|| TlsError(format!("{chain_name} is not a PEM certificate")))?;
    let key = PrivateKeyDer::from_pem_slice(key)
        .map_err(|_| TlsError(format!("{key_name} is not an unencrypted PEM private key")))?;
    let config = ServerConfig::builder_with_provider(crypto_provider())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
    let mut config = config.map_err(|error| {
        TlsError(format!("{chain_name} and {key_name} cannot be used together: {error}"))
    })?;
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(config.into())
}

impl Tls {
    /// Reads a PEM certificate chain and its key, and again whenever they change.
    pub fn open(certificate: PathBuf, key: PathBuf) -> Result<Tls, TlsError> {
        let paths = [certificate, key];
        let contents = read(&paths)?;
        let config = Arc::new(RwLock::new(configure(&paths, &contents)?));
        let watched = Arc::downgrade(&config);
        thread::spawn(move || watch(&paths, contents, &watched));
        Ok(Tls { config })
    }

    /// Does a client's handshake.
    pub(crate) async fn accept(&self, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let config = self.config.read().expect("nothing panics while holding it").clone();
        TlsAcceptor::from(config).accept(stream).await
    }
}

/// A renewal writes two files, one after the other, so a pair that does not work is only waited out.
fn watch(paths: &Paths, mut in_use: PemFiles, config: &Weak<RwLock<Arc<ServerConfig>>>) {
    let mut last_warning = None;
    while let Some(config) = config.upgrade() {
        let reloaded = read(paths).and_then(|contents| {
            if contents != in_use {
                let fresh = configure(paths, &contents)?;
                *config.write().expect("nothing panics while holding it") = fresh;
                in_use = contents;
                tracing::info!(file = &*paths[0].to_string_lossy(), "reloaded the certificate");
            }
            Ok(())
        });
        let warning = reloaded.err().map(|error| error.0);
        if let Some(warning) = warning.as_ref().filter(|_| warning != last_warning) {
            tracing::warn!("keeping the old certificate: {warning}");
        }
        last_warning = warning;
        thread::sleep(RELOAD_INTERVAL);
    }
}

/// The cryptography that all TLS here uses, which is ring's. rustls's other provider has post-quantum
/// key exchange, and would add a large C build to every game.
#[allow(deprecated, reason = "later versions of rustls warn of that")]
pub fn crypto_provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(ring::default_provider())
}
