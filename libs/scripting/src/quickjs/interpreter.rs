//! One QuickJS runtime with a bundle loaded and frozen in it, and one attempt at a call there.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rquickjs::context::{EvalOptions, intrinsic};
use rquickjs::convert::Coerced;
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::module::Declared;
use rquickjs::{
    ArrayBuffer, Context, Ctx, Error, Exception, Function, Module, Object, Persistent, Runtime,
    Value,
};
use zonecast_protocol::Raw;

use super::advice::{FROZEN, with_advice};
use super::memory::{Heap, LimitedAllocator, copy_of, holds, measure_stack_from_here};
use super::values::{decode, encode};
use crate::bundle::{Bundle, LIBRARY};
use crate::call::{Failure, Host, NoHost};

/// QuickJS asks whether to go on after this many calls and turns of loops.
pub(super) const STEPS_PER_ROUND: u32 = 10_000;
/// A quarter of what a thread has.
const STACK_BYTES: usize = 512 * 1024;
/// Cycles are collected between calls, never during one, once they may have taken this much.
const GARBAGE_BYTES: usize = 2 << 20;
/// A large question or answer counts as one more call for each this much of it.
const BYTES_PER_HOST_CALL: usize = 256;
const MAX_LOGGED_LINES: usize = 100;
/// Every call has to look through a module's typed arrays, which takes some microseconds at this size.
const MAX_BUFFER_BYTES: usize = 256 * 1024;

/// These lack `Date`, `Proxy`, `WeakRef` and `performance`.
type Builtins = (
    intrinsic::Eval,
    intrinsic::RegExp,
    intrinsic::Json,
    intrinsic::MapSet,
    intrinsic::TypedArrays,
    intrinsic::Promise,
);

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Limits {
    pub rounds: u32,
    pub heap_bytes: usize,
    pub host_calls: usize,
    /// How many the methods in `long_methods.js` may go through.
    pub items: u32,
}

/// The limit at which an attempt was stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Steps,
    Memory,
}

/// What `console` was given: each line's level and text.
type Logged = Vec<(String, String)>;

pub(super) struct Attempt<H> {
    pub result: Result<Raw, Failure>,
    pub host: H,
    pub stop: Option<Stop>,
    pub is_runaway: bool,
    pub rounds: u32,
    pub logged: Logged,
}

/// What the interpreter's callbacks share with whoever runs it.
#[derive(Default)]
struct Running {
    heap: Rc<Heap>,
    limits: Cell<Limits>,
    rounds: Cell<u32>,
    host_calls: Cell<usize>,
    host: RefCell<Option<Box<dyn Host>>>,
    /// A failure that stands even if the script catches it, with its stack.
    failure: RefCell<Option<(Failure, String)>>,
    logged: RefCell<Logged>,
}

impl Running {
    fn begin(&self, host: impl Host, limits: Limits) {
        self.heap.allow(limits.heap_bytes);
        self.limits.set(limits);
        self.rounds.set(0);
        self.host_calls.set(0);
        self.host.replace(Some(Box::new(host)));
    }

    fn stop(&self) -> Option<Stop> {
        let is_long = self.rounds.get() >= self.limits.get().rounds;
        self.heap.is_exhausted().then_some(Stop::Memory).or(is_long.then_some(Stop::Steps))
    }

    fn on_round(&self) -> bool {
        self.rounds.set(self.rounds.get() + 1);
        self.stop().is_some() || self.failure.borrow().is_some()
    }

