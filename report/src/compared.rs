//! Names the two releases of a comparison, in the same words in every format.

/// What a plan with no cluster compared, so that a reviewer can tell if those are the right releases.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Compared<'a> {
    old: &'a str,
    new: &'a str,
}

impl<'a> Compared<'a> {
    /// Takes a description of each release, which is shown as it is given.
    pub fn new(old: &'a str, new: &'a str) -> Self {
        Self { old, new }
    }

    /// `from OLD to NEW`. `quote` makes a description safe where the sentence goes.
    pub fn sentence(self, quote: fn(&str) -> String) -> String {
        format!("from {} to {}", quote(self.old), quote(self.new))
    }
}
