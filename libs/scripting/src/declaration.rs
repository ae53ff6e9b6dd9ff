//! What a script says of its game. `clients/js/rules/describe.ts` writes it. Lengths are in millimetres, and times in
//! milliseconds.

#![allow(missing_docs, reason = "each field is the option of that name in `clients/js/rules`")]

use std::collections::BTreeMap;

use glam::IVec2;
use rmpv::Value;
use serde::Deserialize;

use crate::types::Type;

/// All of it.
#[derive(Debug, Deserialize)]
pub struct Declaration {
    pub shape: Shape,
    /// These three are variants. Nothing saved depends on them, so a swap may change them.
    pub commands: Type,
    pub replies: Type,
    pub events: Type,
}

/// The part that a world is built from, which a swap of rules cannot change.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Shape {
    pub name: Option<String>,
    pub tick_rate: Option<u32>,
    pub oldest_client: Option<u32>,
    pub kinds: Vec<Kind>,
    /// Variants.
    pub mail: Type,
    pub maps: Vec<MapSource>,
    pub serve_tiles: bool,
    pub tiles: Vec<Tile>,
    pub show_areas: Vec<String>,
    pub rankings: Vec<String>,
    pub on_login: bool,
    pub routes: Vec<String>,
    pub services: Vec<Service>,
    pub rooms: Vec<Room>,
    pub migrations: Vec<Migration>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Kind {
    pub name: String,
    pub is_character: bool,
    pub singleton: bool,
    /// Public ones first, then the owner's, then the server's.
    pub state: Vec<Field>,
    pub presence: Presence,
    pub body: Body,
    pub senses: i32,
    pub abilities: Vec<Ability>,
    pub trade: Option<Trade>,
}

#[derive(Debug, Deserialize)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub of: Type,
    pub default: Value,
    pub visibility: Visibility,
    pub saved: bool,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Visibility {
    Public,
    Owner,
    Server,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Presence {
    Map,
    None,
    Everywhere,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Body {
    pub radius: Option<i32>,
    pub rectangle: Option<IVec2>,
    pub height: Option<i32>,
    pub speed: Option<i32>,
    pub acceleration: Option<i32>,
    pub jump: Option<Jump>,
    pub solid: Option<bool>,
    pub hittable: Option<bool>,
    pub keeping_apart: Option<bool>,
    pub flying: Option<bool>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Jump {
    pub speed: i32,
    pub gravity: i32,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Ability {
    pub name: String,
    pub dash: Option<i32>,
    pub blink: Option<i32>,
    pub double_jump: Option<i32>,
    pub sprint: Option<u32>,
    pub root: Option<bool>,
    pub lasts: Option<u64>,
    pub cooldown: Option<u64>,
    pub cost: Option<(String, u32)>,
}

#[derive(Debug, Deserialize)]
pub struct Trade {
    /// The index of the field that holds it.
    pub field: usize,
    pub goods: Type,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Surface {
    pub speed: Option<i32>,
    pub friction: Option<i32>,
    pub current: Option<IVec2>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tile {
    pub name: String,
    pub is_wall: bool,
    pub surface: Option<Surface>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum MapSource {
    /// A file in the game's `maps` folder.
    Tiled(String),
    Built {
        name: String,
        min: IVec2,
        max: IVec2,
        parts: Vec<MapPart>,
    },
}

/// One call of a map's builder, with its arguments.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum MapPart {
    Wall(String, Vec<IVec2>),
    Block(String, IVec2, IVec2),
    Surface(String, Vec<IVec2>, Surface),
    Fill(String, IVec2, IVec2),
    Landmark(String, String, IVec2, i32),
    Start(IVec2),
    Entrance(String, IVec2),
    Area(String, String, Vec<IVec2>),
    Portal(Vec<IVec2>, String, String),
    Private,
    Place(String, IVec2, BTreeMap<String, Value>),
}

#[derive(Clone, Debug, Deserialize)]
pub struct Service {
    pub name: String,
    pub request: Type,
    /// The mail that its answer is the contents of.
    pub answer: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Room {
    pub name: String,
    pub result: String,
    pub seating: Option<String>,
    pub players: Option<(usize, usize)>,
    pub frame_rate: Option<u32>,
    pub strict: Option<bool>,
    pub gather: Option<u64>,
    pub patience: Option<u64>,
    pub longest: Option<u64>,
    pub countdown: Option<u64>,
    pub check_every: Option<u64>,
    pub resyncs: Option<u8>,
    pub away_input: Option<Value>,
}

#[derive(Debug, Deserialize)]
pub struct Migration {
    pub number: u32,
    pub steps: Vec<MigrationStep>,
}

/// `Edit` and `Mail` have a function, which the script keeps.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum MigrationStep {
    RenameKind(String, String),
    DropKind(String),
    RenameMap(String, String),
    RefillMap(String),
    RenameField(String, String, String),
    DropField(String, String),
    Edit(String),
    Mail(String),
}
