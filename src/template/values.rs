//! The flags of `secateur template` that give values. The renderer parses them; this reads the
//! files that they name.

use std::fs::File;
use std::io::{self, Read};

use secateur_renderer::Overrides;

use super::Error;

/// As for one file of a source.
const MAX_FILE_BYTES: usize = 100 << 20;

// They apply in this order, wherever they stand on the command line.
#[derive(clap::Args)]
#[group(id = "values-flags")]
pub(super) struct Args {
    /// A YAML file of values, or - for standard input; later ones win
    #[arg(short = 'f', long, value_name = "FILE", value_delimiter = ',')]
    values: Vec<String>,
    /// Values in JSON: a=[1],b={"c":2}, or one whole object
    #[arg(long, value_name = "KEY=JSON")]
    set_json: Vec<String>,
    /// Values such as a.b=1,c[0]=x,d={x,y}
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// As --set, but every value is a string
    #[arg(long, value_name = "KEY=VALUE")]
    set_string: Vec<String>,
    /// As --set, but every value is the contents of a file
    #[arg(long, value_name = "KEY=FILE")]
    set_file: Vec<String>,
    /// One string, taken as it is, with its commas and backslashes
    #[arg(long, value_name = "KEY=VALUE")]
    set_literal: Vec<String>,
}

impl Args {
    pub(super) fn read(&self) -> Result<Overrides, Error> {
        let mut overrides = Overrides::default();
        for path in &self.values {
            let bytes = read(path).map_err(|error| format!("cannot read {path}: {error}"))?;
            overrides.merge_file(path, &bytes)?;
        }
        for text in &self.set_json {
            overrides.set_json(text)?;
        }
        for text in &self.set {
            overrides.set(text)?;
        }
        for text in &self.set_string {
            overrides.set_string(text)?;
        }
        for text in &self.set_file {
            overrides.set_file(text, read)?;
        }
        for text in &self.set_literal {
            overrides.set_literal(text)?;
        }
        Ok(overrides)
    }
}

fn read(path: &str) -> io::Result<Vec<u8>> {
    let file: Box<dyn Read> = match path.trim() {
        "-" => Box::new(io::stdin()),
        _ => Box::new(File::open(path)?),
    };
    let mut bytes = Vec::new();
    if file
        .take(MAX_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?
        > MAX_FILE_BYTES
    {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(io::Error::other(format!(
            "it is larger than {limit} MiB, which is the limit"
        )));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    #[test]
    fn endless_file_is_refused() {
        let error = super::read("/dev/zero").unwrap_err().to_string();
        assert_eq!(error, "it is larger than 100 MiB, which is the limit");
    }
}
