fn main() {
    // The migrations are embedded, and Cargo would not otherwise notice a new one.
    println!("cargo::rerun-if-changed=migrations");
    // Queries are checked against `.sqlx`, whatever DATABASE_URL the builder has, unless `make queries` is rewriting
    // it.
    println!("cargo::rerun-if-env-changed=SQLX_OFFLINE_DIR");
    if std::env::var_os("SQLX_OFFLINE_DIR").is_none() {
        println!("cargo::rustc-env=SQLX_OFFLINE=true");
    }
}
