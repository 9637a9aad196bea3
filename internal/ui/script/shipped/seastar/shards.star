"""Which threads are shards."""

_SHARD_ID = "seastar::internal::this_shard_id_ptr()::g_this_shard_id"

# The variable has no type if only the library uses it, and that has no debug information.
REACTOR = "((seastar::reactor *)seastar::local_engine)"

def word(at):
    """Args: at (int), an address. Returns: int, the 8 bytes there."""
    return words(at, 1)[0]

def pointer(thread, name, target):
    """Reads a thread-local pointer, even if only the library uses it and that has no debug information.

    Args:
        thread (thread): whose copy
        name (str): the variable
        target (str): the type that it points to
    Returns:
        value: the pointer
    """
    return cast(word(address(thread.ref(name))), target + " *")

def offset_of(class_name, member):
    """Args: class_name (str), member (str). Returns: int, where the member is in the class."""
    anywhere = 4096
    return address(field(cast(anywhere, class_name + " *"), member)) - anywhere

def shards(selector = None):
    """Lists the reactors.

    Args:
        selector (str | None): which threads; by default those that the command was given
    Returns:
        list[struct]: each with its id, thread and reactor, in the order of the ids
    """
    found = []
    for thread in threads(selector) if selector else threads():
        reactor = not thread.shares_tls and thread.eval(REACTOR)
        if reactor:
            found.append(struct(id = reactor._id, thread = thread, reactor = reactor))
    if not found:
        fail("none of these threads is a shard: seastar::local_engine is null in each")
    return sorted(found, key = lambda shard: shard.id)

def last_poll(shard):
    """A reactor sets this clock whenever it looks for work, so it stands still during a stall.

    Args:
        shard (struct): from shards()
    Returns:
        int: nanoseconds of the steady clock
    """
    return word(address(shard.thread.ref("seastar::lowres_clock::_now")))

def now():
    """A core does not record the steady clock, but even an idle shard polls every second.

    Returns:
        int: the latest time that any shard has seen, in nanoseconds
    """
    return max([last_poll(shard) for shard in shards("all")])

def local(service):
    """Finds this shard's instance of a service, as sharded<T>::local() does.

    Args:
        service (value): a seastar::sharded, or a pointer to one
    Returns:
        value: the instance
    """
    if type(service) != "value":
        fail("local() needs a seastar::sharded<T>")
    instances = field(service, "_instances")
    reactor = eval(REACTOR)
    if not reactor:
        fail("this thread is no shard; choose one with `thread shard=N`")
    if reactor._id >= len(instances) or not instances[reactor._id].service:
        fail("the service has no instance on shard %d" % reactor._id)
    return deref(field(instances[reactor._id], "service"))

def label_shards():
    """Defines the label from thread-locals alone if it can, since a `dump -tls` has no reactors."""
    _, missing = catch(label, "shard", _SHARD_ID)
    from_reactor = REACTOR + "->_id"

    # The id is 0 in other threads too. Following their null reactor fails, which leaves them without a label.
    label("shard", from_reactor if missing else "(void *)seastar::local_engine ? '%s' : %s" % (_SHARD_ID, from_reactor))
