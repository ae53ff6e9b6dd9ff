//! Opening a link. Each end proves the secret without sending it, the gateway first, so a stranger
//! who connects to a world learns nothing. Having no secret counts as having the empty one.

use anyhow::{Context, Result, bail};
use subtle::ConstantTimeEq;
use zonecast_protocol::link::{Challenge, Handshake, LINK_VERSION, proof};

use super::{Reader, Writer};

/// The other end answered, and trying again will not change its answer.
#[derive(Debug)]
pub(super) struct Refusal(pub String);

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.escape_debug().fmt(f)
    }
}

impl std::error::Error for Refusal {}

const WRONG_SECRET: &str = "the world and the gateway do not have the same `link.secret`";

fn challenge() -> Result<Challenge> {
    let mut bytes = Challenge::default();
    getrandom::fill(&mut bytes)?;
    Ok(bytes)
}

async fn from_world(reader: &mut Reader) -> Result<Challenge> {
    match reader.next().await.context("it does not answer like a world: is this its link port?")? {
        Handshake::Challenge(bytes) | Handshake::Proof(bytes) => Ok(bytes),
        Handshake::Refused(reason) => Err(Refusal(reason).into()),
        Handshake::Hello(..) => bail!("it is not a world"),
    }
}

pub(super) async fn as_gateway(
    reader: &mut Reader,
    writer: &mut Writer,
    secret: &str,
) -> Result<()> {
    let ours = challenge()?;
    writer.write(&Handshake::Hello(LINK_VERSION, ours), true).await?;
    let challenges = [ours, from_world(reader).await?];
    writer.write(&Handshake::Proof(proof(secret, "gateway", challenges)), true).await?;
    if !bool::from(from_world(reader).await?.ct_eq(&proof(secret, "world", challenges))) {
        return Err(Refusal(WRONG_SECRET.into()).into());
    }
    reader.trust();
    Ok(())
}

pub(super) async fn as_world(reader: &mut Reader, writer: &mut Writer, secret: &str) -> Result<()> {
    let hello = reader.next().await.context("it is not a gateway")?;
    let Handshake::Hello(version, theirs) = hello else { bail!("it is not a gateway") };
    if version != LINK_VERSION {
        return refuse(
            writer,
            format!("the world has link version {LINK_VERSION}, and the gateway {version}"),
        )
        .await;
    }
    let challenges = [theirs, challenge()?];
    writer.write(&Handshake::Challenge(challenges[1]), true).await?;
    let Handshake::Proof(answer) = reader.next().await? else { bail!("it is not a gateway") };
    if !bool::from(answer.ct_eq(&proof(secret, "gateway", challenges))) {
        return refuse(writer, WRONG_SECRET.into()).await;
    }
    reader.trust();
    writer.write(&Handshake::Proof(proof(secret, "world", challenges)), true).await
}

async fn refuse(writer: &mut Writer, reason: String) -> Result<()> {
    writer.write(&Handshake::Refused(reason.clone()), true).await?;
    Err(Refusal(reason).into())
}
