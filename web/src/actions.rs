//! Carries out what a button asks for, with the commands' own functions, and says which page comes next.
//!
//! A refusal by the cluster leads to a page too, with a notice, so that reloading repeats nothing.

mod rollback;

use std::collections::BTreeMap;
use std::sync::Arc;

use secateur_operations::Error;
use secateur_operations::steering::{self, Request};

use crate::address::Address;
use crate::app::App;
use crate::problem::{Problem, Result};
use crate::site::Site;

pub(crate) async fn act(
    app: &Arc<App>,
    address: &Address,
    form: &BTreeMap<String, String>,
) -> Result<Address> {
    if app.is_read_only {
        return Err(Problem::read_only());
    }
    let ["engines", name, action] = address.segments()[..] else {
        return Err(Problem::no_page());
    };
    let site = app.site(address)?;
    let field = |key: &str| form.get(key).map_or("", String::as_str);
    let (request, told) = match action {
        "approve" => return Ok(approve(app, &site, name, field("digest")).await),
        "rollback" => return Ok(rollback::start(app, site, name, field("plan"))),
        "reconcile" => (Request::Reconcile, "fetch and apply"),
        "suspend" => (Request::Suspend, "suspend"),
        "resume" => (Request::Resume, "resume"),
        _ => return Err(Problem::no_page()),
    };
    let steer = async {
        let (engine, connection) = site.engine(name).await?;
        steering::steer(&connection.home, &engine, request).await?;
        Ok(format!("The controller was asked to {told} {name}."))
    };
    let notice = app.notices.add(steer.await);
    Ok(site.address_of(name).with("notice", notice))
}

async fn approve(app: &App, site: &Site, name: &str, digest: &str) -> Address {
    let page = site.address_of(name).join("deletions");
    let approved = match site.engine(name).await {
        Ok((engine, connection)) => steering::approve(&connection.home, &engine, digest).await,
        Err(problem) => return page.with("notice", app.notices.add(Err(problem))),
    };
    match approved {
        Ok(_) => {
            let words = "Approved. The controller deletes exactly the set that you saw.";
            let notice = app.notices.add(Ok(words.to_owned()));
            page.with("approved", digest).with("notice", notice)
        }
        Err(Error::StaleDigest { .. }) => page.with("refused", digest),
        Err(error) => page.with("notice", app.notices.add(Err(error.into()))),
    }
}
