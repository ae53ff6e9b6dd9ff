//! Entities neither linger nor flicker.

use super::*;

/// A wolf is in zone 2, which is `B`'s.
fn with_wolf() -> Rig {
    let mut rig = Rig::playing();
    rig.publish(B, 2, [present(WOLF, 1, 5)]);
    rig.steps(5);
    rig
}

#[test]
fn a_drained_worlds_entities_stay_on_screen_until_the_next_has_them() {
    let mut rig = with_wolf();
    rig.publish(B, 2, [Change::Left(WOLF, zone(2))]);
    rig.step();
    rig.unlink(B);
    rig.steps(10);
    rig.publish(C, 2, [present(WOLF, 1, 6)]);
    rig.steps(100);
    assert_eq!((rig.gone(), rig.fields), (vec![], vec![Raw::of(&5), Raw::of(&6)]));
}

#[test]
fn the_last_worlds_late_word_does_not_undo_the_nexts() {
    let mut rig = with_wolf();
    let left_at = rig.tick;
    rig.running = vec![A, C];
    rig.steps(2);
    rig.publish(C, 0, [present(WOLF, 1, 7)]);
    rig.step();
    let changes =
        [present(WOLF, 1, 6), Change::Field(WOLF, 0, Raw::of(&6)), Change::Left(WOLF, zone(0))];
    rig.publish_on(left_at, B, 2, changes);
    rig.end(B, left_at);
    rig.unlink(B);
    rig.steps(100);
    assert_eq!((rig.gone(), rig.fields), (vec![], vec![Raw::of(&5), Raw::of(&7)]));
}

#[test]
fn a_slow_link_does_not_bring_back_the_dead() {
    let mut rig = Rig::playing();
    let born_at = rig.tick;
    rig.running = vec![A, C];
    rig.steps(2);
    rig.publish(C, 0, [present(WOLF, 1, 7), Change::Gone(WOLF)]);
    rig.steps(2);
    rig.publish_on(born_at, B, 2, [present(WOLF, 1, 6), Change::Left(WOLF, zone(0))]);
    rig.end(B, born_at);
    rig.steps(10);
    assert_eq!(rig.fields, []);
}

#[test]
fn an_entity_is_gone_when_nobody_speaks_for_it() {
    type Cause = fn(&mut Rig);
    let causes: [(Cause, usize); 4] = [
        (|rig| rig.publish(B, 2, [Change::Left(WOLF, zone(3))]), 1),
        (|rig| rig.unlink(B), 1),
        (|rig| rig.publish(B, 2, [Change::Left(WOLF, zone(1))]), 24),
        (|rig| rig.say(A, [located(0, 0, 0)]), 64),
    ];
    for (cause, ticks) in causes {
        let mut rig = with_wolf();
        cause(&mut rig);
        rig.steps(ticks.saturating_sub(6));
        assert_eq!(rig.gone(), []);
        rig.steps(ticks.min(6));
        assert_eq!(rig.gone(), [WOLF]);
    }
}

#[test]
fn a_player_who_teleports_out_of_sight_keeps_its_view_and_its_events() {
    let mut rig = Rig::playing();
    rig.publish(A, 1, [Change::Left(ME, zone(6))]);
    rig.step();
    rig.say(A, [own(rig.tick, 6), located(6, 0, 0)]);
    rig.publish(A, 6, [event(Audience::Player(ME))]);
    rig.steps(30);
    assert_eq!((rig.told(), rig.body), (vec![Told::Event], Some(middle(1))));
    rig.publish(A, 6, [present(ME, 6, 0), present(WOLF, 6, 5)]);
    rig.steps(100);
    assert_eq!((rig.told(), rig.gone(), rig.body), (vec![], vec![], Some(middle(6))));
    assert_eq!(rig.fields, [Raw::of(&5)]);
}
