"""Assertions for the test scripts."""

def check(got, want):
    """Args: got, want (any). Fails unless they are equal, and of one type."""
    if got != want or type(got) != type(want):
        fail("got %r, want %r" % (got, want))

def fails(code, function, *args, **kwargs):
    """Args: code (string), function (callable). Fails unless the call fails with the code."""
    result, error = catch(function, *args, **kwargs)
    if not error or error.code != code:
        fail("got %r and %r, want the error %s" % (result, error, code))
