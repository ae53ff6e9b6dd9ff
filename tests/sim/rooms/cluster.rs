//! A cluster's matches run on all its worlds, and outlast whatever happens to the others.

use zonecast::client::{Event, Reason};
use zonecast_protocol::cluster::LeaseId;
use zonecast_protocol::room::Cause;

use super::cluster_sim::ClusterSim;
use super::game::Order;
use crate::harness::{Setup, Who, ms, seconds};

fn cluster(worlds: usize, players: usize) -> ClusterSim {
    ClusterSim::new(Setup { worlds, gateways: 2, ..Setup::lagging(60, 10) }, players)
}

/// Three worlds with a match each, and `spare` players who are in none. The first pair plays on the world that
/// does the matchmaking.
fn three_matches(length: u32, spare: usize) -> (ClusterSim, Vec<Who>) {
    let mut play = cluster(3, 6 + spare);
    let mut players = play.players[..6].to_vec();
    play.start_matches(&players, length);
    let matchmaker = play.matchmaker();
    players.sort_by_key(|&who| play.host(who) != matchmaker);
    assert_eq!(play.host(players[0]), matchmaker);
    (play, players)
}

#[test]
fn matches_are_spread_evenly_and_a_world_that_joins_gets_the_next() {
    let mut play = cluster(4, 32);
    play.sim.machine(3).is_draining = true;
    play.sim.until(|sim| sim.cluster_state().worlds().count() == 3);
    let players = play.players.clone();
    let counts = |play: &mut ClusterSim, players: &[Who]| {
        let hosts: Vec<_> = players.iter().step_by(2).map(|&who| play.host(who)).collect();
        [0, 1, 2, 3].map(|world| hosts.iter().filter(|&&host| host == world).count())
    };
    play.start_matches(&players[..24], 300);
    assert_eq!(counts(&mut play, &players[..24]), [4, 4, 4, 0]);
    play.sim.machine(3).is_up = true;
    play.run(seconds(4));
    play.start_matches(&players[24..], 30);
    println!("matches on each world: {:?}", counts(&mut play, &players));
    assert_eq!(counts(&mut play, &players), [4; 4]);
    play.assert_paid_once(&players);
}

#[test]
fn a_drained_world_finishes_and_records_its_matches_and_is_given_no_more() {
    let (mut play, mut players) = three_matches(200, 8);
    let (host, others) = (play.host(players[2]), play.players[6..].to_vec());
    play.sim.machine(host).is_draining = true;
    play.run(seconds(1));
    play.start_matches(&others, 400);
    assert!(others.iter().all(|&who| play.host(who) != host));
    let waited = play.until(|play| play.sim.cluster_state().worlds().count() == 2);
    println!("the drain waited {waited:?} more for its match");
    assert_eq!(play.frame(players[2]), 200);
    players.extend(others);
    play.assert_paid_once(&players);
    assert_eq!(play.sim.matches.len(), 7);
}

#[test]
fn the_last_world_finishes_its_matches_too() {
    let mut play = cluster(1, 2);
    let players = play.players.clone();
    play.start_matches(&players, 200);
    play.sim.machine(0).is_draining = true;
    play.until(|play| play.sim.cluster_state().worlds().count() == 0);
    assert_eq!(play.frame(players[0]), 200);
    play.sim.machine(0).is_up = true;
    play.assert_paid_once(&players);
}

#[test]
fn a_match_that_outlasts_the_drain_is_refunded_and_recorded_as_far_as_it_went() {
    let mut play = cluster(2, 2);
    let players = play.players.clone();
    play.start_matches(&players, 5_000);
    let host = play.host(players[0]);
    play.sim.machine(host).is_draining = true;
    assert_eq!(play.finish(&players), vec![(Reason::Interrupted, "refund".into()); 2]);
    let [recording] = &play.sim.matches[..] else { panic!("{} matches", play.sim.matches.len()) };
    assert!(recording.reason == Reason::Interrupted && recording.frames.frames > 1_700);
    zonecast_rooms::verify(recording, &play.sim.setup.rooms[0]).unwrap();
}

#[test]
fn queues_invitations_and_other_worlds_matches_outlast_the_drain_or_death_of_the_matchmaker() {
    for is_killed in [false, true] {
        let (mut play, mut players) = three_matches(300, 4);
        let [queued, rival, host, guest] = play.players[6..] else { unreachable!() };
        let (host_id, guest_id) = (play.sim.id(host), play.sim.id(guest));
        play.sim[queued].call(&Order::Queue { bracket: 9, length: 30 });
        play.sim[host].call(&Order::Invite(vec![guest_id]));
        play.until(|play| play.sim[queued].room().and(play.sim[host].room()).is_some());
        let matchmaker = play.matchmaker();
        play.sim.machine(matchmaker).is_draining = true;
        is_killed.then(|| play.sim.machine(matchmaker).kill());
        play.run(seconds(6));
        assert_ne!(play.matchmaker(), matchmaker);

        // The new one knows who is in a match.
        play.sim[players[2]].call(&Order::Watch(host_id));
        play.sim[rival].call(&Order::Queue { bracket: 9, length: 30 });
        play.sim[guest].call(&Order::Accept(host_id));
        play.until(|play| play.sim.count(players[2], &Event::Rejected(Cause::AlreadyBooked)) == 1);
        if is_killed {
            let lost: Vec<_> = players.drain(..2).collect();
            assert_eq!(play.finish(&lost), vec![(Reason::Interrupted, "refund".into()); 2]);
        }
        players.extend([queued, rival, host, guest]);
        play.assert_paid_once(&players);
    }
}

