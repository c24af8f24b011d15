//! One build, from its top folder to its documents.
//!
//! `gather` walks the kustomizations, each of which sees its files through a `site`. `finish` does
//! what waits for all objects to be there.

mod finish;
mod gather;
mod site;

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;

use crate::budget::Budget;
use crate::error::Result;
use crate::host::Host;
use crate::kustomization::Marks;
use crate::node::Parser;
use crate::schema::Schema;
use gather::Gathered;
use site::Site;

/// The names that make a folder a Kustomize folder.
pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The default is as strict as `kustomize build` with no flags.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Lets a kustomization read files outside its folder, as `LoadRestrictionsNone` does.
    pub reads_outside: bool,
    /// As `--enable-helm`.
    pub renders_charts: bool,
    /// What charts draw random values from. With none, a chart that draws any or reads the clock
    /// is refused, so that equal files always give equal output.
    pub seed: Option<[u8; 32]>,
}

/// The objects of a folder, in Kustomize's order.
#[derive(Debug)]
#[non_exhaustive]
pub struct Built {
    pub documents: Vec<Document>,
}

/// One object.
#[derive(Debug)]
#[non_exhaustive]
pub struct Document {
    /// The file that it came from, or the kustomization that generated it, from the top folder.
    pub source: String,
    /// It ends with a line break.
    pub yaml: String,
}

impl Built {
    /// What `kustomize build` prints.
    pub fn text(&self) -> String {
        Vec::from_iter(self.documents.iter().map(|it| it.yaml.as_str())).join("---\n")
    }
}

/// What all the kustomizations of a build share.
struct Run<'a, H> {
    host: &'a H,
    options: Options,
    budget: Budget,
    parser: RefCell<Parser>,
    downloads: RefCell<HashMap<String, Bytes>>,
    /// That of the first kustomization which gives one.
    openapi: OnceCell<Arc<Schema>>,
    marks: Cell<Marks>,
}

impl<H> Run<'_, H> {
    fn schema(&self) -> Arc<Schema> {
        self.openapi.get().cloned().unwrap_or_else(Schema::built_in)
    }
}

/// Builds the kustomization in `folder`.
pub fn build<H: Host>(host: &H, folder: H::Folder, options: Options) -> Result<Built> {
    let run = Run {
        host,
        options,
        budget: Budget::default(),
        parser: RefCell::default(),
        downloads: RefCell::default(),
        openapi: OnceCell::new(),
        marks: Cell::default(),
    };
    let mut site = Site::top(&run, folder)?;
    let mut kustomization = site.open()?;
    run.marks.set(kustomization.marks);
    let order = std::mem::take(&mut kustomization.order);
    let mut gathered = Gathered::default();
    site.gather(kustomization, &mut gathered)?;
    let documents = finish::documents(gathered, &order, run.marks.get(), &run.budget);
    Ok(Built {
        documents: documents.map_err(|error| error.in_kustomization(&site.label()))?,
    })
}
