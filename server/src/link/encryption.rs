//! TLS 1.3 for a link, with no certificate to manage. The world's key is made on the spot and says
//! nothing of who it is. The ends then prove the secret against a value that only the two ends of this
//! very session can know, as in RFC 9266, so a session with anyone in the middle fails.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use ring::rand::SystemRandom;
use ring::signature::Ed25519KeyPair;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::TLS13;
use rustls::{
    ClientConfig, ConnectionCommon, DigitallySignedStruct, Error, ServerConfig, SignatureScheme,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};
use zonecast_protocol::link::Challenge;

use super::framing::LinkStream;

/// Returns the encrypted stream, and the value to prove the secret against. The end that calls gives a
/// `caller`, which goes in the clear as the server's name, so that a packet capture tells links apart.
pub(super) async fn start(
    stream: Box<dyn LinkStream>,
    caller: Option<&str>,
) -> Result<(Box<dyn LinkStream>, [Challenge; 2])> {
    let provider = zonecast_gateway::net::crypto_provider();
    if let Some(caller) = caller {
        let config = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&TLS13])?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(AcceptAnyCertificate))
            .with_no_client_auth();
        let connector = TlsConnector::from(Arc::new(config));
        let stream = connector.connect(caller.to_owned().try_into()?, stream).await?;
        let binding = binding(stream.get_ref().1)?;
        return Ok((Box::new(stream), binding));
    }
    let key = Ed25519KeyPair::generate_pkcs8(&SystemRandom::new())
        .map_err(|_| anyhow!("the operating system supplies no random bytes"))?;
    let key = PrivatePkcs8KeyDer::from(key.as_ref().to_vec());
    let key = provider.key_provider.load_private_key(key.into())?;
    let identity = CertifiedKey::new(vec![b"world".to_vec().into()], key);
    let config = ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&TLS13])?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
    let stream = TlsAcceptor::from(Arc::new(config)).accept(stream).await?;
    let binding = binding(stream.get_ref().1)?;
    Ok((Box::new(stream), binding))
}

fn binding<Side>(session: &ConnectionCommon<Side>) -> Result<[Challenge; 2]> {
    let mut binding = [Challenge::default(); 2];
    session.export_keying_material(binding.as_flattened_mut(), b"EXPORTER-zonecast-link", None)?;
    Ok(binding)
}

/// Leaves the question of who the world is to the proof of the secret.
#[derive(Debug)]
struct AcceptAnyCertificate;

impl ServerCertVerifier for AcceptAnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(Error::General("the link is TLS 1.3 only".into()))
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        vec![SignatureScheme::ED25519]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn session() -> [[Challenge; 2]; 2] {
        let (near, far) = tokio::io::duplex(1 << 16);
        let ends =
            tokio::try_join!(start(Box::new(near), Some("gateway")), start(Box::new(far), None));
        let (gateway, world) = ends.unwrap();
        [gateway.1, world.1]
    }

    #[tokio::test]
    async fn the_two_ends_of_a_session_have_one_binding_and_no_other_session_has_it() {
        let ([gateway, world], [other, _]) = (session().await, session().await);
        assert!(gateway == world && gateway != other);
    }
}
