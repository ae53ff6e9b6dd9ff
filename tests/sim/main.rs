//! The production state machines of world, gateway, persistence and client, run together on a
//! simulated clock, network and disk.

mod abilities;
mod accounts;
mod actors;
mod budget;
mod building;
mod chaos;
mod cheating;
mod click_to_move;
mod cluster;
mod crowds;
mod dead_reckoning;
mod duplication;
mod events;
mod fairness;
mod game;
mod harness;
mod limits;
mod logins;
mod mail;
mod movement;
mod overload;
mod pacing;
mod patches;
mod replaying;
mod replicas;
mod rewinding;
mod rooms;
mod saving;
mod surfaces;
mod tick_rates;
mod time;
mod trading;
mod travelling;
mod upgrades;
mod views;
