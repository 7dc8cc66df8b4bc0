// The clients, the exercises, the lessons and the page are embedded by a macro that does not tell Cargo which files it read.
fn main() {
    println!("cargo::rerun-if-changed=clients");
    println!("cargo::rerun-if-changed=exercises");
    println!("cargo::rerun-if-changed=lessons");
    println!("cargo::rerun-if-changed=page");
}
