"""Walks the values of state.cc."""

load("check.star", "check", "fails")

mine = eval("mine")
check([mine.type, mine.address, mine.note, mine.big, mine.bits], [1, 2, 3, (1 << 64) - 1, 5])
check([mine.ratio, mine.on, mine.shade, mine.name, mine.title, mine.nothing], [0.5, True, "green", "abc", "hello", None])
check(eval("(color)7"), 7)
check(["green" in eval("greens"), "red" in eval("greens"), eval('"green" == mine.shade')], [True, False, True])
check("ratio" in dir(mine) and not hasattr(mine, "absent"), True)

numbers = mine.numbers
check([len(numbers), numbers[1], numbers[-1], 30 in numbers, 31 in numbers], [4, 20, 40, True, False])
check([list(numbers), numbers[1:3], numbers[::-2], list(enumerate(numbers))[3]], [[10, 20, 30, 40], [20, 30], [40, 20], (3, 40)])
check([str(numbers), json.encode(numbers)], ["[10, 20, 30, 40]", "[10,20,30,40]"])

total, node, seen = 0, eval("&first"), set()
while node:
    total += node.value
    seen.add(node)
    node = node.next
check([total, eval("&last") in seen, eval("first.next") == eval("&last")], [3, True, True])

start = cast(numbers, "int *")
check([native(deref(start + 2)), (2 + start) - start, start < start + 1, (start + 1)[-1]], [30, 2, True, 10])
check([cast(start, "unsigned long"), cast(300, "unsigned char")], [address(numbers), 44])
check(cast(address(eval("last")), "node *").value, 2)
check(read(address(field(mine, "name")), 4), b"abc\0")
check([name for name, _ in fields(eval("&first"))], ["value", "next"])

pile = typeof(eval("pile"))
check([pile.name.startswith("stack<short"), pile.size, pile.members], [True, 12, ("items", "used")])
check([pile.arguments[0].size, pile.arguments[1], pile.pointer.target == pile], [2, 4, True])
check([note(ref("cached::cache.size")), note(mine), address(ref("1 + 1"))], ["not-constructed", None, None])

fails("no-symbol", eval, "absent")
fails("no-symbol", lambda: mine.absent)
fails("no-symbol", lookup_type, "absent")
fails("syntax", eval, "1 +")
fails("syntax", address, 5)
fails("syntax", lambda: [x for x in mine])
fails("unreadable", lambda: eval("wild").value)
fails("unreadable", lambda: str(deref(eval("wild"))))
fails("unreadable", read, 16, 1)
broken = deref(cast(16, "int (*)[4]"))
for function in [list, tuple, set, sorted, reversed, enumerate, max, any, all, str, json.encode, lambda v: zip(v, v), lambda v: v[1:]]:
    fails("unreadable", function, broken)
fails("unsupported", read, 0, 1 << 40)
fails("unsupported", lambda: len(mine))
fails("failed", lambda: numbers[4])
fails("failed", lambda: numbers[-5])

label("n", "hits - 100")
check([t.labels["n"] for t in threads("n=1,2")], [1, 2])
check([record["value"] for record in run("thread n=0,2 print hits")], [100, 102])
check(run("print wild->value")[0]["error"]["code"], "unreadable")
fails("syntax", run, "no-such-command")
fails("no-symbol", label, "x", "absent->id")

def main():
    for thread in threads():
        hits = thread.ref("hits")
        emit(thread = thread.id, expr = "hits", address = "0x%x" % address(hits), value = hits)
