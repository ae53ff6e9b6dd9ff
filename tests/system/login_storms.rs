//! A crowd that logs in all at once, as after a restart.

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use futures_util::{SinkExt, StreamExt};
use tokio_tungstenite::connect_async;
use tokio_tungstenite::tungstenite::Message;
use zonecast::EntityId;
use zonecast::client::{Client, Close, Options, Session, Status};
use zonecast_protocol::VERSION;
use zonecast_protocol::downstream::Downstream;
use zonecast_protocol::upstream::{Hello, Upstream};

use crate::harness::{Command, Player, Port, Server, Signal, Site, Socket, WHOLE_MACHINE, within};

const CROWD: usize = 500;
/// The most logins that a gateway has in progress.
const LOGINS: usize = 256;
/// Few see each other, so that the load is that of logging in.
const MAP: &str = "--map blank:2000 --set world.zone_size_m=500 --set view.radius_m=10";

/// What each gives to the next before the restart, so that saved state differs from new state.
fn gift(index: usize) -> u32 {
    1 + (index % CROWD % 7) as u32 * 3
}

fn gold_due(index: usize) -> u32 {
    100 - gift(index) + gift(index + CROWD - 1)
}

/// A server that is about to be killed, and who is on it.
struct Storm {
    server: Server,
    ids: Vec<EntityId>,
    client_port: Port,
    site: Site,
}

impl Storm {
    async fn start() -> (Storm, Vec<Client>) {
        let (site, client_port) = (Site::new(), Port::reserve());
        let server = site.serve(&format!("--listen {client_port} {MAP}"));
        let arrive = async |index| {
            let name = Options::guest(format!("p{index}"));
            let client = Client::connect(server.socket_url(), name).await.unwrap();
            (client.me().unwrap().id(), client)
        };
        let crowd = within("the crowd", join_all((0..CROWD).map(arrive))).await;
        let (ids, mut clients): (Vec<_>, Vec<_>) = crowd.into_iter().unzip();
        let give = async |(index, client): (usize, &mut Client)| {
            let give = Command::Give { to: ids[(index + 1) % CROWD], gold: gift(index) };
            client.request(&give).await.unwrap();
            client.until(|session| is_whole(session, ids[index], index)).await.unwrap();
        };
        within("the gifts", join_all(clients.iter_mut().enumerate().map(give))).await;
        (Storm { server, ids, client_port, site }, clients)
    }

    /// It does not wait for the new server, so the crowd is connecting before it listens.
    fn restart(&mut self) -> Instant {
        self.server.process.stop(Signal::Kill);
        self.server.process = self.site.run(&format!("serve --listen {} {MAP}", self.client_port));
        Instant::now()
    }

    /// Checks the world's ticks, as each saw them on its return, and that nobody was made twice.
    fn check(mut self, reconnections: &[Reconnection], restarted: Instant) {
        let first = reconnections.iter().min_by_key(|back| back.at).unwrap();
        let last = reconnections.iter().max_by_key(|back| back.at).unwrap();
        let (ticks, span) = (last.tick.saturating_sub(first.tick), last.at - first.at);
        println!("all {CROWD} were back {:.1?} after the restart", last.at - restarted);
        println!("the world ran {ticks} ticks in the {span:.1?} from the first to the last");
        assert!(ticks > 0, "the world stood still");

        self.server.process.stop(Signal::Terminate);
        let saved = self.site.saved_characters("data", "world.snap");
        assert_eq!(saved.len(), CROWD);
        for (index, id) in self.ids.iter().enumerate() {
            let character = &saved[&format!("p{index}")];
            assert_eq!(character["id"], id.0);
            assert_eq!(character["state"]["gold"], gold_due(index));
        }
    }
}

/// When a client was playing again.
struct Reconnection {
    at: Instant,
    tick: u64,
}

impl Reconnection {
    /// Checks that it has come back as it was saved.
    fn of(session: &Session, id: EntityId, index: usize) -> Reconnection {
        assert!(is_whole(session, id, index), "p{index} came back as {:?}", session.me());
        Reconnection { at: Instant::now(), tick: session.newest_frame().0 }
    }
}

fn is_whole(session: &Session, id: EntityId, index: usize) -> bool {
    session.me().is_some_and(|me| me.id() == id && me.get("gold") == Some(gold_due(index)))
}

#[tokio::test]
async fn a_crowd_that_backs_off_returns_after_a_restart() {
    let _alone = WHOLE_MACHINE.lock().await;
    let (mut storm, mut clients) = Storm::start().await;
    let (epoch, restarted) = (clients[0].epoch(), storm.restart());
    let come_back = async |(index, client): (usize, &mut Client)| {
        let is_back = |it: &Session| it.epoch() > epoch && it.status() == Status::Playing;
        client.until(is_back).await.unwrap();
        Reconnection::of(client, storm.ids[index], index)
    };
    let reconnections =
        within("all", join_all(clients.iter_mut().enumerate().map(come_back))).await;
    storm.check(&reconnections, restarted);
}

