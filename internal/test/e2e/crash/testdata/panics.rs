// Panics in the way that its argument names.
fn check(n: usize) {
    assert!(n > 5);
}

fn main() {
    let n = std::env::args().count();
    match std::env::args().nth(1).unwrap().as_str() {
        "literal" => check(n),
        "number" => std::panic::panic_any(n),
        "hook" => std::panic::set_hook(Box::new(|_| std::process::abort())),
        _ => {}
    }
    panic!("no room for {}", n);
}
