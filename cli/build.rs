fn main() {
    // The embedding macro notices changed files, but not added ones.
    println!("cargo::rerun-if-changed=../web/src");
    println!("cargo::rerun-if-changed=../web/public");
}
