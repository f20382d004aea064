//! A step writes only through its fence. That holds by the types as long as no step can name the store.

use std::fs;

use anyhow::Result;

const WAYS_TO_WRITE: [&str; 4] = ["Store", "SessionTx", "Queue", "sqlx"];

fn ways_past_the_fence(source: &str) -> Vec<&str> {
    let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    let paths = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':'));
    // `Error::Store` is only an error's variant.
    let names = paths.filter(|path| *path != "Error::Store").flat_map(|path| path.split("::"));
    names.filter(|name| WAYS_TO_WRITE.contains(name)).collect()
}

#[test]
fn no_step_can_reach_the_store() -> Result<()> {
    let mut read = 0;
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../activities/src/steps"))? {
        let path = file?.path();
        assert_eq!(ways_past_the_fence(&fs::read_to_string(&path)?), [""; 0], "{}", path.display());
        read += 1;
    }
    assert!(read > 0);
    Ok(())
}

#[test]
fn a_step_that_names_the_store_is_noticed() {
    assert_eq!(
        ways_past_the_fence("use siesta_store::{SessionRow, Store};\n// Store\nErr(Error::Store(_))"),
        ["Store"]
    );
}
