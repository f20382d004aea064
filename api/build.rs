fn main() {
    // The UI is embedded, and Cargo would not otherwise notice that it has been built, or built again.
    std::fs::create_dir_all("../web/dist").expect("the UI's folder can be made");
    println!("cargo::rerun-if-changed=../web/dist");
}
