//! The suffix that ties a generated object's name to its content, so that a change rolls out the
//! workloads that use it.

use data_encoding::HEXLOWER;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::node::{Node, go_json};
use crate::set::Set;

pub(crate) fn add_to_names(set: &mut Set) -> Result<()> {
    set.edit_all(|resource| {
        if !resource.needs_hash {
            return Ok(());
        }
        let name = format!("{}-{}", resource.id().name, suffix(&resource.node)?);
        resource.remember_id()?;
        resource.metadata()?.set("name", Node::string(name))
    })
}

fn suffix(object: &Node) -> Result<String> {
    let kind = object.text("kind");
    // The name is always empty here, as it is in Kustomize.
    let mut content = json!({"kind": kind, "name": "", "data": ""});
    if kind == "Secret" {
        content["type"] = object.text("type").into();
    }
    for key in [
        "data",
        if kind == "Secret" {
            "stringData"
        } else {
            "binaryData"
        },
    ] {
        if let Some(map) = object.get(key).filter(|it| it.is_map()) {
            content[key] = map.to_json()?;
        }
    }
    let hash = Sha256::digest(go_json(content, false));
    // Without vowels and the digits that look like them, a suffix spells no word.
    let respell = |digit| {
        "013ae"
            .find(digit)
            .map_or(digit, |at| char::from(b"ghkmt"[at]))
    };
    Ok(HEXLOWER.encode(&hash[..5]).chars().map(respell).collect())
}
