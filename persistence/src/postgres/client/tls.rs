//! TLS for the driver, with the levels of certificate checking that libpq's `sslmode` has.

use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use sha2::{Digest, Sha256, Sha384, Sha512};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};
use tokio_rustls::{TlsConnector, client};
use x509_parser::{oid_registry as oid, parse_x509_certificate};

use super::socket::PostgresSocket;

/// What a server's certificate has to show. A path is that of the roots.
pub enum Trust {
    Anyone,
    Issuer(PathBuf),
    /// The issuer too. Without a path, the roots are the system's.
    Name(Option<PathBuf>),
}

/// `identity` is the files of a client's certificate and its key.
pub fn connector(
    trust: Trust,
    identity: Option<(PathBuf, PathBuf)>,
) -> Result<TlsConnector, String> {
    #[allow(deprecated, reason = "the other provider would add a large C build to every game")]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier = Verifier {
        roots: match &trust {
            Trust::Anyone => None,
            Trust::Issuer(file) => Some(roots(Some(file))?),
            Trust::Name(file) => Some(roots(file.as_deref())?),
        },
        checks_name: matches!(trust, Trust::Name(_)),
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("ring has the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match identity {
        None => builder.with_no_client_auth(),
        Some((chain, key)) => {
            let key = PrivateKeyDer::from_pem_file(&key)
                .map_err(|error| format!("cannot read sslkey {}: {error}", key.display()))?;
            builder
                .with_client_auth_cert(certificates("sslcert", &chain)?, key)
                .map_err(|error| format!("cannot use sslcert with sslkey: {error}"))?
        }
    };
    config.alpn_protocols = vec![b"postgresql".into()];
    Ok(Arc::new(config).into())
}

fn certificates(option: &str, file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|error| format!("cannot read {option} {}: {error}", file.display()))
}

fn roots(file: Option<&Path>) -> Result<RootCertStore, String> {
    let certificates = match file {
        None => rustls_native_certs::load_native_certs().certs,
        Some(file) => certificates("sslrootcert", file)?,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    match file {
        _ if !roots.is_empty() => Ok(roots),
        Some(file) => Err(format!("sslrootcert {} holds no certificate", file.display())),
        None => Err("this system has no root certificates: give sslrootcert".into()),
    }
}

#[derive(Debug)]
struct Verifier {
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let (parsed, algorithms) = (ParsedCertificate::try_from(certificate)?, self.algorithms);
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, chain, now, algorithms.all)?;
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        // rustls parses only version 3 certificates, and `openssl x509 -req` has long made version 1.
        let (_, parsed) =
            parse_x509_certificate(certificate).map_err(|_| CertificateError::BadEncoding)?;
        let key = parsed.public_key().raw.into();
        crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

pub struct TlsHandshake {
    pub connector: TlsConnector,
    pub host: String,
}

impl<S: PostgresSocket> TlsConnect<S> for TlsHandshake {
    type Stream = TlsSocket<S>;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<TlsSocket<S>>>;

    fn connect(self, socket: S) -> Self::Future {
        Box::pin(async move {
            let name = ServerName::try_from(self.host).map_err(io::Error::other)?;
            self.connector.connect(name, socket).await.map(TlsSocket)
        })
    }
}

pub struct TlsSocket<S>(client::TlsStream<S>);

impl<S: PostgresSocket> TlsStream for TlsSocket<S> {
    fn channel_binding(&self) -> ChannelBinding {
        let certificate = self.0.get_ref().1.peer_certificates().and_then(<[_]>::first);
        let hash = certificate.and_then(end_point_hash);
        hash.map_or_else(ChannelBinding::none, ChannelBinding::tls_server_end_point)
    }
}

/// RFC 5929's `tls-server-end-point`: a certificate's hash, by the function that its signature uses, or
/// SHA-256 in place of SHA-1.
fn end_point_hash(certificate: &CertificateDer<'_>) -> Option<Vec<u8>> {
    let (_, parsed) = parse_x509_certificate(certificate).ok()?;
    let is_one_of = |known: &[oid::Oid<'_>]| known.contains(&parsed.signature_algorithm.algorithm);
    if is_one_of(&[
        oid::OID_PKCS1_SHA1WITHRSA,
        oid::OID_PKCS1_SHA256WITHRSA,
        oid::OID_SIG_ECDSA_WITH_SHA256,
    ]) {
        Some(Sha256::digest(certificate).to_vec())
    } else if is_one_of(&[oid::OID_PKCS1_SHA384WITHRSA, oid::OID_SIG_ECDSA_WITH_SHA384]) {
        Some(Sha384::digest(certificate).to_vec())
    } else {
        is_one_of(&[oid::OID_PKCS1_SHA512WITHRSA, oid::OID_SIG_ECDSA_WITH_SHA512])
            .then(|| Sha512::digest(certificate).to_vec())
    }
}

impl<S: PostgresSocket> AsyncRead for TlsSocket<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl<S: PostgresSocket> AsyncWrite for TlsSocket<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
