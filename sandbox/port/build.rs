fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=proto");
    // The embedding macro notices changed files, but not added ones.
    println!("cargo:rerun-if-changed=../template");
    println!("cargo:rerun-if-changed=../browser/src");
    println!("cargo:rerun-if-changed=../browser/bin");
    println!("cargo:rerun-if-changed=../server-kit");
    Ok(prost_build::compile_fds(protox::compile(["app.proto", "guest.proto", "host.proto", "save.proto"], ["proto"])?)?)
}
