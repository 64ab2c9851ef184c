fn main() {
    // The embedding macro does not notice files that are added to these folders.
    for folder in ["content", "adapters", "templates", "src/board/page"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
