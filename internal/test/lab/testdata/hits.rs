use std::cell::Cell;

thread_local! { static HITS: Cell<i64> = const { Cell::new(100) }; }

fn main() {
    HITS.with(|hits| println!("{} HITS {:p} {}", std::process::id(), hits, hits.get()));
    println!("ready");
    std::io::stdin().lines().count();
}
