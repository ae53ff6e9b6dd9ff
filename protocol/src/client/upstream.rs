//! Messages from a client. Whatever [`Upstream::decode`] returns is within the protocol's limits.

use glam::IVec2;
use serde::{Deserialize, Serialize};

use crate::account::{AccountRequest, Secret};
use crate::pack::{self, Elements, Named, PackError};
use crate::room::{self, ToRoom};
use crate::{Close, EntityId, Moment, Tick, VERSION};
use zonecast_maths::controller::{FULL, Intent};

/// The largest message a client may send.
pub const MAX_MESSAGE_BYTES: usize = 16 * 1024;
/// The most calls that may await their replies. It bounds the replies saved with a character.
pub const MAX_UNANSWERED: u64 = 64;
/// The most characters in a name.
pub const MAX_NAME_CHARS: usize = 24;
/// Counters stay below this, so that they are exact in JavaScript and adding to them is safe.
const MAX_COUNTER: u64 = 1 << 53;

/// A client may save up this many seconds of its rates. All that an honest one sends during a long stall
/// arrives at once.
pub const BURST_SECONDS: u32 = 10;

/// What a server takes from one connection before it closes it. `docs/operations/deploying.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ClientLimits {
    pub messages_per_second: u32,
    pub commands_per_second: u32,
    pub bytes_per_second: usize,
    pub message_bytes: usize,
    pub nesting: usize,
}

impl Default for ClientLimits {
    fn default() -> ClientLimits {
        ClientLimits {
            messages_per_second: 100,
            commands_per_second: 60,
            bytes_per_second: 32 * 1024,
            message_bytes: MAX_MESSAGE_BYTES,
            nesting: pack::MAX_DEPTH,
        }
    }
}

/// The first message.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hello {
    /// The protocol version the client speaks.
    pub version: u32,
    /// Optional features the client has.
    pub capabilities: Vec<String>,
    /// The game's own number for this version of its client.
    pub client: u32,
    /// What to call a new guest.
    pub name: Option<String>,
    /// The token of a guest or of an account.
    pub token: Option<Secret>,
    /// Which of an account's characters to play.
    pub character: Option<String>,
    /// The stream to resume, after a lost connection.
    pub stream: Option<u64>,
    /// The character that the stream is of.
    pub id: Option<EntityId>,
    /// A random secret from which a new guest's token is derived, so that a repeat gets the same guest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nonce: Option<Secret>,
}

/// What the player holds from a tick on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// Counts from 1 after each welcome.
    pub seq: u64,
    /// The tick it is meant for.
    pub tick: Tick,
    /// What is held.
    pub intent: Intent,
    /// The ability to start on that tick, by its index in the welcome.
    pub ability: Option<u8>,
}

/// What a client says it had on screen when it gave a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    /// When its own character was drawn.
    pub at: Moment,
    /// When the others were drawn.
    pub seen: Moment,
    /// The newest frame it had.
    pub frame: Tick,
}

/// How a command is delivered and answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delivery {
    /// Exactly once, with a reply that waits for the disk.
    Durable {
        /// Counts from 1 in each stream.
        seq: u64,
        /// Every call up to this one has had its reply.
        ack: u64,
    },
    /// At most once.
    Volatile {
        /// Quoted in the answer; 0 asks for none.
        reference: u32,
    },
}

/// One message from a client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Upstream {
    /// Logs in.
    Hello(Hello),
    /// Asks something of an account, in place of logging in.
    Account(Box<AccountRequest>),
    /// Counts the welcomes read on this connection. What follows is meant for the last one's map.
    Ready(u64),
    /// Asks for the time.
    Ping(u32),
    /// Steers.
    Input(Input),
    /// Asks the game for something.
    Command {
        /// Durable or volatile.
        delivery: Delivery,
        /// The game's command.
        command: Named,
        /// What was on screen.
        claim: Option<Claim>,
    },
    /// Says something to a room.
    Room(ToRoom),
}

impl Upstream {
    /// The message's bytes.
    pub fn encode(&self) -> Vec<u8> {
        match self {
            Upstream::Hello(hello) => pack::encode(&("hello", hello)),
            Upstream::Account(request) => pack::encode(&("account", request)),
            Upstream::Room(message) => message.encode(),
            Upstream::Ready(welcomes) => pack::encode(&("ready", welcomes)),
            Upstream::Ping(number) => pack::encode(&("ping", number)),
            Upstream::Input(Input { seq, tick, intent, ability }) => {
                let Intent { direction: IVec2 { x, y }, facing, jump } = intent;
                match ability {
                    None => pack::encode(&("input", seq, tick, x, y, facing, jump)),
                    Some(index) => pack::encode(&("input", seq, tick, x, y, facing, jump, index)),
                }
            }
            Upstream::Command { delivery, command, claim } => {
                let mut out = Vec::new();
                let (name, numbers) = match *delivery {
                    Delivery::Durable { seq, ack } => ("call", vec![seq, ack]),
                    Delivery::Volatile { reference } => ("send", vec![reference.into()]),
                };
                pack::put_array(&mut out, numbers.len() + 4);
                pack::put(&mut out, name);
                numbers.iter().for_each(|number| pack::put(&mut out, number));
                command.put(&mut out);
                pack::put(&mut out, &claim.map(|claim| (claim.at, claim.seen, claim.frame)));
                out
            }
        }
    }

