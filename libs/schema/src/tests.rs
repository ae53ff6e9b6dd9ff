use std::collections::BTreeMap;
use std::num::NonZeroU8;

use super::{EngineEvent, Schema};
use zonecast::{
    Body, Channel, Character, Context, Entity, EntityId, Game, Group, IVec2, Outcome, State,
    TestWorld, Tick, Trade, TradeStep,
};

#[derive(State, Default)]
struct Hero {
    #[state(public)]
    target: Option<EntityId>,
    #[state(owner)]
    trade: Trade<u32>,
    #[state(owner)]
    barter: Trade<Item>,
    #[state(owner)]
    bag: Bag,
    secret: Secret,
}

#[derive(State, Default)]
struct Bank {
    #[state(public)]
    rate: u8,
}

#[zonecast::data]
#[derive(Default)]
struct Secret(u8);

#[zonecast::data]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    RedApple,
    Fang,
}

#[zonecast::data]
#[derive(Default)]
struct Bag {
    #[serde(alias = "all")]
    items: BTreeMap<Item, u8>,
    #[serde(rename = "by-slot")]
    slots: BTreeMap<u8, Item>,
}

/// Its first variants never end, and its second element can be reached only past a whole first one.
#[zonecast::data]
enum Rule {
    Both(Box<Rule>, Box<Rule>),
    Not(Box<Rule>),
    Any { of: Vec<Rule> },
    Holds(NonZeroU8, Item),
}

#[zonecast::data]
#[serde(untagged)]
enum Loose {
    Number(u8),
    Text(String),
}

#[zonecast::data]
struct Nothing;

#[zonecast::data]
enum Command {
    Wait,
    Aim(IVec2),
    Pack(Bag),
    Trade(TradeStep<u32>),
    Say { to: Channel, text: String },
}

#[zonecast::data]
enum Event {
    Ruled(Rule),
    Odd(Tick, Group, Vec<Option<i64>>, Loose, Nothing, ()),
}

impl Entity for Hero {
    type Mail = ();
}

impl Entity for Bank {
    type Mail = ();
    const BODY: Body = Body::NONE;
}

impl Character for Hero {
    type Command = Command;

    fn new(_name: &str) -> Hero {
        Hero::default()
    }

    fn on_command(&mut self, command: Command, ctx: &mut Context<()>) -> Outcome {
        let Command::Say { to, text } = command else { return Ok(()) };
        ctx.say(&to, &text)
    }
}

fn schema() -> Schema {
    let mut schema = Schema::default();
    schema.add_player::<Hero>();
    schema.add_kind::<Bank>();
    schema.add_events::<Event>();
    schema
}

#[track_caller]
fn assert_declares(parts: &[&str]) {
    let types = schema().typescript().unwrap();
    let flat = types.split_whitespace().collect::<Vec<_>>().join(" ").replace("= |", "=");
    for part in parts {
        assert!(flat.contains(part), "there is no `{part}` in:\n{types}");
    }
}

#[test]
fn fields_are_listed_for_those_who_are_sent_them() {
    assert_declares(&[
        "kinds: { hero: { target: number | null; }; }; shared: { [key in never]: never }; player: \"hero\";",
        "owner: { trade: Trade; barter: Trade2; bag: Bag; };",
    ]);
    assert!(!schema().typescript().unwrap().to_lowercase().contains("secret"));
}

#[test]
fn commands_and_events_are_listed_by_name() {
    assert_declares(&[
        "commands: { wait: null; aim: IVec2; pack: BagInput; trade: TradeStep;",
        "IVec2 = [number, number];",
        "TradeStep = { offer: { to: number; goods: number } } \
         | { confirm: { offer: number | bigint } } | \"cancel\";",
        "Channel = { player: string } | \"nearby\" | \"party\" | { group: string } | \"world\";",
        "odd: [number, number | bigint, (number | bigint | null)[], unknown, [], null];",
    ]);
}

#[test]
fn a_recursive_enum_refers_to_itself() {
    assert_declares(&["Rule = { both: [Rule, Rule] } | { not: Rule } | { any: { of: Rule[] } } \
         | { holds: [number, Item] };"]);
}

#[test]
fn each_use_of_a_generic_type_has_its_own_goods() {
    assert_declares(&[
        "Offer = { number: number | bigint; goods: number };",
        "Offer2 = { number: number | bigint; goods: Item };",
    ]);
}

#[test]
fn a_map_with_number_keys_arrives_as_an_object_and_is_sent_as_a_map() {
    assert_declares(&[
        "Bag = { items: { [key in Item]?: number }; \"by-slot\": { [key: number]: Item } };",
        "BagInput = { items: { [key in Item]?: number }; \"by-slot\": Map<number, Item> };",
        "Item = \"red_apple\" | \"fang\";",
    ]);
}

#[test]
fn chat_is_declared_as_the_engine_sends_it() {
    assert_declares(&["chat: { id: number; name: string; to: Channel; text: string };"]);
    let mut world = TestWorld::new(Game::new("types").player::<Hero>());
    let ada = world.join("Ada");
    world.call(ada, Command::Say { to: Channel::World, text: "hello".into() }).unwrap();
    world.run(std::time::Duration::from_secs(1));
    let sent = world.events::<serde_json::Value>(ada).remove(0);
    let declared: EngineEvent = serde_json::from_value(sent.clone()).unwrap();
    assert_eq!(serde_json::to_value(declared).unwrap(), sent);
}

#[test]
fn events_that_are_no_enum_are_refused_by_name() {
    let mut schema = schema();
    schema.add_events::<Bag>();
    let error = schema.typescript().unwrap_err();
    assert!(error.to_string().ends_with("::Bag` is not one"), "{error}");
}
