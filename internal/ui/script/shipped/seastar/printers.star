"""Printers for futures, for what they wait on, and for Seastar's other containers and pointers."""

load("names.star", "callable_name")

_STATES = ["invalid", "pending", "taken", "ready"]

def _outcome(state):
    """One word holds either a small number or a pointer to an exception.

    Args:
        state (value): a seastar::future_state
    Returns:
        dict: its state, and its value or exception
    """
    union = field(state, "_u")
    number = cast(field(union, "st"), "unsigned long")
    if number >= len(_STATES):
        return {"state": "failed", "exception": field(union, "ex")}
    outcome = {"state": _STATES[number]}
    if outcome["state"] == "ready" and not typeof(state).underlying.name.endswith("internal::monostate>"):
        outcome["value"] = field(field(state, "_v"), "value")
    return outcome

def future(f):
    """Args: f (value), a seastar::future. Returns: struct, its state, and its value or exception."""
    return struct(**_outcome(field(f, "_state")))

def promise(p):
    """The result goes into the promise itself, its future, or the task that waits for it.

    Args:
        p (value): a seastar::promise
    Returns:
        struct: as for a future, and the task that waits. It is "detached" once nobody can get a result from it.
    """
    state, own, task = field(p, "_state"), field(p, "_local_state"), field(p, "_task")
    if task:
        return struct(state = "pending", waiter = _plain(task))

    # Otherwise the pointer may dangle: it is not cleared when the waiting task runs.
    if not state or not field(p, "_future") and int(state) != address(own):
        return struct(state = "detached")
    return struct(**_outcome(deref(cast(int(state), typeof(own).pointer))))

def _plain(pointer):
    """Args: pointer (value). Returns: value, the address alone, which printing does not follow."""
    return cast(int(pointer), "void *")

def chunked_fifo(fifo):
    """Every chunk but the first and last is full, so an index tells its chunk.

    Args:
        fifo (value): a seastar::chunked_fifo
    Returns:
        value: its elements, from the front
    """
    front, back, count = field(fifo, "_front_chunk"), field(fifo, "_back_chunk"), field(fifo, "_nchunks")
    if not front:
        return []
    room, count = typeof(fifo).underlying.arguments[1], native(count)
    begin, first, last = front.begin, (front.end - front.begin) % (1 << 32), (back.end - back.begin) % (1 << 32)
    if first > room or last > room or (count == 1) != (front == back) or count == 0:
        fail("the chunked_fifo is corrupt: its %d chunks start with %d elements and end with %d" % (count, first, last))
    chunks = [front]  # those that have been reached

    def element(i):
        number, slot = (0, begin + i) if i < first else (1 + (i - first) // room, i - first)
        while len(chunks) <= number:
            chunks.append(field(chunks[-1], "next"))
        return field(field(chunks[number], "items")[slot % room], "data")

    return sequence(first if count == 1 else first + (count - 2) * room + last, element)

def fixed_buffer(buffer):
    """Args: buffer (value), a seastar::circular_buffer_fixed_capacity. Returns: value, its elements."""
    storage, begin = field(buffer, "_storage"), native(field(buffer, "_begin"))
    length, capacity = (native(field(buffer, "_end")) - begin) % (1 << 64), len(storage)
    if length > capacity:
        fail("the circular_buffer_fixed_capacity is corrupt: %d elements in a capacity of %d" % (length, capacity))
    return sequence(length, lambda i: field(storage[(begin + i) % capacity], "data"))

def abortable_fifo(fifo):
    """The first entry is kept apart. One that has timed out stays in the list, without its payload.

    Args:
        fifo (value): a seastar::internal::abortable_fifo
    Returns:
        value | list: the payloads, from the front
    """
    front, rest = field(fifo, "_front"), field(fifo, "_list")
    first = [front.payload] if front and front.payload != None else []
    if len(first) + len(rest) == native(field(fifo, "_size")):
        return sequence(len(first) + len(rest), lambda i: first[i] if i < len(first) else rest[i - len(first)].payload)
    return first + [entry.payload for entry in rest if entry.payload != None]

def semaphore(s):
    """Args: s (value), a seastar::basic_semaphore. Returns: struct, its units and who waits for them."""
    entries = field(s, "_wait_list")

    def waiter(i):
        entry = entries[i]
        return struct(units = entry.nr, task = _plain(field(field(entry, "pr"), "_task")))

    shown = {"available": field(s, "_count"), "waiters": sequence(len(entries), waiter)}
    if words(address(field(s, "_ex")), 1)[0]:
        shown["broken"] = field(s, "_ex")
    if "name" in typeof(s).members:
        shown["name"] = field(s, "name")
    return struct(**shown)

def gate(g):
    """Args: g (value), a seastar::gate or named_gate. Returns: struct, how many are inside, and whether it is closed."""
    shown = {"count": field(g, "_count"), "closed": native(field(g, "_stopped")) != None}
    if "_name" in typeof(g).members:
        shown["name"] = field(g, "_name")
    return struct(**shown)

def temporary_buffer(buffer):
    """Args: buffer (value), a seastar::temporary_buffer. Returns: value | str, its bytes."""
    size = native(field(buffer, "_size"))
    return text(field(buffer, "_buffer"), size) if size else ""

def noncopyable_function(function):
    """Args: function (value), a seastar::noncopyable_function. Returns: str | value, what it calls, or null."""
    return callable_name(function) or cast(0, "void *")

PRINTERS = {
    "seastar::future": future,
    "seastar::promise": promise,
    "seastar::basic_semaphore": semaphore,
    "seastar::gate": gate,
    "seastar::named_gate": gate,
    "seastar::chunked_fifo": chunked_fifo,
    "seastar::circular_buffer_fixed_capacity": fixed_buffer,
    "seastar::internal::abortable_fifo": abortable_fifo,
    "seastar::foreign_ptr": lambda pointer: field(pointer, "_value"),
    "seastar::weak_ptr": lambda pointer: field(pointer, "_ptr"),
    "seastar::temporary_buffer": temporary_buffer,
    "seastar::noncopyable_function": noncopyable_function,
}