    /// Reads a message from an untrusted client. The error is what to close its connection with.
    pub fn decode(bytes: &[u8]) -> Result<Upstream, Close> {
        Upstream::decode_within(bytes, pack::MAX_DEPTH)
    }

    /// The same, for a server that allows less nesting than the protocol does.
    pub fn decode_within(bytes: &[u8], depth: usize) -> Result<Upstream, Close> {
        let malformed = |error| match error {
            PackError::TooDeep => Close::limit(
                Close::MALFORMED,
                format!("the message is nested more than {depth} deep"),
                "limits.nesting",
            ),
            error => Close::new(Close::MALFORMED, error),
        };
        let message =
            pack::clean_within(bytes, depth).and_then(|it| parse(&it)).map_err(malformed)?;
        match &message {
            Upstream::Hello(hello) => check_hello(hello)?,
            Upstream::Account(request) => {
                check_version(request.version)?;
                request.name.as_deref().map_or(Ok(()), check_name)?;
                request.check()?;
            }
            _ => {}
        }
        Ok(message)
    }
}

fn parse(bytes: &[u8]) -> Result<Upstream, PackError> {
    let mut parts = Elements::of_array(bytes)?;
    let delivery = match parts.take("message type")? {
        "hello" => return Ok(Upstream::Hello(parts.take("hello")?)),
        "account" => return Ok(Upstream::Account(parts.take("account request")?)),
        room::MARK => return ToRoom::take(parts).map(Upstream::Room),
        "ready" => return Ok(Upstream::Ready(parts.take("count")?)),
        "ping" => return Ok(Upstream::Ping(parts.take("ping")?)),
        "input" => return parse_input(parts).map(Upstream::Input),
        "send" => Delivery::Volatile { reference: parts.take("ref")? },
        "call" => {
            let (seq, ack) = (counter(&mut parts, "seq")?, counter(&mut parts, "ack")?);
            if !(1..=MAX_UNANSWERED).contains(&seq.saturating_sub(ack)) {
                let rule = format!("seq {seq} must be 1 to {MAX_UNANSWERED} above ack {ack}");
                return Err(PackError::Shape(rule));
            }
            Delivery::Durable { seq, ack }
        }
        other => return Err(PackError::Shape(format!("unknown message type {other:?}"))),
    };
    let command = Named::take(&mut parts)?;
    let claim =
        parts.take::<Option<_>>("sight")?.map(|(at, seen, frame)| Claim { at, seen, frame });
    Ok(Upstream::Command { delivery, command, claim })
}

fn counter(parts: &mut Elements<'_>, name: &str) -> Result<u64, PackError> {
    match parts.take(name)? {
        value if value < MAX_COUNTER => Ok(value),
        value => Err(PackError::Shape(format!("{name} {value} is not below 2^53"))),
    }
}

fn parse_input(mut parts: Elements<'_>) -> Result<Input, PackError> {
    let (seq, tick) = (counter(&mut parts, "seq")?, Tick(counter(&mut parts, "tick")?));
    let direction = IVec2::new(parts.take("x")?, parts.take("y")?);
    let intent = Intent {
        direction: direction.clamp(IVec2::splat(-FULL), IVec2::splat(FULL)),
        facing: parts.take("facing")?,
        jump: parts.take("jump")?,
    };
    Ok(Input { seq, tick, intent, ability: parts.take("ability")? })
}

fn check_version(version: u32) -> Result<(), Close> {
    if version != VERSION {
        let advice = if version < VERSION { "; reload the page, or update the game" } else { "" };
        let reason = format!("this server speaks protocol {VERSION}, not {version}{advice}");
        return Err(Close::new(Close::VERSION, reason));
    }
    Ok(())
}

fn check_hello(hello: &Hello) -> Result<(), Close> {
    check_version(hello.version)?;
    if hello.stream.is_some_and(|stream| stream >= MAX_COUNTER || hello.token.is_none()) {
        return Err(Close::new(Close::MALFORMED, "a stream needs a token, and is below 2^53"));
    }
    if hello.nonce.as_ref().is_some_and(|nonce| nonce.0.len() < 32) {
        return Err(Close::new(Close::MALFORMED, "a nonce has at least 32 characters"));
    }
    hello.name.iter().chain(&hello.character).try_for_each(|name| check_name(name))
}

/// Whether text stays on its line and in its place. Line separators and direction overrides would let it
/// rearrange what is around it.
pub fn is_plain(text: &str) -> bool {
    !text.contains(|c: char| {
        c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    })
}

fn check_name(name: &str) -> Result<(), Close> {
    if name.trim().is_empty() || name.chars().count() > MAX_NAME_CHARS || !is_plain(name) {
        let reason =
            format!("a name has 1 to {MAX_NAME_CHARS} characters and no control characters");
        return Err(Close::new(Close::BAD_NAME, reason));
    }
    Ok(())
}
