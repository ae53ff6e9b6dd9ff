//! When frames leave: at once for what is near, and on a busy gateway a little later for what is far, which then
//! shares a frame.

use zonecast::{Audience, EntityId, IVec2, metres};
use zonecast_protocol::link::Netcode;

use crate::budget::{crowd, share_wrong};
use crate::game::Act;
use crate::harness::{Setup, Sim, Who, at, ms, seconds};

fn busy() -> Setup {
    Setup { netcode: Netcode { busy_players: 0, ..Netcode::default() }, ..Setup::default() }
}

/// For how many ticks after the world has run `act` on `id` a client is sent nothing that holds "news".
fn ticks_waited(sim: &mut Sim, who: Who, id: EntityId, act: impl Fn(String) -> Act) -> Vec<u64> {
    let waits = (0..12).map(|round| {
        sim.run(ms(50 * (round % 3)));
        let (text, bo) = (format!("news {round} of {id} at {:?}", sim.now), Who(1));
        sim[bo].send(&Act::Signal(id, act(text.clone()).into()));
        sim.until(|sim| sim.was_sent(bo, &text));
        let tick = sim.truth.tick;
        sim.until(|sim| sim.was_sent(who, &text));
        sim.truth.tick.since(tick)
    });
    waits.collect()
}

#[test]
fn a_near_or_marked_change_leaves_on_its_tick_and_a_far_one_within_two() {
    for (x, setup, wait) in [(114, busy(), 0), (130, busy(), 2), (130, Setup::default(), 0)] {
        let mut sim = Sim::new(setup);
        let (ada, bo) = (sim.join(at(100, 100)), sim.join(at(x, 101)));
        let other = sim.spawn(bo, at(x, 100), Act::nothing());
        sim.run(seconds(1));
        for act in [Act::Note, |text| Act::Flash(Audience::Viewers, text)] {
            let longest = ticks_waited(&mut sim, ada, other, act).into_iter().max();
            assert_eq!(longest, Some(wait), "at {x}");
        }
        let reliable =
            ticks_waited(&mut sim, ada, other, |text| Act::Emit(Audience::Viewers, text));
        sim.order(ada, Act::Mark(vec![other]));
        assert_eq!([reliable, ticks_waited(&mut sim, ada, other, Act::Note)], [[0; 12]; 2]);
    }
}

#[test]
fn waiting_halves_the_frames_in_a_field_and_hardly_shows() {
    let [paced, at_once] = [15, 60].map(|near| {
        let netcode = Netcode { near_radius: metres(near), ..busy().netcode };
        let (mut sim, ada) = crowd(90, 120, Setup { netcode, ..Setup::lagging(60, 0) });
        let before = sim[ada].stats().frames;
        assert!(share_wrong(&mut sim, ada, 90, 100) < 0.05);
        sim[ada].stats().frames - before
    });
    assert!(paced * 10 < at_once * 6, "{paced} frames against {at_once}");
}

#[test]
fn the_timing_of_frames_does_not_give_away_someone_hidden() {
    let [alone, stalked] = [false, true].map(|is_stalked| {
        let mut sim = Sim::new(busy());
        let ada = sim.join(at(100, 100));
        sim.spawn(ada, at(130, 100), Act::Spin(0));
        let place = if is_stalked { at(101, 100) } else { IVec2::splat(metres(200)) };
        sim.spawn(ada, place, Act::All(vec![Act::Show(Some("rogues".into())), Act::Spin(0)]));
        sim.run(seconds(2));
        let before = sim[ada].stats().frames;
        sim.run(seconds(10));
        sim[ada].stats().frames - before
    });
    assert!(alone.abs_diff(stalked) <= 2, "{alone} frames against {stalked}");
}