/// Dials again the moment it fails, until `session` is playing. Returns the socket, still open.
async fn reconnect_without_backoff(
    url: &str,
    session: &mut Session,
    refusals: &Cell<u32>,
) -> impl Sized + use<> {
    let clock = Instant::now();
    loop {
        tokio::task::yield_now().await;
        let Ok((mut socket, _)) = connect_async(url).await else { continue };
        session.opened(clock.elapsed());
        loop {
            while let Some(message) = session.poll_transmit() {
                // The next read finds out why a write failed.
                _ = socket.send(Message::binary(message)).await;
            }
            match socket.next().await {
                Some(Ok(Message::Binary(bytes))) => {
                    session.receive(&bytes, clock.elapsed()).unwrap()
                }
                Some(Ok(Message::Close(frame))) => {
                    assert_eq!(frame.map(|frame| frame.code.into()), Some(Close::BUSY));
                    refusals.set(refusals.get() + 1);
                    break;
                }
                Some(Ok(_)) => {}
                Some(Err(_)) | None => break,
            }
            if session.status() == Status::Playing {
                return socket;
            }
        }
    }
}

#[tokio::test]
async fn a_crowd_that_never_backs_off_returns_after_a_restart() {
    let _alone = WHOLE_MACHINE.lock().await;
    let (mut storm, clients) = Storm::start().await;
    let (restarted, url, refusals) = (storm.restart(), storm.server.socket_url(), Cell::new(0));
    let come_back = async |(index, client): (usize, Client)| {
        let mut session = Session::new(Options::token(client.token().unwrap()));
        drop(client);
        let socket = reconnect_without_backoff(&url, &mut session, &refusals).await;
        (Reconnection::of(&session, storm.ids[index], index), socket)
    };
    let crowd = within("all", join_all(clients.into_iter().enumerate().map(come_back))).await;
    let (reconnections, _sockets): (Vec<_>, Vec<_>) = crowd.into_iter().unzip();
    println!("{} logins were told to try again later", refusals.get());
    storm.check(&reconnections, restarted);
}

/// Opens `count` sockets, and says hello on none yet.
async fn open_sockets(gateway: &Server, count: usize) -> Vec<Socket> {
    join_all((0..count).map(|_| Socket::open(gateway))).await
}

async fn send_hello(sockets: &mut [Socket]) {
    for socket in sockets {
        socket.send(Upstream::Hello(Hello { version: VERSION, ..Hello::default() }).encode()).await;
    }
}

#[tokio::test]
async fn logins_beyond_the_limit_are_told_to_try_later_and_then_get_in() {
    let _alone = WHOLE_MACHINE.lock().await;
    let site = Site::new();
    let mut world = site.world(MAP);
    let gateway = site.gateway(&world.address, "");
    let mut ada = Player::guest(&gateway, "Ada").await;
    let mut sockets = open_sockets(&gateway, LOGINS + 40).await;

    // No login can finish while the world is frozen, so the count is exact.
    world.process.signal("STOP");
    send_hello(&mut sockets).await;
    let mut verdicts: futures_util::stream::FuturesUnordered<_> =
        sockets.iter_mut().map(Socket::login_result).collect();
    for _ in 0..40 {
        let close = verdicts.next().await.unwrap().unwrap_err();
        assert!(close.code == Close::BUSY && !close.is_final(), "{close}");
    }
    let mut late = Box::pin(Client::connect(gateway.socket_url(), Options::guest("Bo")));
    assert!(tokio::time::timeout(Duration::from_millis(300), &mut late).await.is_err());

    world.process.signal("CONT");
    assert_eq!(verdicts.collect::<Vec<_>>().await, vec![Ok(()); LOGINS]);
    let bo = within("a retried login", late).await.unwrap();
    assert_eq!(ada.give(bo.me().unwrap().id(), 1).await, 99);
    world.process.stop(Signal::Terminate);
    let export = site.export("data", "world.snap");
    assert_eq!(export.len(), LOGINS + 2, "a refused login makes no character");
}

#[tokio::test]
async fn a_crowd_that_waits_for_the_world_is_let_in_by_turns_and_keeps_its_sockets() {
    let _alone = WHOLE_MACHINE.lock().await;
    let (site, link) = (Site::new(), Port::reserve());
    let gateway = site.gateway(&link, "");
    let mut sockets = open_sockets(&gateway, LOGINS + 40).await;
    send_hello(&mut sockets).await;
    for socket in &mut sockets {
        socket.wait_for("waiting", |m| matches!(m, Downstream::Waiting).then_some(())).await;
    }

    let _world = site.world(&format!("--listen {link} {MAP}"));
    let welcome_tick = |message: Downstream| match message {
        Downstream::Welcome(welcome) => Some(welcome.tick),
        _ => None,
    };
    let welcomes = sockets.iter_mut().map(|socket| socket.wait_for("a welcome", welcome_tick));
    let mut ticks = join_all(welcomes).await;
    ticks.sort();
    assert!(ticks[0] < ticks[LOGINS], "more than {LOGINS} were let in at once");
}
