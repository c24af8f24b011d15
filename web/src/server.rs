//! Listens on loopback, and answers each request that the door lets in.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use futures::future::BoxFuture;
use futures::{StreamExt, stream};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::address::{self, Address};
use crate::app::App;
use crate::door::{Admission, Door};
use crate::live::OpenPages;
use crate::options::Options;
use crate::pages::{Page, Stage};
use crate::problem::Problem;
use crate::{actions, shell};

/// How long a browser waits for the whole of a page, before it gets what there is so far.
const EAGER: Duration = Duration::from_millis(250);
/// How long it waits while there is nothing at all.
const PATIENT: Duration = Duration::from_secs(2);
/// For a client that runs no script, and so gets no second chance.
const UNHURRIED: Duration = Duration::from_secs(60);
const HEARTBEAT: Duration = Duration::from_secs(5);
/// How long a rollback gets to release its Lease when the server ends.
const GRACE: Duration = Duration::from_secs(5);
const LONGEST_FORM: usize = 4096;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, a browser would not tell a form's origin either.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

/// A server that has its port, and does not answer yet.
pub struct Server {
    listener: TcpListener,
    house: Arc<House>,
    first_page: Address,
}

struct House {
    door: Door,
    app: Arc<App>,
    pages: Arc<OpenPages>,
}

impl Server {
    /// Takes the port. Call it inside a tokio runtime.
    pub async fn bind(mut options: Options) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port)).await?;
        let (engine, app) = (options.engine.take(), Arc::new(App::new(options)));
        let first_page = match (&app.plan, engine, &app.sites[..]) {
            (Some(_), ..) => Address::root().join("plan"),
            (None, Some(name), [site]) => site.address_of(&name),
            (None, name, _) => Address::root().with("q", name.unwrap_or_default()),
        };
        let (door, pages) = (Door::new(listener.local_addr()?), Arc::default());
        let house = Arc::new(House { door, app, pages });
        Ok(Self {
            listener,
            house,
            first_page,
        })
    }

    /// The address of the first page, with the token.
    pub fn address(&self) -> String {
        let door = &self.house.door;
        format!(
            "{}{}",
            door.origin(),
            self.first_page.with("token", door.token())
        )
    }

    /// Like [`address`](Self::address), but good only once. It is safe on a command line.
    pub fn address_for_once(&self) -> String {
        let door = &self.house.door;
        format!(
            "{}{}",
            door.origin(),
            self.first_page.with("token", door.new_ticket())
        )
    }

    /// Answers until [`Options::stop`] is set.
    pub fn run(self) -> BoxFuture<'static, io::Result<()>> {
        Box::pin(async move {
            let (house, app, mut sites) = (self.house.clone(), &self.house.app, JoinSet::new());
            for site in &app.sites {
                sites.spawn(site.clone().follow());
            }
            let routes =
                Router::new().fallback(move |request: Request| house.clone().answer(request));
            tokio::select! {
                ended = axum::serve(self.listener, routes).into_future() => ended?,
                () = app.stop.stopped() => {}
            }
            let _ = timeout(GRACE, app.writing.write()).await;
            Ok(())
        })
    }
}

impl House {
    async fn answer(self: Arc<Self>, request: Request) -> Response {
        let mut response = self.route(request).await;
        for (name, value) in HEADERS {
            let (name, value) = (
                HeaderName::from_static(name),
                HeaderValue::from_static(value),
            );
            response.headers_mut().insert(name, value);
        }
        response
    }

