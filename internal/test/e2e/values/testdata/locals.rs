//! Every flavour of thread_local!, and the standard library's types within them.
#![allow(dead_code)]
use std::cell::{Cell, OnceCell, RefCell, UnsafeCell};
use std::collections::{HashMap, HashSet, VecDeque};
use std::hint::black_box;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{mpsc, Arc, Mutex, RwLock};

extern "C" {
    fn gettid() -> i32;
    fn prctl(option: i32, argument: i64, ...) -> i32;
}

#[derive(Clone, Copy)]
enum Mode { Idle, Busy }
enum Message { Quit, Write(String), Move(i32, i32), Resize { width: u8 } }
struct Node { id: i64, ptr: u8, next: Option<Box<Node>> }

struct Values {
    mode: Mode,
    messages: Vec<Message>,
    some: Option<u32>,
    none: Option<String>,
    niche: Option<char>,
    wide: Option<u128>,
    ok: Result<i64, String>,
    failed: Result<i64, String>,
    tuple: (u8, i64, &'static str),
    unit: (),
    raw: UnsafeCell<i64>,
    once: OnceCell<i64>,
    never: OnceCell<i64>,
    counter: AtomicI64,
    ready: AtomicBool,
    locked: Mutex<i64>,
    shared_lock: RwLock<i64>,
    bytes: Vec<u8>,
    empty: Vec<i64>,
    units: Vec<()>,
    ring: VecDeque<i64>,
    slice: &'static [u16],
    reference: &'static u16,
    boxed: Box<Node>,
    boxed_text: Box<str>,
    boxed_slice: Box<[i64]>,
    counted: Rc<Node>,
    counted_text: Rc<str>,
    atomic_counted: Arc<Vec<i64>>,
    map: HashMap<String, i64>,
    no_map: HashMap<u8, u8>,
    set: HashSet<i64>,
}

/// Keeps a thread alive for good, even from within the destructors of its locals.
struct Last(mpsc::Sender<()>);

impl Last {
    fn stay(&self) {
        self.0.send(()).unwrap();
        loop { std::thread::sleep(std::time::Duration::from_secs(3600)) }
    }
}

impl Drop for Last {
    fn drop(&mut self) { self.stay() }
}

thread_local! {
    static DEPTH: Cell<i64> = const { Cell::new(7) };
    static NAMES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    static SEED: Cell<i64> = Cell::new(black_box(40));
    static LABEL: RefCell<String> = RefCell::new("lazy".to_string());
    static VALUES: OnceCell<Values> = OnceCell::new();
    static LAST: RefCell<Option<Last>> = RefCell::new(None);
    static FINAL: RefCell<Option<Last>> = const { RefCell::new(None) };
}

mod inner {
    thread_local!(pub static LEVEL: std::cell::Cell<u8> = const { std::cell::Cell::new(3) });
}

/// Says what tlv must answer: JSON with backticks for quotes, or "!" and words of an error.
fn expect(expression: &str, answer: &str) {
    println!("{}\t{expression}\t0x0\t{}", unsafe { gettid() }, answer.replace('`', "\""));
}

fn values(n: i64) -> Values {
    let node = || Node { id: n, ptr: 4, next: Some(Box::new(Node { id: 9, ptr: 0, next: None })) };
    let mut ring = VecDeque::with_capacity(4);
    ring.extend([2, 3]);
    ring.push_front(n);
    Values {
        mode: Mode::Busy,
        messages: vec![Message::Quit, Message::Write("hi".into()), Message::Move(3, -4), Message::Resize { width: 8 }],
        some: Some(5), none: None, niche: None, wide: Some(1 << 100),
        ok: Ok(n), failed: Err("no".into()),
        tuple: (1, n, "é"), unit: (),
        raw: n.into(), once: n.into(), never: OnceCell::new(),
        counter: n.into(), ready: true.into(), locked: n.into(), shared_lock: n.into(),
        bytes: vec![1, 2], empty: vec![], units: vec![(), ()], ring, slice: &[5, 6], reference: &8,
        boxed: Box::new(node()), boxed_text: "box".into(), boxed_slice: Box::new([n, 1]),
        counted: Rc::new(node()), counted_text: "rc".into(), atomic_counted: Arc::new(vec![n, 2]),
        map: (0..40).map(|i| (format!("k{i}"), i + n)).collect(), no_map: HashMap::new(), set: [n].into(),
    }
}

fn work(n: i64) {
    DEPTH.set(100 + n);
    inner::LEVEL.set(n as u8);
    NAMES.with_borrow_mut(|names| names.push(format!("t{n}")));
    SEED.set(SEED.get() + n);
    LABEL.with_borrow_mut(|label| label.push('!'));
    VALUES.with(|cell| black_box(cell.get_or_init(|| values(n))).counter.load(Ordering::SeqCst));
    // The optimizer may drop or reshape a static whose address nobody sees.
    DEPTH.with(|cell| { black_box(cell); });
    SEED.with(|cell| { black_box(cell); });
    inner::LEVEL.with(|cell| { black_box(cell); });

    for name in ["DEPTH", "locals::DEPTH", "DEPTH.get()"] { expect(name, &format!("{}", 100 + n)) }
    for name in ["LEVEL", "inner::LEVEL", "locals::inner::LEVEL"] { expect(name, &format!("{n}")) }
    expect("NAMES", &format!("[`t{n}`]"));
    expect("NAMES[0].len()", "2");
    expect("SEED", &format!("{}", 40 + n));
    expect("&SEED", &SEED.with(|cell| format!("`{cell:p}`")));
    expect("LABEL", "`lazy!`");
    for (member, answer) in [
        ("mode", "`Busy`"), ("messages", "[`Quit`,{`Write`:`hi`},{`Move`:[3,-4]},{`Resize`:{`width`:8}}]"),
        ("messages[2].1", "-4"), ("messages[3].width", "8"),
        ("some", "5"), ("none", "null"), ("niche", "null"), ("wide", "1267650600228229401496703205376"),
        ("ok", "{`Ok`:N}"), ("failed", "{`Err`:`no`}"), ("tuple", "[1,N,`é`]"), ("tuple.1", "N"), ("unit", "{}"),
        ("raw", "N"), ("once", "N"), ("never", "null"), ("counter", "N"), ("ready", "true"), ("locked", "N"), ("shared_lock", "N"),
        ("bytes", "[1,2]"), ("empty", "[]"), ("units.len()", "2"), ("ring", "[N,2,3]"), ("slice", "[5,6]"), ("reference", "8"),
        ("boxed.id", "N"), ("boxed.next.id", "9"), ("boxed.next.next", "null"), ("boxed_text", "`box`"), ("boxed_slice", "[N,1]"),
        ("counted.id", "N"), ("counted.ptr", "4"), ("counted_text", "`rc`"), ("atomic_counted[0]", "N"), ("atomic_counted.len()", "2"),
        ("map[\"k0\"]", "N"), ("map.len()", "40"), ("map[\"k40\"]", "!no such key"), ("no_map", "{}"), ("set", "[N]"),
    ] {
        expect(&format!("VALUES.{member}"), &answer.replace('N', &n.to_string()));
    }
    expect("*VALUES.atomic_counted", &format!("[{n},2]"));
    expect("*VALUES.boxed.next", "{`id`:9,`ptr`:0,`next`:null}");
}

fn idle() {
    expect("DEPTH", "7");
    expect("NAMES", "[]");
    for name in ["SEED", "LABEL"] { expect(name, "null not-constructed") }
    for name in ["SEED + 1", "VALUES.mode", "LABEL.len()"] { expect(name, "!not-allocated") }
}

fn main() {
    const PR_SET_PTRACER: i32 = 0x59616d61;
    unsafe { prctl(PR_SET_PTRACER, -1) };
    work(0);
    let (done, wait) = mpsc::channel();
    let bodies: [fn(Last); 4] = [
        |last| { work(1); last.stay() },
        |last| { idle(); last.stay() },
        |last| { expect("LAST", "null destroyed"); LAST.set(Some(last)) },
        |last| { expect("FINAL", "null destroyed"); FINAL.set(Some(last)) },
    ];
    for body in bodies {
        let last = Last(done.clone());
        std::thread::spawn(move || body(last));
        wait.recv().unwrap();
    }
    println!("ready");
    std::io::stdin().lines().count();
}
