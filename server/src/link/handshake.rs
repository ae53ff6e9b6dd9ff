//! Opening a link. Each end proves the secret without sending it, the gateway first, so a stranger
//! who connects to a world learns nothing.

use anyhow::{Context, Result, bail};
use subtle::ConstantTimeEq;
use tokio::net::TcpStream;
use tokio::time::timeout;
use zonecast_protocol::link::{Challenge, Handshake, LINK_VERSION, proof};

use super::encryption;
use super::framing::{Reader, TIMEOUT, Writer, rejoin, split};
use super::secret::secret_or_local;

/// The other end answered, and trying again will not change its answer.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.escape_debug())]
pub(crate) struct LinkRefused(pub String);

const WRONG_SECRET: &str = "the two ends of the link do not have the same `link.secret`. Without that \
    setting, only processes with the same user and home directory do";

fn challenge() -> Result<Challenge> {
    let mut bytes = Challenge::default();
    getrandom::fill(&mut bytes)?;
    Ok(bytes)
}

async fn read_from_world(reader: &mut Reader) -> Result<Challenge> {
    match reader.next().await.context("it does not answer like a world: is this its link port?")? {
        Handshake::Challenge(bytes) | Handshake::Proof(bytes) => Ok(bytes),
        Handshake::Refused(reason) => Err(LinkRefused(reason).into()),
        Handshake::Hello(..) => bail!("it is not a world"),
    }
}

/// Proves the secret, and checks that the other end does.
async fn exchange_proofs(
    (reader, writer): (&mut Reader, &mut Writer),
    secret: &str,
    is_gateway: bool,
    challenges: [Challenge; 2],
) -> Result<()> {
    let [gateway, world] = ["gateway", "world"].map(|role| proof(secret, role, challenges));
    if is_gateway {
        writer.write(&Handshake::Proof(gateway), true).await?;
        let is_right = bool::from(read_from_world(reader).await?.ct_eq(&world));
        return is_right.then_some(()).ok_or_else(|| LinkRefused(WRONG_SECRET.into()).into());
    }
    let Handshake::Proof(answer) = reader.next().await? else { bail!("it is not a gateway") };
    if !bool::from(answer.ct_eq(&gateway)) {
        return refuse(writer, WRONG_SECRET.into()).await;
    }
    writer.write(&Handshake::Proof(world), true).await
}

/// The rest of the handshake, once both challenges are known. Only the end that calls has a `caller`.
async fn secure(
    (mut reader, mut writer): (Reader, Writer),
    secret: Option<&str>,
    caller: Option<&str>,
    challenges: [Challenge; 2],
) -> Result<(Reader, Writer)> {
    let (secret, is_gateway) = (secret_or_local(secret)?, caller.is_some());
    exchange_proofs((&mut reader, &mut writer), secret, is_gateway, challenges).await?;
    let encrypted = encryption::start(rejoin(reader, writer), caller);
    let (stream, binding) = timeout(TIMEOUT, encrypted).await.context("it went silent")??;
    let (mut reader, mut writer) = split(stream);
    // Someone in the middle could have passed the first proofs on. These hold for this session alone.
    exchange_proofs((&mut reader, &mut writer), secret, is_gateway, binding).await?;
    reader.allow_large_messages();
    Ok((reader, writer))
}

/// The side that dials, which may also be another world.
pub(super) async fn connect(
    stream: TcpStream,
    secret: Option<&str>,
    caller: &str,
) -> Result<(Reader, Writer)> {
    stream.set_nodelay(true)?;
    let ((mut reader, mut writer), ours) = (split(stream), challenge()?);
    writer.write(&Handshake::Hello(LINK_VERSION, ours), true).await?;
    let challenges = [ours, read_from_world(&mut reader).await?];
    secure((reader, writer), secret, Some(caller), challenges).await
}

/// The world's side.
pub(crate) async fn accept(stream: TcpStream, secret: Option<&str>) -> Result<(Reader, Writer)> {
    stream.set_nodelay(true)?;
    let (mut reader, mut writer) = split(stream);
    let hello = reader.next().await.context("it is not a gateway")?;
    let Handshake::Hello(version, theirs) = hello else { bail!("it is not a gateway") };
    if version != LINK_VERSION {
        let reason =
            format!("the world has link version {LINK_VERSION}, and the gateway {version}");
        return refuse(&mut writer, reason).await;
    }
    let challenges = [theirs, challenge()?];
    writer.write(&Handshake::Challenge(challenges[1]), true).await?;
    secure((reader, writer), secret, None, challenges).await
}

async fn refuse<T>(writer: &mut Writer, reason: String) -> Result<T> {
    writer.write(&Handshake::Refused(reason.clone()), true).await?;
    Err(LinkRefused(reason).into())
}