    async fn route(&self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let address = Address::parse(head.uri.path(), head.uri.query().unwrap_or_default());
        let token = address.as_ref().map_or("", |it| it.get("token"));
        let address = match (
            self.door.admit(&head.method, &head.headers, token),
            &address,
        ) {
            (Admission::Refused(why), _) => return (StatusCode::FORBIDDEN, why).into_response(),
            (_, None) => return self.refusal(&Problem::no_page()),
            (Admission::Welcome(cookie), Some(address)) => {
                // The token leaves the address, where it could be copied or seen.
                let onward = Redirect::to(&address.with("token", "").to_string());
                return ([(header::SET_COOKIE, cookie)], onward).into_response();
            }
            (Admission::Granted, Some(address)) => address,
        };
        let accept = head
            .headers
            .get(header::ACCEPT)
            .and_then(|it| it.to_str().ok());
        let accepts = |media| accept.is_some_and(|it| it.contains(media));
        match (&head.method, &address.segments()[..]) {
            (&Method::POST, _) => self.act(address, body).await,
            (&Method::GET | &Method::HEAD, ["assets", name]) => match shell::asset(name) {
                Some((media, text)) => ([(header::CONTENT_TYPE, media)], text).into_response(),
                None => self.refusal(&Problem::no_page()),
            },
            (&Method::GET, ["pulse"]) => events(None),
            (&Method::GET, _) if accepts("text/event-stream") => {
                events(Some(self.pages.join(&self.app, address)))
            }
            (&Method::GET | &Method::HEAD, _) => self.document(address, accepts("text/html")).await,
            _ => StatusCode::METHOD_NOT_ALLOWED.into_response(),
        }
    }

    async fn document(&self, address: &Address, is_browser: bool) -> Response {
        let notice = self.app.notices.take(address.get("notice"));
        let address = address.with("notice", "");
        let mut page = self.pages.open(&self.app, &address);
        let wait = if is_browser { EAGER } else { UNHURRIED };
        let _ = timeout(wait, page.wait_for(Page::is_settled)).await;
        let _ = timeout(PATIENT, page.wait_for(|it| it.stage != Stage::Blank)).await;
        let page = page.borrow();
        let document = shell::document(&self.app, &address, &page, notice.as_ref());
        (page.status, Html(document)).into_response()
    }

    async fn act(&self, address: &Address, body: Body) -> Response {
        let Ok(form) = to_bytes(body, LONGEST_FORM).await else {
            return StatusCode::PAYLOAD_TOO_LARGE.into_response();
        };
        match actions::act(&self.app, address, &address::fields(&form)).await {
            Ok(next) => Redirect::to(&next.to_string()).into_response(),
            Err(problem) => self.refusal(&problem),
        }
    }

    fn refusal(&self, problem: &Problem) -> Response {
        let page = Page::of_problem(problem).still();
        let document = shell::document(&self.app, &Address::root(), &page, None);
        (problem.status, Html(document)).into_response()
    }
}

/// Each drawing of the page as a server-sent event, with heartbeats between. With no page, only those.
fn events(mut page: Option<watch::Receiver<Page>>) -> Response {
    const BEAT: &str = "data: {}\n\n";
    page.iter_mut().for_each(watch::Receiver::mark_changed);
    let drawings = stream::unfold(page, async |mut page| {
        let Some(reader) = &mut page else {
            tokio::time::sleep(HEARTBEAT).await;
            return Some((BEAT.to_owned(), None));
        };
        let Ok(changed) = timeout(HEARTBEAT, reader.changed()).await else {
            return Some((BEAT.to_owned(), page));
        };
        changed.ok()?;
        let event = event(&reader.borrow_and_update());
        Some((event, page))
    });
    let events = stream::iter([BEAT.to_owned()]).chain(drawings);
    let body = Body::from_stream(events.map(Ok::<_, Infallible>));
    ([(header::CONTENT_TYPE, "text/event-stream")], body).into_response()
}

/// As JSON, which has no line break that could end the event.
fn event(page: &Page) -> String {
    let drawing = json!({
        "title": shell::title(page),
        "body": page.body,
        "isWhole": page.stage == Stage::Whole,
        "trouble": page.trouble,
        "follow": page.stream(),
    });
    format!("data: {drawing}\n\n")
}
