//! Nothing is acknowledged that could still be lost.

use zonecast_protocol::account::Profile;
use zonecast_protocol::close::Close;

use super::*;

fn profile() -> Private {
    Private::Profile { profile: Profile::default(), took_token: false }
}

#[test]
fn a_reply_waits_for_the_disk_of_its_own_world_and_no_other() {
    let mut rig = Rig::playing();
    rig.durable(A);
    rig.say(A, [reply(1), Private::Answer(9, Ok(Raw::nil()))]);
    rig.step();
    [B, C].into_iter().for_each(|node| rig.durable(node));
    rig.steps(200);
    assert_eq!(rig.told(), [Told::Answer(9)]);

    rig.running = vec![A];
    rig.durable(A);
    rig.say(A, [reply(2)]);
    rig.steps(5);
    assert_eq!(rig.told(), [Told::Reply(1)]);
}

#[test]
fn a_saved_reply_does_not_let_out_an_unsaved_one_that_came_with_it() {
    let mut rig = Rig::playing();
    rig.running = vec![B, C];
    rig.steps(2);
    let now = rig.tick;
    for (seq, tick) in [(1, now.back(2)), (2, now.back(1))] {
        rig.tick = tick;
        rig.say(A, [reply(seq)]);
        rig.end(A, tick);
    }
    rig.tick = now;
    rig.send_from(A, ToGateway::WorldUpdate(WorldUpdate::Durable(now.back(2))));
    rig.steps(3);
    assert!(!rig.told.contains(&Told::Reply(2)));
    rig.durable(A);
    rig.step();
    assert_eq!(rig.told(), [Told::Reply(1), Told::Reply(2)]);
}

#[test]
fn a_world_that_saves_its_replies_with_a_handoff_can_leave_at_once() {
    let mut rig = Rig::playing();
    rig.say(A, [reply(1), Private::HandedOff(zone(2))]);
    rig.step();
    rig.durable(A);
    rig.unlink(A);
    rig.publish(B, 2, [present(ME, 2, 0)]);
    rig.say(B, [reply(2), located(2, 1, 0)]);
    rig.steps(5);
    assert_eq!(rig.told(), [Told::Reply(1)]);
}

#[test]
fn arriving_in_another_world_does_not_prove_the_last_ones_replies() {
    let mut rig = Rig::playing();
    rig.say(A, [reply(1), Private::HandedOff(zone(2))]);
    rig.step();
    rig.publish(B, 2, [present(ME, 2, 0)]);
    rig.say(B, [located(2, 1, 0)]);
    rig.steps(5);
    assert_eq!(rig.told(), []);
    rig.unlink(A);
    assert_eq!(rig.told(), [Told::Waiting]);
}

#[test]
fn a_session_starts_again_if_a_second_world_takes_up_the_same_handoff() {
    for has_moved_on in [false, true] {
        let mut rig = Rig::playing();
        rig.say(A, [Private::HandedOff(zone(2))]);
        rig.step();
        rig.say(B, [located(2, 1, 0)]);
        rig.say(B, has_moved_on.then(|| Private::HandedOff(zone(1))));
        rig.step();
        assert_eq!(rig.told(), []);
        rig.say(C, [located(2, 1, 0)]);
        rig.step();
        assert_eq!(rig.told(), [Told::Waiting]);
        assert!(
            has_moved_on || rig.asked(is_leave).contains(&B),
            "either may be the one that lives"
        );
    }
}

#[test]
fn a_saved_reply_of_a_world_that_has_gone_outwaits_any_stall_of_an_earlier_one() {
    let mut rig = Rig::playing();
    rig.say(A, [reply(1), Private::HandedOff(zone(2))]);
    rig.say(B, [located(2, 1, 0), reply(2), Private::HandedOff(zone(3))]);
    rig.publish(C, 3, [present(ME, 3, 0)]);
    rig.say(C, [located(3, 2, 0)]);
    rig.step();
    rig.durable(B);
    rig.unlink(B);
    for node in (100..1_123).map(ClusterNodeId) {
        rig.link(node, 1);
        rig.durable(node);
        rig.unlink(node);
    }
    rig.steps(20_000);
    assert_eq!(rig.told(), []);
    rig.durable(A);
    rig.step();
    assert_eq!(rig.told(), [Told::Reply(1), Told::Reply(2)]);
}

#[test]
fn a_dead_worlds_unsaved_reply_is_never_heard() {
    let mut rig = Rig::playing();
    rig.say(A, [reply(1)]);
    rig.step();
    rig.unlink(A);
    rig.roles(B, true, false);
    rig.attach(B);
    rig.publish(B, 1, [present(ME, 1, 0)]);
    rig.durable(B);
    rig.steps(5);
    assert_eq!(rig.told(), [Told::Waiting, Told::Welcome]);
}

#[test]
fn a_welcome_waits_for_the_disk_and_the_character_and_loses_nothing_meanwhile() {
    for saves_first in [false, true] {
        let mut rig = Rig::new();
        rig.hello();
        rig.attach(B);
        rig.say(B, [Private::Groups(vec!["smiths".into()]), own(rig.tick, 2)]);
        rig.publish(C, 7, [event(Audience::Player(ME))]);
        for saves in [saves_first, !saves_first] {
            assert_eq!(rig.told(), []);
            match saves {
                true => rig.durable(B),
                false => rig.publish(B, 1, [present(ME, 1, 0)]),
            }
            rig.steps(3);
        }
        assert_eq!((rig.told(), rig.body), (vec![Told::Welcome, Told::Event], Some(middle(2))));
        rig.publish(C, 7, [event(Audience::Group("smiths".into()))]);
        rig.step();
        assert_eq!(rig.told(), [Told::Event]);
    }
}

#[test]
fn a_auth_request_is_answered_once_saved_even_if_its_world_then_leaves_at_once() {
    let mut rig = Rig::new();
    rig.auth_request();
    rig.say(A, [profile()]);
    rig.step();
    rig.roles(A, false, false);
    rig.steps(20);
    assert_eq!(rig.told(), []);
    rig.durable(A);
    rig.unlink(A);
    rig.step();
    assert_eq!(rig.told(), [Told::Account, Told::Closed(Close::DONE)]);
    assert_eq!(rig.asked(is_leave), []);
}

#[test]
fn a_auth_request_that_may_not_have_been_saved_is_closed_unanswered() {
    let mut rig = Rig::new();
    rig.auth_request();
    rig.say(A, [profile()]);
    rig.step();
    rig.unlink(A);
    assert_eq!(rig.told(), [Told::Closed(Close::STOPPING)]);
}

#[test]
fn news_that_cannot_be_told_does_not_pile_up() {
    let mut rig = Rig::playing();
    rig.say(B, (1..=session::MAX_HELD as u64).map(reply).chain([located(2, 1, 0)]));
    rig.step();
    assert_eq!(rig.told(), [Told::Waiting]);
}
