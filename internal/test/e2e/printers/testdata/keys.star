"""Asks a map for keys."""

def main():
    table = eval("table")
    print("has", 18 in table, 19 in table)
