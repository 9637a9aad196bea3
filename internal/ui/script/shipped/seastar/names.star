"""Short names for tasks and callbacks, whose classes are templates over a lambda."""

def template_arguments(name, template):
    """Splits a demangled name, so that it needs no debug information.

    Args:
        name (str): such as "a::b<int, c<x, y> >::d"
        template (str): such as "b"; its first use in the name counts
    Returns:
        list[str]: such as ["int", "c<x, y>"]; empty if the name does not use the template
    """
    _, found, rest = name.partition(template + "<")
    arguments, depth, start = [], 0, 0
    for i, character in enumerate(rest.elems() if found else []):
        if character in "<({[":
            depth += 1
        elif character in ">)}]" and depth > 0:
            depth -= 1
        elif character in ",>" and depth == 0:
            arguments.append(rest[start:i].strip())
            start = i + 1
            if character == ">":
                return arguments
    return []

def callable_name(function):
    """Says what a noncopyable_function calls. The symbol of its table of operations names the callable's type.

    Args:
        function (value): a seastar::noncopyable_function
    Returns:
        str | None: a function, lambda or class; None if it is empty
    """
    table = int(field(function, "_vtable"))
    found = symbol(table)
    if not found:
        return "unknown callable, with operations at " + hex(table)
    if found.name.endswith("_s_empty_vtable"):
        return None
    arguments = template_arguments(found.name, "direct_vtable_for")
    if not arguments:
        return found.name
    if "(*)(" in arguments[0] and arguments[0].endswith((")", ") noexcept")):
        target = symbol(words(address(field(function, "_storage")), 1)[0])
        return target.name if target else arguments[0]
    return arguments[0]

# The templates that wrap a program's own code as a task, and which of their arguments it is.
_WRAPPERS = {
    "seastar::continuation": 1,
    "seastar::lambda_task": 0,
    "seastar::internal::repeater": 0,
    "seastar::internal::repeat_until_value_state": 0,
    "seastar::internal::do_until_state": 1,
    "seastar::internal::do_for_each_state": 2,
    "seastar::smp_message_queue::async_work_item": 0,
    "seastar::coroutine::parallel_for_each": 0,
}

def code_name(class_of_task):
    """Args: class_of_task (str). Returns: str, the callable that such a task runs, or else its class."""
    template = class_of_task.partition("<")[0]
    arguments = template_arguments(class_of_task, template) if template in _WRAPPERS else []
    return arguments[_WRAPPERS[template]] if len(arguments) > _WRAPPERS.get(template, 0) else class_of_task

def place_of_lambda(name):
    """Args: name (str), such as "lambda at a.cc:12 in f". Returns: dict, its file and line; empty for any other name."""
    file, _, line = name.removeprefix("lambda at ").partition(" in ")[0].rpartition(":")
    return {"file": file, "line": int(line)} if name.startswith("lambda at ") and line.isdigit() else {}

def is_coroutine(class_of_task):
    """Args: class_of_task (str). Returns: bool, whether such a task is the promise of a coroutine."""
    return class_of_task.startswith("seastar::") and class_of_task.endswith("::promise_type")

def abridged(name, most = 100):
    """Args: name (str), most (int). Returns: str, the name, without its middle if it is too long for a table."""
    return name if len(name) <= most else name[:most // 2] + "..." + name[len(name) - most // 2:]

def table(rows, *columns):
    """Args: rows (list[dict]), columns (str). Returns: list[dict], those columns, abridged, for people to read."""
    return [{column: abridged(str(row.get(column, "-"))) for column in columns} for row in rows]
