//! The services that a script declares. A script reaches no socket, so the operator says where each is, and the server
//! posts the requests there.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::http::{Request, header};
use rmpv::Value;
use serde_json::json;
use tokio::time::{sleep, timeout};
use zonecast_protocol::{Raw, pack};
use zonecast_scripting::Type;
use zonecast_world::{MAX_MAIL_BYTES, Rules};

use crate::endpoint::Endpoint;
use crate::game::Services;
use crate::settings::Settings;

const TIMEOUT: Duration = Duration::from_secs(10);
/// The wait before a second try. It doubles up to the longest.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

struct RemoteService {
    name: String,
    endpoint: Endpoint,
    token: Option<String>,
    /// All the game's mail, and the name of the one that it answers with.
    mail: Type,
    answer: String,
}

/// `services`, with those of the rules' script.
pub(crate) fn with_services(
    mut services: Services,
    rules: &Rules,
    settings: &Settings,
) -> Result<Services> {
    let shape = rules.script.as_ref().map(|script| &script.declaration().shape);
    let declared = || {
        shape.into_iter().flat_map(|shape| shape.services.iter().map(move |it| (it, &shape.mail)))
    };
    if let Some((name, _)) =
        settings.service_urls.iter().find(|url| declared().all(|it| it.0.name != url.0))
    {
        bail!("`services.urls` names `{name}`, which is not one of the script's services");
    }
    for (declared, mail) in declared() {
        let name = &declared.name;
        let url = settings.service_urls.iter().find(|it| it.0 == *name);
        let url = url.with_context(|| {
            format!("say where the service `{name}` is: --set services.urls={name}=URL")
        })?;
        let service = Arc::new(RemoteService {
            name: name.clone(),
            endpoint: Endpoint::new(&url.1, "services.urls")?,
            token: settings.service_token.clone(),
            mail: mail.clone(),
            answer: declared.answer.clone(),
        });
        services.add(name, move |request, key| service.clone().ask(request, key));
    }
    Ok(services)
}

impl RemoteService {
    async fn ask(self: Arc<Self>, request: Value, key: String) -> Value {
        let (body, mut wait) = (json!({ "key": key, "request": request }).to_string(), FIRST_RETRY);
        loop {
            match timeout(TIMEOUT, self.post(body.clone()))
                .await
                .context("it does not answer")
                .flatten()
            {
                Ok(mail) => return mail,
                Err(error) => {
                    let cause = format!("{error:#}");
                    tracing::error!(
                        service = self.name,
                        key,
                        cause,
                        "a service failed; trying again in {wait:?}"
                    );
                }
            }
            sleep(wait).await;
            wait = LONGEST_RETRY.min(wait * 2);
        }
    }

    async fn post(&self, body: String) -> Result<Value> {
        let mut request =
            Request::builder().method("POST").header(header::CONTENT_TYPE, "application/json");
        if let Some(token) = &self.token {
            request = request.header(header::AUTHORIZATION, format!("Bearer {token}"));
        }
        let answer = self.endpoint.fetch(request, body).await?;
        let answer: Value = serde_json::from_slice(&answer).context("its answer is not JSON")?;
        // JSON does not tell 1.0 from 1.
        let answer = pack::decode(&pack::clean(Raw::of(&answer).bytes())?)?;
        match self.mail.variant(&self.answer, answer) {
            Ok(mail) if Raw::of(&mail).bytes().len() <= MAX_MAIL_BYTES => Ok(mail),
            Ok(_) => bail!("its answer is over {MAX_MAIL_BYTES} bytes"),
            Err(error) => bail!("its answer does not fit its type: {error}"),
        }
    }
}
