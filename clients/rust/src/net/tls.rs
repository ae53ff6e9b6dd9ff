//! The client's only direct use of rustls. tokio-tungstenite does the encrypting.

/// The reason, if connecting failed in the TLS handshake.
pub(super) fn failure(error: &std::io::Error) -> Option<String> {
    Some(format!("TLS failed: {}", error.get_ref()?.downcast_ref::<rustls::Error>()?))
}
