//! Runs a scripted entity's handlers. The interpreter keeps nothing of the entity: each handler is given its fields, and
//! gives them back.

use std::panic::resume_unwind;
use std::sync::Arc;

use rmpv::Value;
use serde::Serialize;
use zonecast_protocol::{EntityId, KindId, Named, Raw, pack};
use zonecast_scripting::{Failure, Finished, NoHost, Script};

use super::api::HandlerHost;
use crate::entity::{
    Behaviour, GameHandler, KindHandlers, after_paying, bad_command, foreign_mail,
};
use crate::handler::{HandlerRun, WorldView};
use crate::limits::{Exceeded, Thrown, cost};
use crate::rules::{KindRules, Outcome, Refusal};
use crate::space::Area;
use crate::trade::{Party, Trade, handle_trade_message, take_step};

/// A field of more than this is decoded only if a handler uses it.
const LARGE_FIELD_BYTES: usize = 96;

pub(super) struct ScriptedState(pub Arc<[Raw]>);

impl Behaviour for ScriptedState {
    fn handle(&mut self, handler: GameHandler, _: KindHandlers, run: &mut HandlerRun) -> Outcome {
        let view = run.view.clone();
        let mut entity = Scripted { view: &view, kind: run.kind, fields: self.0.clone() };
        entity.handle(handler, run)?;
        self.0 = entity.fields;
        Ok(())
    }

    fn changed_fields(&mut self, before: &[Raw]) -> Option<Arc<[Raw]>> {
        (*self.0 != *before).then(|| self.0.clone())
    }
}

/// One of a kind's options, and for a set of handlers the name of one.
type HandlerName<'a> = (&'static str, Option<&'a str>);

#[derive(Serialize)]
struct AreaName<'a> {
    tag: &'a str,
    name: &'a str,
}

#[derive(Clone)]
struct Scripted<'a> {
    view: &'a WorldView,
    kind: KindId,
    fields: Arc<[Raw]>,
}

