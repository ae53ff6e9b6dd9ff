//! As much of HTTP/3 as opens a session. The client's one-way streams hold only its settings and header
//! tables that it may not use, so they are left unread, and flow control bounds them.

use std::panic::AssertUnwindSafe;
use std::task::{Poll, ready};

use futures_util::FutureExt;
use quinn_proto::{Dir, StreamId};
use tokio::time::timeout;
use wtransport::VarInt;
use wtransport::proto::frame::{Frame, FrameKind};
use wtransport::proto::headers::Headers;
use wtransport::proto::session::{SessionRequest, SessionResponse};
use wtransport::proto::settings::Settings;
use wtransport::proto::stream_header::StreamHeader;
use zonecast_transport::UdpConnection;

use super::carrier::{SessionCarrier, Streams};
use crate::net::metrics::{HANDSHAKE, ORIGIN};
use crate::net::shared::Options;
use crate::net::udp::connection::channel;
use crate::net::udp::quic::QuicConnection;

/// The most that a stream may hold up to the end of its first real frame.
const MAX_OPENING_BYTES: usize = 8 * 1024;
const WRITES: &str = "a Vec accepts any write";

/// Does the handshakes, and waits for the client's stream. `None` is counted as a refusal.
pub(crate) async fn accept(mut quic: QuicConnection, options: &Options) -> Option<UdpConnection> {
    // A panic in a library's parser should cost only this connection.
    let opening = AssertUnwindSafe(open_session(&mut quic, options)).catch_unwind();
    let opened = timeout(options.limits.handshake, opening).await;
    match opened.ok().and_then(Result::ok).unwrap_or(Err(HANDSHAKE)) {
        Ok(streams) => {
            let carrier = SessionCarrier::new(quic, streams, options.key_rotation);
            Some(UdpConnection::new(channel(&options.limits), carrier))
        }
        Err(reason) => {
            options.metrics.count_refusal(reason);
            let peer = quic.state.remote_address();
            tracing::debug!(%peer, reason, "refused a WebTransport session");
            None
        }
    }
}

/// The error is the reason for the refusal.
async fn open_session(
    quic: &mut QuicConnection,
    options: &Options,
) -> Result<Streams, &'static str> {
    send_settings(quic).await.ok_or(HANDSHAKE)?;
    let (session, request) = accept_stream(quic, read_request).await.ok_or(HANDSHAKE)?;
    if request.origin().is_some_and(|origin| !options.http.is_allowed_origin(origin.as_bytes())) {
        write(quic, session, Vec::new(), &SessionResponse::forbidden().headers().generate_frame());
        quic.transmit(std::time::Instant::now());
        return Err(ORIGIN);
    }
    let response = SessionResponse::ok().headers().generate_frame();
    write(quic, session, Vec::new(), &response).ok_or(HANDSHAKE)?;
    let is_of_session =
        |frame: &Frame| frame.session_id().filter(|id| id.into_u64() == u64::from(session));
    let (channel, _) = accept_stream(quic, is_of_session).await.ok_or(HANDSHAKE)?;
    Ok(Streams { session, channel })
}

async fn send_settings(quic: &mut QuicConnection) -> Option<()> {
    let open = |quic: &mut QuicConnection| match quic.state.is_handshaking() {
        true => Poll::Pending,
        false => Poll::Ready(quic.state.streams().open(Dir::Uni)),
    };
    let (control, mut header) = (quic.until(open).await?, Vec::new());
    let settings = Settings::builder()
        .qpack_max_table_capacity(VarInt::from_u32(0))
        .qpack_blocked_streams(VarInt::from_u32(0))
        .enable_connect_protocol()
        .enable_webtransport()
        .enable_h3_datagrams()
        .webtransport_max_sessions(VarInt::from_u32(1))
        .build();
    StreamHeader::new_control().write(&mut header).expect(WRITES);
    write(quic, control, header, &settings.generate_frame())
}

/// Writes `bytes` and then a frame. `None` if the client has no room even for that.
fn write(
    quic: &mut QuicConnection,
    stream: StreamId,
    mut bytes: Vec<u8>,
    frame: &Frame,
) -> Option<()> {
    frame.write(&mut bytes).expect(WRITES);
    (quic.state.send_stream(stream).write(&bytes).ok()? == bytes.len()).then_some(())
}

fn read_request(frame: &Frame) -> Option<SessionRequest> {
    let frame = matches!(frame.kind(), FrameKind::Headers).then_some(frame)?;
    Headers::with_frame(frame).ok()?.try_into().ok()
}

/// Waits for the client's next two-way stream, and reads its first frame with `parse`.
async fn accept_stream<T>(
    quic: &mut QuicConnection,
    parse: impl Fn(&Frame) -> Option<T>,
) -> Option<(StreamId, T)> {
    let accept = |quic: &mut QuicConnection| match quic.state.streams().accept(Dir::Bi) {
        None => Poll::Pending,
        stream => Poll::Ready(stream),
    };
    let (stream, mut bytes, mut start) = (quic.until(accept).await?, Vec::new(), 0);
    let read = |quic: &mut QuicConnection| {
        // A byte at a time, so that what follows the frame stays in the stream.
        while bytes.len() < MAX_OPENING_BYTES
            && let Some(byte) = ready!(quic.read(stream, 1))
        {
            bytes.extend(byte);
            match Frame::read(&mut &bytes[start..]) {
                Ok(None) => {}
                // A browser may send one of a reserved type, to see that it is ignored.
                Ok(Some(frame)) if matches!(frame.kind(), FrameKind::Exercise(_)) => {
                    start = bytes.len()
                }
                Ok(Some(frame)) => return Poll::Ready(parse(&frame)),
                Err(_) => break,
            }
        }
        Poll::Ready(None)
    };
    Some((stream, quic.until(read).await?))
}
