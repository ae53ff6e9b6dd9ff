//! Two entities exchange goods, wholly or not at all, whatever crashes and wherever they stand.

mod dispatch;
mod negotiation;
mod settlement;
mod state;
mod trader;

pub(crate) use self::dispatch::{
    TradeHandler, handle_trade_message, probe_sender, saves_its_trade, trade_handler,
};
pub use self::state::Trade;
pub(crate) use self::trader::{Party, take_step};
pub use self::trader::{TradeStep, Trader};