impl<'a> Scripted<'a> {
    fn script(&self) -> &'a Script {
        self.view.script.as_ref().expect("a world with scripted kinds has a script")
    }

    fn rules(&self) -> &'a KindRules {
        self.view.rules.kind(self.kind)
    }

    fn handle(&mut self, handler: GameHandler, run: &mut HandlerRun) -> Outcome {
        let (declared, kind) = (self.script().declaration(), self.rules());
        let area = |Area { tag, name, .. }: &Area| Raw::of(&AreaName { tag, name });
        let read = |mail: &Raw| {
            let mail =
                declared.shape.mail.read(mail.bytes()).and_then(|it| Named::split(it.bytes()));
            mail.map_err(|error| foreign_mail(&kind.name, error))
        };
        let named = |option, Named { name, data }| (option, Some(name), data);
        let (option, name, data) = match handler {
            GameHandler::Spawn => ("onSpawn", None, Raw::nil()),
            GameHandler::Mail(mail) => named("mail", read(mail)?),
            GameHandler::Returned(mail) => named("returned", read(mail)?),
            GameHandler::Near(player) => ("onNear", None, Raw::of(&player)),
            GameHandler::Far(player) => ("onFar", None, Raw::of(&player)),
            GameHandler::Walked(how) => ("onWalked", None, Raw::of(&how)),
            GameHandler::Trade(message, is_returned) => {
                return self.trade(|party| handle_trade_message(party, message, is_returned, run));
            }
            GameHandler::Command(Named { name, data }) => {
                let checked =
                    data.decode().and_then(|it| Ok(declared.commands.variant(name, it)?));
                named("commands", checked.and_then(|it| Named::of(&it)).map_err(bad_command)?)
            }
            GameHandler::Ability(ability) => {
                if let Some((index, left)) =
                    after_paying(ability, kind.fields, |it| self.fields[it].clone())?
                {
                    self.set_field(index, &left)?;
                }
                ("onAbility", None, Raw::of(&ability.name))
            }
            GameHandler::Join => ("onJoin", None, Raw::nil()),
            GameHandler::Leave => ("onLeave", None, Raw::nil()),
            GameHandler::Enter(it) => ("onEnter", None, area(it)),
            GameHandler::Exit(it) => ("onExit", None, area(it)),
        };
        self.call((option, name.as_deref()), &data, Some(run))
    }

    fn set_field(&mut self, index: usize, value: &Raw) -> Outcome {
        let changes = [(self.rules().fields[index].name, value.bytes())];
        self.fields = self.rules().with_fields(&self.fields, changes)?;
        Ok(())
    }

    /// The arguments of `handle` in `clients/js/rules/entry.ts`.
    fn arguments(&self, (option, name): HandlerName, data: &Raw) -> Vec<u8> {
        let (kind, mut out) = (self.rules(), Vec::with_capacity(256));
        let fields = kind.fields.iter().map(|field| field.name).zip(&*self.fields);
        let is_large = |(_, value): &(&str, &Raw)| value.bytes().len() > LARGE_FIELD_BYTES;
        pack::put_array(&mut out, 6);
        pack::put(&mut out, &kind.name);
        pack::put(&mut out, option);
        pack::put(&mut out, &name);
        out.extend_from_slice(data.bytes());
        out.extend_from_slice(Raw::of_map(fields.clone().filter(|it| !is_large(it))).bytes());
        pack::put(&mut out, &Vec::from_iter(fields.filter(is_large).map(|it| it.0)));
        out
    }

    /// Runs one handler. If that has a mistake or meets a limit, this unwinds as a Rust handler would.
    fn call(
        &mut self,
        handler: HandlerName,
        data: &Raw,
        mut run: Option<&mut HandlerRun>,
    ) -> Outcome {
        let (script, kind) = (self.script(), self.rules());
        let is_typed = |name: &&str| {
            handler.0 == "commands" && script.declaration().replies.member(name).is_some()
        };
        let host = || HandlerHost {
            script: script.clone(),
            run: run.as_deref().cloned().map(Box::new),
            fields: self.fields.clone(),
            field_names: kind.fields,
            command: handler.1.filter(is_typed).map(String::from),
            trade_steps: Vec::new(),
        };
        let Finished { result, host, steps, is_runaway } =
            script.call("handle", &self.arguments(handler, data), host);
        let changed = result.and_then(|state| self.with_changes(&state).map_err(Failure::Thrown));
        if let Some((run, worked_on)) = run.as_deref_mut().zip(host.run) {
            match changed {
                Ok(_) => *run = *worked_on,
                Err(Failure::Refused(_)) => run.cost = worked_on.cost,
                Err(_) => {}
            }
            run.charge(cost::of_steps(steps));
        }
        self.fields = changed.map_err(|failure| self.end_handler(handler, failure, is_runaway))?;
        for step in host.trade_steps {
            let run =
                run.as_deref_mut().expect("only a handler that has a context can ask for one");
            self.trade(|party| take_step(party, step, run))?;
        }
        Ok(())
    }

    /// Returns a refusal, and unwinds for any other failure.
    fn end_handler(
        &self,
        (option, name): HandlerName,
        failure: Failure,
        is_runaway: bool,
    ) -> Refusal {
        let cause = match failure {
            Failure::Refused(reason) => return reason.into(),
            Failure::Exceeded(cause) => resume_unwind(Box::new(Exceeded(cause))),
            Failure::Thrown(cause) => cause,
        };
        let (script, arguments) = (self.script(), Raw::of(&(&self.rules().name, option, name)));
        let frame = script.call("locate", arguments.bytes(), || NoHost).result.ok();
        let place = frame.and_then(|it| script.bundle().place_of(&it.decode::<String>().ok()?));
        let place = place.map(|place| format!(", at {place}")).unwrap_or_default();
        let name = name.map(|name| format!(".{name}")).unwrap_or_default();
        let cause = format!("{cause}\n  in the handler {option}{name}{place}");
        resume_unwind(Box::new(Thrown { cause, is_runaway }))
    }

    fn with_changes(&self, state: &Raw) -> Result<Arc<[Raw]>, String> {
        let fields = self.rules().with_map(&self.fields, state)?;
        self.rules()
            .fields
            .iter()
            .zip(&*fields)
            .for_each(|(field, value)| field.check_size(value.bytes()));
        match self.trade_field() {
            Some(index) if fields[index] != self.fields[index] => {
                Err("only `ctx.trade` can change a trade".into())
            }
            _ => Ok(fields),
        }
    }

    fn declared_trade(&self) -> Option<&'a zonecast_scripting::declaration::Trade> {
        let (kind, all) = (self.rules(), &self.script().declaration().shape.kinds);
        kind.is_trader.then(|| all.iter().find(|it| *it.name == *kind.name)?.trade.as_ref())?
    }

    fn trade_field(&self) -> Option<usize> {
        self.declared_trade().map(|it| it.field)
    }

    fn read_trade(&self) -> Result<Trade<Value>, Refusal> {
        let index = self.trade_field().ok_or("this kind does not trade")?;
        Ok(self.fields[index].decode().expect("its type is that of a trade"))
    }

    fn trade(&mut self, act: impl FnOnce(&mut Trader<'a>) -> Outcome) -> Outcome {
        let mut trader = Trader { trade: self.read_trade()?, entity: self.clone() };
        act(&mut trader)?;
        trader.write_trade()?;
        *self = trader.entity;
        Ok(())
    }
}

