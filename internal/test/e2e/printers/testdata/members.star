"""Reaches the raw members of types that have a printer."""

def main(name, *members):
    v = eval(name)
    for member in members:
        v = getattr(v, member)
    print(name, "has", v)
