//! Runs a script's routes. A script cannot wait, so a route is stopped at each question that it has for the world, and
//! run again with the answer. It is a pure function, so it comes to the same point.

use std::collections::BTreeMap;
use std::rc::Rc;

use rmpv::Value;
use serde::{Deserialize, Serialize};
use zonecast_protocol::http::HttpResponse;
use zonecast_protocol::{EntityId, PackError, Raw, pack};
use zonecast_scripting::{Failure, Finished, Host, Script, Type};

use crate::routes::{Request, Response, WorldClient};

const MAX_QUESTIONS: usize = 32;

/// What `clients/js/rules/web.ts` asks the world, with its arguments.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Question {
    Ask(EntityId, String, Value),
    Singleton((String,)),
    FindCharacter((String,)),
    Ranking(String, usize, usize),
    PlaceOf(String, EntityId),
}

#[derive(Serialize)]
struct ScriptRequest<'a> {
    method: &'a str,
    query: BTreeMap<String, String>,
    headers: BTreeMap<String, &'a str>,
    body: std::borrow::Cow<'a, str>,
    address: Option<String>,
}

struct RouteHost {
    request: Rc<Request>,
    /// To the questions that it has asked before.
    answers: std::vec::IntoIter<Result<Raw, Failure>>,
    /// The first that has no answer.
    question: Option<Question>,
}

impl Host for RouteHost {
    fn call(&mut self, function: &str, arguments: &[u8]) -> Result<Raw, Failure> {
        let bad =
            |error: PackError| Failure::Thrown(format!("`{function}` cannot take that: {error}"));
        match function {
            "check" => {
                let (of, value): (Type, Value) = pack::decode(arguments).map_err(bad)?;
                of.check(value)
                    .map(|it| Raw::of(&it))
                    .map_err(|error| Failure::Refused(error.to_string()))
            }
            "has_secret" => {
                let (header, variable): (&str, &str) = pack::decode(arguments).map_err(bad)?;
                Ok(Raw::of(
                    &self.request.has_secret(header, &std::env::var(variable).unwrap_or_default()),
                ))
            }
            "random" | "unix_time" => Err(Failure::unavailable(function)),
            _ => self.answers.next().unwrap_or_else(|| {
                let named = Raw::of_map([(function, &Raw::new(arguments))].into_iter());
                self.question.get_or_insert(named.decode().map_err(bad)?);
                Err(Failure::Exceeded("it waits for the world".into()))
            }),
        }
    }
}

pub(super) async fn respond(request: Request, world: WorldClient) -> Result<Response, Response> {
    let script = world.read(|world| world.script().map(|it| it.script.clone())).await?;
    let (script, request) = (script.expect("it has declared this route"), Rc::new(request));
    let http = &request.0;
    let given = ScriptRequest {
        method: &http.method,
        query: request.query()?,
        headers: http
            .headers
            .iter()
            .rev()
            .map(|(name, value)| (name.to_lowercase(), &**value))
            .collect(),
        body: String::from_utf8_lossy(&http.body),
        address: http.address.map(|it| it.to_string()),
    };
    let (arguments, mut answers) = (Raw::of(&(&http.path, given)), Vec::new());
    let result = loop {
        let host = || RouteHost {
            request: request.clone(),
            answers: answers.clone().into_iter(),
            question: None,
        };
        let Finished { result, host, .. } = script.call("route", arguments.bytes(), host);
        match host.question {
            None => break result,
            Some(_) if answers.len() == MAX_QUESTIONS => {
                break Err(Failure::Thrown(format!(
                    "it asked the world over {MAX_QUESTIONS} things"
                )));
            }
            Some(question) => answers.push(answer(question, &script, &world).await?),
        }
    };
    let unreadable = |error: PackError| Failure::Thrown(format!("its response is wrong: {error}"));
    match result.and_then(|it| it.decode::<HttpResponse>().map_err(unreadable)) {
        Ok(response) => Ok(Response(response)),
        Err(Failure::Refused(reason)) => Err(Response::text(409, reason)),
        // It is logged as a Rust route's panic is, and no more often.
        Err(failure) => panic!("the route {} threw: {failure}", http.path),
    }
}

/// The outer error ends the route.
async fn answer(
    question: Question,
    script: &Script,
    world: &WorldClient,
) -> Result<Result<Raw, Failure>, Response> {
    Ok(Ok(match question {
        Question::Ask(to, name, contents) => {
            let mail = match script.declaration().shape.mail.variant(&name, contents) {
                Ok(mail) => Raw::of(&mail),
                Err(error) => return Ok(Err(Failure::Thrown(format!("bad mail: {error}")))),
            };
            match world.ask_encoded(to, mail).await {
                Err(refusal) if refusal.status() == 409 => {
                    return Ok(Err(Failure::Refused(
                        String::from_utf8_lossy(refusal.body()).into(),
                    )));
                }
                reply => reply?,
            }
        }
        Question::Singleton((kind,)) => Raw::of(&world.singleton_named(kind).await?),
        Question::FindCharacter((name,)) => Raw::of(&world.find_character(&name).await?),
        Question::Ranking(field, skip, count) => {
            Raw::of(&world.ranking(&field, skip, count).await?)
        }
        Question::PlaceOf(field, character) => Raw::of(&world.place_of(&field, character).await?),
    }))
}
