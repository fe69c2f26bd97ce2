"""SQLite has no row locks. A job that wrote beside a request would fail that request, or lose an update of a quota's usage."""

import functools


def in_turn(turn, job):
    @functools.wraps(job)
    def wrapped(*args, **kwargs):
        with turn:
            return job(*args, **kwargs)

    return wrapped


def take_turns(turn, owner, methods):
    for name in methods.split():
        setattr(owner, name, in_turn(turn, getattr(owner, name)))
