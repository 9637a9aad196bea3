"""Goes from a promise to the end of its fiber, and back."""

def main(promise):
    forward = run("fiber " + promise)[0]
    back = run("fiber -back " + forward["frames"][-1]["task"])[0]
    same = back.get("frames") == forward["frames"] and hex(address(ref(promise))) in back["end"]
    emit({"back_to_the_promise": True} if same else back)