    fn call_host<'js>(&self, name: &str, arguments: Value<'js>) -> rquickjs::Result<Value<'js>> {
        let (ctx, arguments) = (arguments.ctx(), encode(&arguments)?);
        let most = self.limits.get().host_calls;
        let answer = match &mut *self.host.borrow_mut() {
            Some(host) if self.host_calls.get() < most => host.call(name, &arguments),
            _ => Err(Failure::Thrown(format!("it was stopped after {most} calls to the engine"))),
        };
        let bytes = arguments.len() + answer.as_ref().map_or(0, |it| it.bytes().len());
        self.host_calls.set(self.host_calls.get() + 1 + bytes / BYTES_PER_HOST_CALL);
        match answer {
            Ok(value) => decode(ctx, value.bytes()),
            Err(Failure::Refused(reason)) => {
                ctx.globals().get::<_, Function>("$refuse")?.call((reason,))
            }
            Err(failure) => {
                Exception::throw_message(ctx, &failure.to_string());
                let error = ctx.catch();
                self.failure.borrow_mut().get_or_insert_with(|| (failure, stack_of(&error)));
                Err(ctx.throw(error))
            }
        }
    }

    /// How a script's run has ended, given what QuickJS says.
    fn conclude<T>(
        &self,
        ctx: &Ctx<'_>,
        bundle: &Bundle,
        result: rquickjs::Result<T>,
    ) -> Result<T, Failure> {
        let thrown = matches!(result, Err(Error::Exception)).then(|| ctx.catch());
        let locate = |message: &str| {
            Failure::Thrown(with_advice(
                bundle.locate(message, &thrown.as_ref().map(stack_of).unwrap_or_default()),
            ))
        };
        let Limits { rounds, heap_bytes, .. } = self.limits.get();
        Err(match (self.failure.take(), self.stop(), result) {
            (Some((Failure::Thrown(cause), stack)), ..) => {
                Failure::Thrown(bundle.locate(&cause, &stack))
            }
            (Some((failure, _)), ..) => failure,
            (_, Some(Stop::Memory), _) => locate(&format!(
                "it was stopped at its limit of {} MiB of memory",
                heap_bytes >> 20
            )),
            (_, Some(Stop::Steps), _) => locate(&format!(
                "it was stopped after {} steps; this may be a loop that never ends",
                rounds * STEPS_PER_ROUND
            )),
            (.., Ok(value)) => return Ok(value),
            (.., Err(error)) => match thrown.as_ref().map(|it| (property(it, "name"), it)) {
                Some((name, it)) if name == "Refusal" => Failure::Refused(property(it, "message")),
                Some((_, it)) => locate(&text_of(it)),
                None => locate(&error.to_string()),
            },
        })
    }
}

/// Empty if it has none, or reading it throws.
fn property(thrown: &Value<'_>, name: &str) -> String {
    let text = thrown.as_object().map(|it| it.get::<_, rquickjs::String>(name)?.to_string_lossy());
    thrown.ctx().catch();
    text.and_then(Result::ok).unwrap_or_default()
}

fn stack_of(thrown: &Value<'_>) -> String {
    property(thrown, "stack")
}

fn text_of(thrown: &Value<'_>) -> String {
    let text = thrown.get::<Coerced<String>>().map_or("it threw a value".into(), |it| it.0);
    thrown.ctx().catch();
    text
}

/// Gives QuickJS a bundle's modules, and no others.
struct Modules(Arc<Bundle>);

impl Resolver for Modules {
    fn resolve<'js>(
        &mut self,
        _: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        let imported = self.0.modules.get(base).and_then(|it| it.imports.get(name));
        let own = || self.0.modules.get_key_value(name).map(|it| it.0);
        imported.or_else(own).cloned().ok_or_else(|| Error::new_resolving(base, name))
    }
}

impl Loader for Modules {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js, Declared>> {
        let module = self.0.modules.get(name).ok_or_else(|| Error::new_loading(name))?;
        Module::declare(ctx.clone(), name, &*module.code)
    }
}