#[test]
fn the_death_of_a_host_refunds_its_matches_once_and_frees_their_players_and_spectators() {
    let (mut play, mut players) = three_matches(300, 1);
    let (lost, spectator): (Vec<_>, _) = (players.drain(2..4).collect(), play.players[6]);
    let (host, id) = (play.host(lost[0]), play.sim.id(lost[0]));
    play.sim[spectator].call(&Order::Watch(id));
    play.until(|play| play.is_playing(spectator));
    play.sim.machine(host).kill();
    let told = play.until(|play| {
        [lost[0], lost[1], spectator].map(|who| play.sim.reason(who))
            == [Some(Reason::Interrupted); 3]
    });
    println!("its players were told after {told:?}");
    play.start_matches(&lost, 30);
    play.assert_paid_once(&players);
    let mut mail: Vec<_> = play.finish(&lost).into_iter().map(|(_, mail)| mail).collect();
    mail.sort();
    assert_eq!(mail, ["refund lost", "refund won"]);
}

#[test]
fn a_match_that_is_sent_to_a_dead_world_is_played_on_another() {
    let mut play = cluster(4, 8);
    let late = play.players[6..].to_vec();
    let homes: Vec<_> = late.iter().flat_map(|&who| play.sim.hosts_of(play.sim.id(who))).collect();
    let dead = (2..4).find(|&it| it != play.matchmaker() && !homes.contains(&it)).unwrap();
    // With a match on each of the worlds before it, it is next.
    let mut players = play.players[..2 * dead].to_vec();
    play.start_matches(&players, 200);
    play.sim.machine(dead).kill();
    late.iter().for_each(|&who| _ = play.sim[who].call(&Order::Queue { bracket: 9, length: 30 }));
    play.until(|play| {
        let mut hosts = play.sim.disk.envelopes.values().filter_map(|it| it.match_host());
        hosts.any(|host| {
            usize::from(host) == dead && play.sim.holder(LeaseId::of_match_host(host)).is_none()
        })
    });
    players.extend(late);
    play.assert_paid_once(&players);
}

#[test]
fn a_player_watches_leaves_and_books_again_across_worlds() {
    let (mut play, players) = three_matches(600, 1);
    let (watcher, quitter) = (play.players[6], players[4]);
    for watched in [players[2], players[0]] {
        let id = play.sim.id(watched);
        play.sim[watcher].call(&Order::Watch(id));
        let name = |play: &ClusterSim, who: Who| Some(play.sim[who].room()?.id()?.to_owned());
        play.until(|play| name(play, watcher) == name(play, watched) && play.is_playing(watcher));
    }
    // One leaves by its client and the other by its character, and neither waits before it books.
    play.sim[watcher].leave_room();
    play.sim[watcher].call(&Order::Queue { bracket: 7, length: 30 });
    play.sim[quitter].call(&Order::Switch(7));
    play.until(|play| play.sim.mail(quitter).len() == 2);
    play.assert_paid_once(&players[..4]);
    let mut mail = [watcher, quitter, players[5]].map(|who| play.sim.mail(who).join(" "));
    mail.sort();
    assert!(mail == ["fled lost", "won", "won"] || mail == ["fled won", "lost", "won"], "{mail:?}");
}

#[test]
fn a_booking_that_is_made_the_moment_that_a_match_ends_is_not_turned_away() {
    let setup = Setup { worlds: 3, gateways: 2, disk_delay: ms(60), ..Setup::default() };
    let mut play = ClusterSim::new(setup, 6);
    let players = play.players.clone();
    for round in 1..=8 {
        play.start_matches(&players, 20 + round);
        play.until(|play| players.iter().all(|&who| !play.is_playing(who)));
    }
    let outcomes = play.finish(&players);
    assert!(
        outcomes.iter().all(|(_, mail)| mail.split(' ').count() == 8 && !mail.contains("refund"))
    );
}

#[test]
fn a_player_who_reconnects_is_offered_its_match_or_told_how_it_ended() {
    let (mut play, players) = three_matches(200, 0);
    play.sim.restart_gateway(0);
    play.sim.cut_link(1);
    play.until(|play| players.iter().all(|&who| play.frame(who) > 100));
    let absent = players[2];
    play.sim.log_out(absent);
    play.until(|play| play.sim.reason(players[3]).is_some());
    play.run(seconds(3));
    let mut back = players.clone();
    back[2] = play.sim.twin(absent);
    play.assert_paid_once(&back);
    let room = play.sim[back[2]].room().unwrap();
    assert_eq!(
        (room.seat(), room.id()),
        (play.sim[absent].room().unwrap().seat(), play.sim[players[3]].room().unwrap().id())
    );

    play.sim[players[3]].fetch_recording();
    play.until(|play| play.sim[players[3]].room().unwrap().recording().is_some());
}
