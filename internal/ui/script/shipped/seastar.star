"""Commands, printers and the label "shard" for servers built on Seastar, such as ScyllaDB.

This file has the basic types, which users' scripts may load from it. Loading a topic defines its commands.
"""

load("seastar/allocator.star", "arenas")
load("seastar/fiber.star", "task_frame")
load("seastar/printers.star", "PRINTERS")
load("seastar/queues.star", "command_smp_queues")
load("seastar/shards.star", "REACTOR", "label_shards", "local")
load("seastar/tasks.star", "command_tasks")
load("seastar/threads.star", "command_seastar_threads")
load("seastar/timers.star", "command_timers")

def sstring(s):
    """A short string is inside the object; a negative size there means that it is elsewhere.

    Args:
        s (value): a seastar::basic_sstring
    Returns:
        value: its text
    """
    inside, outside = s.u.internal, s.u.external
    if inside.size < 0:
        return text(field(outside, "str"), outside.size)
    characters = field(inside, "str")
    if inside.size > typeof(characters).size:
        fail("the sstring is corrupt: it cannot hold %d characters" % inside.size)
    return text(characters, inside.size)

def circular_buffer(buffer):
    """The counters begin and end run freely, and may wrap; the capacity is a power of two.

    Args:
        buffer (value): a seastar::circular_buffer
    Returns:
        value: its elements, from the front
    """
    impl = buffer._impl
    storage, begin, capacity = field(impl, "storage"), impl.begin, impl.capacity
    length = (impl.end - begin) % (1 << 8 * typeof(field(impl, "end")).size)
    if length > capacity or capacity & (capacity - 1):
        fail("the circular_buffer is corrupt: %d elements in a capacity of %d" % (length, capacity))
    return sequence(length, lambda i: deref(storage + (begin + i) % capacity))

def _holds_its_counter(t):
    """Args: t (type). Returns: bool, whether t derives from enable_lw_shared_from_this<t>."""
    own = "seastar::enable_lw_shared_from_this<"
    pending = list(t.bases)
    while pending:
        base = pending.pop().underlying
        if base.name.startswith(own) and base.arguments[0] == t:
            return True
        pending.extend(base.bases)
    return False

def lw_shared_ptr(pointer):
    """It points to a counter, which is a base either of the object or of a box around it.

    Args:
        pointer (value): a seastar::lw_shared_ptr
    Returns:
        value: a pointer to the object
    """
    t = typeof(pointer).arguments[0]
    counter = field(pointer, "_p")
    if not counter or _holds_its_counter(t.underlying):
        return cast(counter if counter else 0, t.pointer)

    # The box has had two names.
    box, missing = catch(lookup_type, "seastar::lw_shared_ptr_no_esft<%s>" % t.underlying.name)
    if missing:
        box = lookup_type("seastar::shared_ptr_no_esft<%s>" % t.underlying.name)
    return cast(address(field(cast(counter, box.pointer), "_value")), t.pointer)

def shared_ptr(pointer):
    """Args: pointer (value), a seastar::shared_ptr. Returns: value, a pointer to the object."""
    return field(pointer, "_p")

def sharded(service):
    """Args: service (value), a seastar::sharded. Returns: value, each shard's instance."""
    instances = service._instances
    return sequence(len(instances), lambda shard: field(instances[shard], "service"))

def static_vector(vector):
    """Older reactors keep their task queues in this container of Boost's.

    Args:
        vector (value): a boost::container::static_vector
    Returns:
        value: its elements
    """
    element, capacity = typeof(vector).arguments[:2]
    holder = vector.m_holder
    if holder.m_size > capacity:
        fail("the static_vector is corrupt: %d elements in a capacity of %d" % (holder.m_size, capacity))
    first = cast(address(field(holder, "storage")), element.pointer)
    return sequence(holder.m_size, lambda i: deref(first + i))

def task_queues(thread):
    """Lists the task queues of a thread's reactor.

    Args:
        thread (thread): any thread; one that is no shard has none
    Returns:
        list[dict]: a record for each queue
    """
    engine = not thread.shares_tls and thread.eval(REACTOR)
    if not engine:
        return []
    return [
        {"shard": engine._id, "thread": thread.id, "queue": queue._name, "length": len(queue._q)}
        for queue in engine._task_queues
        if queue
    ]

def command_task_queues():
    """List each shard's task queues, with their names and lengths.

    It covers all shards, unless "thread" chooses some:

      thread shard=3 task_queues
    """
    rows = [row for thread in threads() for row in task_queues(thread)]
    emit(sorted(rows, key = lambda row: row["shard"]))

printer("seastar::basic_sstring", sstring)
printer("seastar::circular_buffer", circular_buffer)
printer("seastar::lw_shared_ptr", lw_shared_ptr)
printer("seastar::shared_ptr", shared_ptr)
printer("seastar::sharded", sharded)
printer("boost::container::static_vector", static_vector)
for pattern, show_as in PRINTERS.items():
    printer(pattern, show_as)

function("local", local)
function("task_frame", task_frame)
allocator("seastar", arenas)
label_shards()