/// What is left of loading.
struct Entry {
    call: Persistent<Function<'static>>,
    spin: Persistent<Function<'static>>,
    /// These cannot be frozen, so each has its bytes beside it.
    buffers: Vec<(Persistent<ArrayBuffer<'static>>, Vec<u8>)>,
}

pub(super) struct Interpreter {
    /// It has to be dropped before the context.
    entry: Entry,
    context: Context,
    bundle: Arc<Bundle>,
    running: Rc<Running>,
    /// The heap's size after the last collection.
    settled_bytes: Cell<usize>,
    is_changed: Cell<bool>,
}

impl Interpreter {
    pub fn load(bundle: &Arc<Bundle>, limits: Limits) -> (Result<Interpreter, Failure>, Logged) {
        let running = Rc::new(Running::default());
        running.begin(NoHost, limits);
        let runtime = Runtime::new_with_alloc(LimitedAllocator(running.heap.clone()));
        let runtime = runtime.expect("there is memory for an empty runtime");
        runtime.set_max_stack_size(STACK_BYTES);
        runtime.set_loader(Modules(bundle.clone()), Modules(bundle.clone()));
        let watched = running.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || watched.on_round())));
        let context = Context::custom::<Builtins>(&runtime).expect("there is memory for it");
        let entry =
            context.with(|ctx| running.conclude(&ctx, bundle, start(&ctx, bundle, &running)));
        runtime.run_gc();
        runtime.set_gc_threshold(usize::MAX);
        let (logged, settled_bytes) = (running.logged.take(), running.heap.used().into());
        let (bundle, is_changed) = (bundle.clone(), false.into());
        let started =
            |entry| Interpreter { entry, context, bundle, running, settled_bytes, is_changed };
        (entry.map(started), logged)
    }

    /// Whether it is as it was when it had loaded.
    pub fn is_reusable(&self) -> bool {
        !self.is_changed.get() && !self.running.heap.is_exhausted()
    }

    /// Uses up the steps that are left of the current round.
    pub fn end_round(&self) {
        self.running.limits.set(Limits::default());
        self.context.with(|ctx| {
            _ = self.entry.spin.clone().restore(&ctx).and_then(|it| it.call::<_, ()>(()));
            ctx.catch();
        });
    }

    pub fn run<H: Host>(
        &self,
        function: &str,
        arguments: &[u8],
        host: H,
        limits: Limits,
    ) -> Attempt<H> {
        let Interpreter { entry, context, running, .. } = self;
        running.begin(host, limits);
        let (mut result, has_written) = context.with(|ctx| {
            measure_stack_from_here(&ctx);
            let call = || {
                let call = entry.call.clone().restore(&ctx)?;
                encode(&call.call((function, decode(&ctx, arguments)?, limits.items))?)
            };
            let result = running.conclude(&ctx, &self.bundle, call()).map(|it| Raw::new(&it));
            let is_intact = |(buffer, bytes): &(Persistent<ArrayBuffer<'static>>, Vec<u8>)| {
                buffer.clone().restore(&ctx).is_ok_and(|it| holds(&it, bytes))
            };
            (result, !entry.buffers.iter().all(is_intact))
        });
        let change = match (has_written, context.runtime().is_job_pending()) {
            (true, _) => Some(format!("it wrote to a module's typed array. {FROZEN}")),
            (_, true) => Some("it waited for a promise, but rules cannot wait: use mail".into()),
            _ => None,
        };
        self.is_changed.set(change.is_some());
        if let (Some(cause), Ok(_) | Err(Failure::Refused(_))) = (change, &result) {
            result = Err(Failure::Thrown(cause));
        }
        if running.heap.used() > self.settled_bytes.get() + GARBAGE_BYTES && self.is_reusable() {
            context.runtime().run_gc();
            self.settled_bytes.set(running.heap.used());
        }
        let host: Box<dyn Any> = running.host.take().expect("it was put there");
        Attempt {
            result,
            host: *host.downcast().expect("it is the one that was put there"),
            stop: running.stop(),
            is_runaway: running.stop().is_some() || running.host_calls.get() > limits.host_calls,
            rounds: running.rounds.get(),
            logged: running.logged.take(),
        }
    }
}