/// A scripted entity while the engine works on its trade.
#[derive(Clone)]
struct Trader<'a> {
    entity: Scripted<'a>,
    trade: Trade<Value>,
}

impl Trader<'_> {
    /// It refuses if the other side has offered goods of another type.
    fn write_trade(&mut self) -> Outcome {
        let index = self.entity.trade_field().expect("it has been read");
        self.entity.set_field(index, &Raw::of(&self.trade))
    }

    fn call(&mut self, name: &str, data: &impl Serialize, run: Option<&mut HandlerRun>) -> Outcome {
        self.write_trade()?;
        self.entity.call(("trade", Some(name)), &Raw::of(data), run)?;
        self.trade = self.entity.read_trade()?;
        Ok(())
    }

    fn call_with_goods(&mut self, name: &str, goods: Value) -> Outcome {
        let declared = &self.entity.declared_trade().expect("it has been read").goods;
        let goods = declared.check(goods).map_err(|error| format!("bad goods: {error}"))?;
        self.call(name, &goods, None)
    }
}

impl Party for Trader<'_> {
    type Goods = Value;

    fn trade_mut(&mut self) -> &mut Trade<Value> {
        &mut self.trade
    }

    fn copy(&self) -> Self {
        self.clone()
    }

    fn pay(&mut self, goods: &Value) -> Outcome {
        self.call_with_goods("pay", goods.clone())
    }

    fn receive(&mut self, goods: Value) -> Outcome {
        self.call_with_goods("receive", goods)
    }

    fn welcomes(&self, from: EntityId, run: &mut HandlerRun) -> bool {
        self.clone().call("onInvited", &from, Some(&mut run.clone())).is_ok()
    }

    fn on_offer(&mut self, from: EntityId, run: &mut HandlerRun) -> Outcome {
        self.call("onOffer", &from, Some(run))
    }

    fn on_traded(
        &mut self,
        with: EntityId,
        paid: &Value,
        received: &Value,
        run: &mut HandlerRun,
    ) -> Outcome {
        #[derive(Serialize)]
        struct Traded<'a> {
            with: EntityId,
            paid: &'a Value,
            received: &'a Value,
        }
        self.call("onTraded", &Traded { with, paid, received }, Some(run))
    }
}
