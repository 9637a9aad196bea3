def main():
    first = coroutine(ref("first"))
    emit({
        "function": first.function,
        "early": native(first.variables["early"]),
        "tag": native(field(first.promise, "tag")),
        "done": [first.done, coroutine(ref("finished")).done],
        "none": [coroutine(ref("empty")), coroutine(address(ref("junk")))],
        "same": coroutine(first.address).line == first.line and coroutine(first.promise).address == first.address,
    })
