"""Which task waits for which. Seastar asks the virtual function waiting_task(); tlv reads what that would return."""

load("names.star", "is_coroutine")
load("shards.star", "offset_of", "word")
load("tasks.star", "PROMISE_OFFSET")

WAKER = "seastar::thread_wake_task"
_PROMISE = "seastar::internal::promise_base"
_REMOTE_CALL = "seastar::smp_message_queue::async_work_item<"

# The names that tasks have for the promise that they will keep, and for a direct pointer to their waiter.
_PROMISES = ["_promise", "_pr", "_done", "_result", "p"]
_POINTERS = ["_waiting_task", "_task"]

# How far into a task its link to the waiter is looked for, and into a frame its future.
_REACH = 4096

def as_object(task):
    """Args: task (int), an address. Returns: value, the object there, as its real class."""
    return deref(most_derived(cast(task, "seastar::task *")))

def _waiter_in(holder):
    """Args: holder (value), a task or what it shares with others. Returns: int | None, as waiter() does."""
    members = typeof(holder).members
    for name in _PROMISES:
        if name in members and "promise" in typeof(field(holder, name)).underlying.name.partition("<")[0]:
            return int(field(field(holder, name), "_task"))
    for name in _POINTERS:
        if name in members:
            return int(field(holder, name))
    return None

def _captured_waiter(function):
    """A continuation whose own result is dropped may pass it to a promise that it owns, as that of with_timeout does.

    Args:
        function (value): what the continuation calls
    Returns:
        int | None: as waiter() does
    """
    waiters = []
    for _, captured in fields(function) if typeof(function).members else []:
        name = typeof(captured).underlying.name
        if name.startswith("seastar::promise<") and name.endswith(">") or _owns_promise(name) and captured:
            waiters.append(int(field(deref(captured) if _owns_promise(name) else captured, "_task")))
    waiters = [task for task in waiters if task] or [0]
    return waiters[0] if len(waiters) == 1 else None

def _owns_promise(name):
    """Args: name (str), of a type. Returns: bool, whether it is a unique_ptr to a promise."""
    template, _, arguments = name.partition("<")
    return template.endswith("::unique_ptr") and arguments.startswith("seastar::promise<") and name.endswith(">")

def waiter(task):
    """Follows one link of a fiber.

    Args:
        task (int): an address
    Returns:
        int | None: the task that waits for it; 0 if none does yet; None if its class has no known link
    """
    name = class_name(task) or ""
    if name == WAKER:
        # Its class is private to the library, which may have no debug information. It adds one pointer to a task.
        return word(task + lookup_type("seastar::task").size)
    found = as_object(task)
    if name.startswith("seastar::internal::when_all_state_component<"):
        return _waiter_in(deref(most_derived(field(found, "_base"))))
    if name.startswith("seastar::coroutine::all<"):
        return word(address(field(field(found, "container"), "when_ready"))) + PROMISE_OFFSET
    if name.startswith("seastar::shared_future<"):
        peers = field(found, "_peers")
        return int(field(field(peers[0], "pr"), "_task")) if len(peers) else 0
    if name.startswith("seastar::continuation<") and _REMOTE_CALL in name:
        # The continuation that answers another shard has captured the call.
        call = word(address(field(found, "_func")))
        if (catch(class_name, call)[0] or "").startswith(_REMOTE_CALL):
            return call
    following = _waiter_in(found)
    if following == 0 and name.startswith("seastar::continuation<"):
        return _captured_waiter(field(found, "_func"))
    return following

def _is_task(t):
    """Args: t (type). Returns: bool, whether it is seastar::task or derives from it."""
    return t.underlying.name == "seastar::task" or any([_is_task(base) for base in t.underlying.bases])

def is_task(at):
    """Args: at (int), an address. Returns: bool, whether a task starts there."""
    name = class_name(at)
    return bool(name) and (name == WAKER or _is_task(typeof(as_object(at))))

def _task_around(link, awaiting):
    """Finds the task that a pointer to its waiter is part of.

    Args:
        link (int): the address of a word that points to a task
        awaiting (int): that task
    Returns:
        int | None: the nearest task before the word, if `awaiting` waits for it
    """
    for at in range(link - 8, link - _REACH, -8):
        found, error = catch(is_task, at)
        if found and at != awaiting and catch(waiter, at)[0] == awaiting:
            return at
        if error and error.code == "unreadable" and catch(word, at)[1]:
            break
    return None

def _is_awaited(at, task):
    """Tells a promise from other words that point to a task.

    Args:
        at (int): the address of what may be a promise
        task (int): the waiter
    Returns:
        bool: whether it is linked with a future, or else delivers into the task, and is pending
    """
    promise = cast(at, _PROMISE + " *")
    future, state = field(promise, "_future"), field(promise, "_state")
    linked = int(field(future, "_promise")) == at if future else task < int(state) and int(state) < task + _REACH
    return linked and int(field(promise, "_task")) == task and cast(field(field(state, "_u"), "st"), "unsigned long") == 1

def _nearby_links(task):
    """A coroutine's frame or a thread's stack holds the awaited future, which points to its promise.

    Args:
        task (int): a coroutine, or what wakes a thread
    Returns:
        list[int]: as _links does, with no search of the heap; empty if the future is not near
    """
    offset = offset_of(_PROMISE, "_task")
    for at in range(task + 8, task + _REACH, 8):
        promise, error = catch(word, at)
        if error:
            break
        if promise and catch(word, promise + offset)[0] == task and catch(_is_awaited, promise, task)[0]:
            return [promise + offset]
    return []

def _links(task, name):
    """Args: task (int), name (str) its class. Returns: list[int], the addresses of live words that point to it."""
    links = _nearby_links(task) if is_coroutine(name) or name == WAKER else []
    if links:
        return links
    places = find(task)
    if is_coroutine(name):
        places += find(task - PROMISE_OFFSET)  # coroutine::all keeps a handle
    places = [place for place in places if "address" in place and place.get("note") != "below-stack-pointer"]
    return [int(place["address"], 16) for place in places if place.get("object", {}).get("live", True)]

def awaited(task):
    """Follows one link of a fiber backward.

    Args:
        task (int): an address
    Returns:
        tuple[int | None, int | None]: the task that it waits for, or else the promise that no task is going to keep
    """
    name = class_name(task) or ""
    links = _links(task, name)
    for link in links:
        owner = _task_around(link, task)

        # A thread's stack keeps the tasks that woke it before, to which no promise points any more.
        if owner and (class_name(owner) != WAKER or _nearby_links(owner) or awaited(owner) != (None, None)):
            return owner, None
    for promise in [link - offset_of(_PROMISE, "_task") for link in links]:
        if catch(_is_awaited, promise, task)[0]:
            return None, promise
    return None, None
