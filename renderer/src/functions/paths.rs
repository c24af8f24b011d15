//! Template functions on paths, such as `base` and `dir`. Their `os` twins give what they give on
//! Linux, wherever the render runs.

use secateur_gotemplate::Param::String as Text;
use secateur_gotemplate::{Call, Function};

use super::Outcome;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("base", &[Text], base),
    Function::new("osBase", &[Text], base),
    Function::new("dir", &[Text], dir),
    Function::new("osDir", &[Text], dir),
    Function::new("clean", &[Text], clean),
    Function::new("osClean", &[Text], clean),
    Function::new("ext", &[Text], ext),
    Function::new("osExt", &[Text], ext),
    Function::new("isAbs", &[Text], is_abs),
    Function::new("osIsAbs", &[Text], is_abs),
];

fn names(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/')
        .filter(|name| !name.is_empty())
}

fn split_file(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1))
}

fn base(call: &Call) -> Outcome {
    let nameless = if call.bytes(0).is_empty() { b"." } else { b"/" };
    Ok(names(call.bytes(0)).next_back().unwrap_or(nameless).into())
}

fn dir(call: &Call) -> Outcome {
    Ok(shortest(split_file(call.bytes(0)).0).into())
}

fn clean(call: &Call) -> Outcome {
    Ok(shortest(call.bytes(0)).into())
}

fn ext(call: &Call) -> Outcome {
    let (_, file) = split_file(call.bytes(0));
    Ok(file[memchr::memrchr(b'.', file).unwrap_or(file.len())..].into())
}

fn is_abs(call: &Call) -> Outcome {
    Ok(call.bytes(0).starts_with(b"/").into())
}

/// Go's `path.Clean`: resolves `.` and `..` and drops repeated slashes, by the text alone.
fn shortest(path: &[u8]) -> Vec<u8> {
    let root = usize::from(path.starts_with(b"/"));
    let mut out = path[..root].to_vec();
    let mut removable = 0;
    for name in names(path) {
        match name {
            b"." => {}
            b".." if removable > 0 => {
                removable -= 1;
                out.truncate(memchr::memrchr(b'/', &out).unwrap_or(0).max(root));
            }
            b".." if root == 1 => {}
            _ => {
                removable += usize::from(name != b"..");
                if out.len() > root {
                    out.push(b'/');
                }
                out.extend_from_slice(name);
            }
        }
    }
    if out.is_empty() { b".".to_vec() } else { out }
}
