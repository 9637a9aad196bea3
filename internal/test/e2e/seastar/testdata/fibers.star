"""Asks what needs the addresses of an earlier answer."""

def tasks_of(command):
    return [frame["task"] for frame in run(command)[0]["frames"]]

def main(innermost):
    chain = run("fiber " + innermost)[0]["frames"]
    tasks = [frame["task"] for frame in chain]
    emit(back_differs_from = [i for i, task in enumerate(tasks) if tasks_of("fiber -back " + task) != tasks[:i + 1]])
    emit(by_frame = tasks_of("fiber " + chain[0]["address"]) == tasks)

    thread = run("seastar_threads")[0]
    index = [frame.get("function") for frame in thread["frames"]].index("db::compact")
    emit(generation = run("context %s frame %d print generation" % (thread["context"], index))[0]["value"])
