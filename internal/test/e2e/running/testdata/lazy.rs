// Each of two threads initializes its copy, and then changes it in a closure.
use std::cell::Cell;

thread_local! {
    static TOTAL: Cell<u64> = Cell::new(std::hint::black_box(3));
}

fn bump(by: u64) {
    TOTAL.with(|total| total.set(total.get() + by));
}

fn main() {
    std::thread::spawn(|| bump(1)).join().unwrap();
    bump(2);
}
