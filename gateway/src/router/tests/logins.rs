//! A session's requests reach the right world, and one that is lost starts again on the same socket.

use zonecast_protocol::close::Close;
use zonecast_protocol::link::WorkerStatus;
use zonecast_protocol::room::{FromRoom, LobbyMessage, MatchOffer, Pace, ToRoom};

use super::*;

fn numbered(rig: &mut Rig) -> Vec<(ClusterNodeId, u64)> {
    let number =
        |(node, it)| if let ToWorld::Numbered(n, ..) = it { Some((node, n)) } else { None };
    rig.sent.drain(..).filter_map(number).collect()
}

#[test]
fn a_login_waits_for_the_global_shard_and_goes_to_the_last_to_gain_them() {
    let mut rig = Rig::new();
    rig.roles(A, false, false);
    rig.hello();
    rig.steps(100);
    assert_eq!((rig.told(), rig.asked(is_join)), (vec![], vec![]));
    rig.roles(B, true, false);
    assert_eq!(rig.asked(is_join), [B]);

    // A slow link's stale claim must not hide the true one for good.
    for (claims, holder) in [(true, A), (false, B)] {
        rig.roles(A, claims, false);
        rig.router.receive_from_worker(ToWorld::Status(WorkerStatus::default()), rig.now);
        rig.settle();
        assert_eq!(rig.sent.pop(), Some((holder, ToWorld::Status(WorkerStatus::default()))));
    }
}

#[test]
fn logins_past_the_bound_are_turned_away_while_nobody_has_the_global_shard() {
    let mut rig = Rig::new();
    rig.hello();
    let Some((_, ToWorld::Session(_, action))) = rig.sent.pop() else { panic!() };
    rig.roles(A, false, false);
    for session in (1000..).map(SessionId).take(sessions::MAX_UNSENT) {
        rig.router.receive_from_worker(ToWorld::Session(session, action.clone()), rig.now);
    }
    rig.steps(15);
    assert_eq!(rig.told(), [Told::Waiting, Told::Closed(Close::BUSY)]);
}

#[test]
fn an_unanswered_login_is_tried_again_after_three_seconds_and_no_sooner() {
    let mut rig = Rig::new();
    rig.hello();
    rig.steps(59);
    assert_eq!(rig.asked(is_join), [A]);
    rig.steps(4);
    assert_eq!((rig.asked(is_leave), rig.asked(is_join)), (WORLDS.into(), vec![A]));
}

#[test]
fn a_login_whose_global_shard_have_gone_is_tried_again_unless_its_answer_is_on_the_way() {
    for is_answered in [false, true] {
        let mut rig = Rig::new();
        rig.hello();
        rig.unlink(A);
        rig.roles(B, true, false);
        rig.steps(5);
        if is_answered {
            rig.attach(C);
        }
        rig.steps(10);
        assert_eq!(rig.asked(is_join), if is_answered { vec![A] } else { vec![A, B] });
    }
}

#[test]
fn the_next_world_is_sent_what_the_last_did_not_take() {
    let mut rig = Rig::playing();
    (1..=3).for_each(|seq| rig.input(seq));
    rig.say(A, [located(2, 0, 1), Private::HandedOff(zone(3))]);
    rig.step();
    rig.input(4);
    assert_eq!(numbered(&mut rig), [(A, 1), (A, 2), (A, 3)]);
    rig.say(B, [located(3, 1, 2)]);
    rig.step();
    rig.input(5);
    assert_eq!(numbered(&mut rig), [(B, 3), (B, 4), (B, 5)]);
}

#[test]
fn a_session_restarts_rather_than_skip_a_request() {
    for (taken, told) in [(1, vec![]), (0, vec![Told::Waiting])] {
        let mut rig = Rig::playing();
        (0..=session::RECENT as u64).for_each(|seq| rig.input(seq + 1));
        rig.say(B, [located(2, 1, taken)]);
        rig.step();
        assert_eq!(rig.told(), told);
    }
}