/// Prepares the globals, runs the bundle's modules, and freezes all that those have made.
fn start<'js>(ctx: &Ctx<'js>, bundle: &Bundle, running: &Rc<Running>) -> rquickjs::Result<Entry> {
    let (globals, [asker, logger]) = (ctx.globals(), [running.clone(), running.clone()]);
    let host = move |name: String, arguments: Value<'js>| asker.call_host(&name, arguments);
    globals.set("$host", Function::new(ctx.clone(), host)?)?;
    let log = move |level: String, text: rquickjs::String<'js>| {
        let (text, logged) = (text.to_string_lossy()?, &mut *logger.logged.borrow_mut());
        logged.extend((logged.len() < MAX_LOGGED_LINES).then_some((level, text)));
        rquickjs::Result::Ok(())
    };
    globals.set("$log", Function::new(ctx.clone(), log)?)?;
    replace_maths(&globals.get("Math")?)?;
    let run = |name: &str, source: &str| {
        let mut options = EvalOptions::default();
        options.filename = Some(format!("{LIBRARY}/{name}"));
        ctx.eval_with_options::<Value, _>(source, options)
    };
    run("globals.js", include_str!("globals.js"))?;
    let allow_items: Function = run("long_methods.js", include_str!("long_methods.js"))?.get()?;
    allow_items.call::<_, ()>((running.limits.get().items,))?;
    let freeze: Function = run("freeze.js", include_str!("freeze.js"))?.get()?;

    let import = |path: &String| Module::import(ctx, &**path)?.finish::<Object>();
    let functions: Value = import(&bundle.entry)?.get("default")?;
    let modules = bundle.modules.keys().map(import).collect::<rquickjs::Result<Vec<_>>>()?;
    let frozen: Object = freeze.call((functions, modules, allow_items))?;
    let keep = |buffer: ArrayBuffer<'js>| (Persistent::save(ctx, buffer.clone()), copy_of(&buffer));
    let buffers = Vec::from_iter(frozen.get::<_, Vec<_>>("buffers")?.into_iter().map(keep));
    let bytes: usize = buffers.iter().map(|(_, bytes)| bytes.len()).sum();
    if bytes > MAX_BUFFER_BYTES {
        let cause = format!(
            "modules hold {bytes} bytes of typed arrays, and may hold {MAX_BUFFER_BYTES}. Keep a large table as text, and read it with `charCodeAt`"
        );
        return Err(Exception::throw_range(ctx, &cause));
    }
    Ok(Entry {
        call: Persistent::save(ctx, frozen.get::<_, Function>("call")?),
        spin: Persistent::save(ctx, frozen.get::<_, Function>("spin")?),
        buffers,
    })
}

/// QuickJS takes these from the system's C library, whose last digits differ between machines.
fn replace_maths(math: &Object<'_>) -> rquickjs::Result<()> {
    use rquickjs::function::Rest;
    type OfOne = fn(f64) -> f64;
    type OfMany = fn(&[f64]) -> f64;
    macro_rules! named {
        ($($name:ident)*) => { [$((stringify!($name), libm::$name as OfOne)),*] };
    }
    let of_one = named!(
        acos acosh asin asinh atan atanh cbrt cos cosh exp expm1 log log10 log1p log2 sin sinh tan tanh
    );
    for (name, function) in of_one {
        let function = move |Coerced(number): Coerced<f64>| function(number);
        math.set(name, Function::new(math.ctx().clone(), function)?)?;
    }
    let of_many: [(_, OfMany); 3] = [
        ("atan2", |it| if let [y, x, ..] = *it { libm::atan2(y, x) } else { f64::NAN }),
        ("hypot", |it| it.iter().copied().fold(0.0, libm::hypot)),
        ("pow", |it| match *it {
            // C has 1 for these.
            [base, power, ..] if base.abs() != 1.0 || power.is_finite() => libm::pow(base, power),
            _ => f64::NAN,
        }),
    ];
    for (name, function) in of_many {
        let function = move |Rest(numbers): Rest<Coerced<f64>>| {
            function(&Vec::from_iter(numbers.iter().map(|it| it.0)))
        };
        math.set(name, Function::new(math.ctx().clone(), function)?)?;
    }
    Ok(())
}
