//! The demo's git repository, in memory, and a server for it on loopback.
//!
//! The controller reads no repository on its own disk, and git need not be installed. So this speaks
//! just enough of the git protocol for the controller: it offers two tags, and answers every fetch with
//! all that it has.

use std::net::Ipv4Addr;
use std::sync::Arc;

use git2::build::TreeUpdateBuilder;
use git2::{Buf, FileMode, Odb, Repository, Signature, Time};
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::error::{Error, Result};

macro_rules! shipped {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $path)))),*]
    };
}

const FILES: &[(&str, &str)] = shipped![
    "charts/samples/orders/Chart.yaml",
    "charts/samples/orders/templates/deployment.yaml.tera",
    "charts/samples/orders/templates/queues.yaml.tera",
    "charts/samples/orders/values.yaml",
    "charts/samples/reports/Chart.yaml",
    "charts/samples/reports/templates/cronjob.yaml",
    "charts/samples/reports/templates/namespace.yaml",
    "charts/samples/reports/values.yaml",
    "charts/samples/storefront-1/Chart.yaml",
    "charts/samples/storefront-1/templates/_helpers.tpl",
    "charts/samples/storefront-1/templates/banner.yaml",
    "charts/samples/storefront-1/templates/deployment.yaml",
    "charts/samples/storefront-1/templates/service.yaml",
    "charts/samples/storefront-1/values.yaml",
    "charts/samples/storefront-2/Chart.yaml",
    "charts/samples/storefront-2/templates/_helpers.tpl",
    "charts/samples/storefront-2/templates/deployment.yaml",
    "charts/samples/storefront-2/templates/service.yaml",
    "charts/samples/storefront-2/values.yaml",
    "examples/shop/v1.yaml",
    "examples/shop/v2.yaml",
];
/// Ends a list of packets.
const FLUSH: &[u8] = b"0000";
/// Begins a packet that has a piece of the pack.
const PACK_BAND: &[u8] = &[1];
const PIECE_BYTES: usize = 8192;

/// The two answers, as they are sent.
struct Contents {
    tags: Vec<u8>,
    pack: Vec<u8>,
}

/// Serves until `tasks` is dropped, and returns the repository's URL.
pub(super) async fn serve(tasks: &mut JoinSet<()>) -> Result<String> {
    let contents =
        contents().map_err(|it| Error::Message(format!("cannot make the demo's repository: {it}")));
    let contents = Arc::new(contents?);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
    let bound = listener.and_then(|it| Ok((it.local_addr()?, it)));
    let (address, listener) = bound.map_err(Error::system("serve the demo's repository"))?;
    tasks.spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(answer(client, contents.clone()));
        }
    });
    Ok(format!("git://{address}/shop.git"))
}

fn contents() -> Result<Contents, git2::Error> {
    let store = Odb::new()?;
    store.add_new_mempack_backend(1)?;
    let repository = Repository::from_odb(store)?;
    let mut files = TreeUpdateBuilder::new();
    for (path, text) in FILES {
        files.upsert(*path, repository.blob(text.as_bytes())?, FileMode::Blob);
    }
    let nothing = repository.find_tree(repository.treebuilder(None)?.write()?)?;
    let tree = repository.find_tree(files.create_updated(&repository, &nothing)?)?;
    let author = Signature::new("secateur", "demo@example.com", &Time::new(0, 0))?;
    let (mut packer, mut tags, mut pack) = (repository.packbuilder()?, Vec::new(), Buf::new());
    // The first line also says what the server can do.
    for (tag, abilities) in [("v1", "\0side-band-64k"), ("v2", "")] {
        let commit = repository.commit(None, &author, &author, tag, &tree, &[])?;
        packer.insert_commit(commit)?;
        tags.extend(packet(
            format!("{commit} refs/tags/{tag}{abilities}\n").as_bytes(),
        ));
    }
    packer.write_buf(&mut pack)?;
    let pieces = pack.chunks(PIECE_BYTES).map(|it| [PACK_BAND, it].concat());
    let pieces = Vec::from_iter(pieces.flat_map(|it| packet(&it)));
    Ok(Contents {
        tags: [&tags, FLUSH].concat(),
        pack: [&packet(b"NAK\n"), &pieces, FLUSH].concat(),
    })
}

fn packet(bytes: &[u8]) -> Vec<u8> {
    [
        format!("{:04x}", bytes.len() + FLUSH.len()).as_bytes(),
        bytes,
    ]
    .concat()
}

async fn answer(mut client: TcpStream, contents: Arc<Contents>) -> io::Result<()> {
    read(&mut client).await?;
    client.write_all(&contents.tags).await?;
    while !read(&mut client).await?.starts_with(b"done") {}
    client.write_all(&contents.pack).await
}

/// The next packet, which is empty for a [`FLUSH`].
async fn read(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut length = [0; FLUSH.len()];
    client.read_exact(&mut length).await?;
    let length =
        u16::from_str_radix(&String::from_utf8_lossy(&length), 16).map_err(io::Error::other)?;
    let mut line = vec![0; usize::from(length).saturating_sub(FLUSH.len())];
    client.read_exact(&mut line).await?;
    Ok(line)
}
