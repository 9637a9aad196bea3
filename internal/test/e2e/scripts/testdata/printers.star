"""A printer of each kind for the types of state.cc, and commands."""

printer("stack", lambda v: sequence(v.used, lambda i: v.items[i]))
printer("label", lambda v: text(field(v, "start"), v.length))
printer("tab*", lambda v: dict(zip(v.keys, v.names)))
printer("range", lambda v: struct(length = v.high - v.low, ends = [v.low, v.high]))
printer("handle", lambda v: field(v, "target"))
printer("strange", lambda v: v.renamed)
printer("endless", lambda v: sequence(1, lambda i: v[i]))
printer("lazy", lambda v: emit(a = 1))

calls = []

def command_hits(scale = "1"):
    """Show the hits.

    It covers the chosen threads.
    """
    emit([{"name": t.name, "hits": t.eval("hits") * int(scale)} for t in threads()])

def command_echo(args):
    print(args)

def command_one():
    emit(hits = eval("hits"))

def command_count():
    calls.append(1)

def command_keys():
    names = eval("names")
    emit(keys = list(names), items = items(names), two = names[2], three = 3 in names)