#[test]
fn a_character_that_never_arrives_or_whose_last_world_never_finishes_restarts() {
    for (node, update) in [(A, Private::HandedOff(zone(2))), (B, located(2, 1, 0))] {
        let mut rig = Rig::playing();
        rig.say(node, [update]);
        rig.steps(55);
        assert_eq!(rig.told(), []);
        rig.steps(10);
        assert_eq!(rig.told(), [Told::Waiting]);
    }
}

#[test]
fn losing_another_world_disturbs_nobody() {
    let mut rig = Rig::playing();
    [B, C].into_iter().for_each(|node| rig.unlink(node));
    rig.steps(100);
    assert_eq!((rig.told(), rig.gone()), (vec![], vec![]));
}

#[test]
fn a_leave_follows_the_character_wherever_it_turns_up() {
    let mut rig = Rig::playing();
    rig.gateway.disconnect(CLIENT);
    rig.settle();
    assert_eq!(rig.asked(is_leave), WORLDS);
    rig.say(B, [located(2, 1, 0)]);
    rig.step();
    assert_eq!(rig.asked(is_leave), [B]);
}

#[test]
fn any_world_can_close_a_session() {
    let mut rig = Rig::playing();
    rig.say(B, [Private::Closed(Close::new(Close::KICKED, ""))]);
    rig.step();
    assert_eq!(
        (rig.told(), rig.asked(is_leave)),
        (vec![Told::Closed(Close::KICKED)], WORLDS.into())
    );
}

#[test]
fn a_world_that_is_linked_hears_who_is_here() {
    let is_here =
        |it: &SessionMessage| matches!(it, SessionMessage::Room(LobbyMessage::LoggedIn(ME, _)));
    let mut rig = Rig::playing();
    rig.roles(C, true, true);
    assert_eq!(rig.asked(is_here), []);
    rig.link(B, 1);
    assert_eq!(rig.asked(is_here), [B]);
}

#[test]
fn a_message_for_the_rooms_goes_to_matchmaking_or_to_the_world_that_runs_the_match() {
    let mut rig = Rig::new();
    rig.hello();
    let Some(&(_, ToWorld::Session(session, _))) = rig.sent.last() else { panic!("no login") };
    rig.attach(A);
    rig.publish(A, 1, [present(ME, 1, 0)]);
    rig.durable(A);
    rig.steps(2);
    let is_room = |it: &SessionMessage| matches!(it, SessionMessage::Room(_));
    assert_eq!(rig.asked(is_room), WORLDS);

    let (id, room, pace, players, seat) =
        (format!("{B}-1"), "pit".into(), Pace::Turns, vec![], None);
    let offer = MatchOffer { id, room, pace, frame_rate: 0, check_every: 0, players, seat };
    let offer = zonecast_protocol::Raw::new(&FromRoom::Offer(offer.into()).encode());
    rig.send_from(B, ToGateway::Rooms(vec![(session, offer)]));
    for (message, worlds) in [
        (ToRoom::Played(1), vec![B]),
        (ToRoom::Seen, vec![C]),
        (ToRoom::Leave, vec![C, B]),
        (ToRoom::Recording(format!("{A}-7")), vec![A]),
        (ToRoom::Recording("999-7".into()), vec![C]),
    ] {
        rig.receive(Upstream::Room(message));
        assert_eq!(rig.asked(is_room), worlds);
    }
}

#[test]
fn a_new_era_starts_everyone_over_and_a_past_one_is_ignored() {
    let mut rig = Rig::playing();
    rig.link(B, 2);
    rig.link(A, 1);
    assert_eq!(rig.switched, [RouterOutput::Detached, RouterOutput::Attached(world_info(2))]);
    assert_eq!(WORLDS.map(|node| rig.router.is_linked(node)), [false, true, false]);
    rig.end(B, Tick(5));
    assert!(matches!(
        rig.switched.pop(),
        Some(RouterOutput::WorldUpdate(WorldUpdate::End { tick: Tick(5), .. }))
    ));
    rig.unlink(B);
    assert_eq!(
        (rig.switched.pop(), rig.told()),
        (Some(RouterOutput::Detached), vec![Told::Waiting, Told::Waiting])
    );
}
